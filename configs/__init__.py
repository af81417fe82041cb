"""The recipes, installed as `sos_configs` so that `--flagfile=NAME` finds them."""
