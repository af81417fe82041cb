"""Data sets and input pipelines. `items`, `folders` and `tables` need no TensorFlow."""
