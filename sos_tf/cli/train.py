"""sos-tf train"""

from absl import flags

from sos_tf.cli.recipes import parse_recipe
from sos_tf.core.extras import need_tensorflow


def run(arguments: list[str]) -> int:
    """Trains, and prints the path of the best model."""
    usage = "sos-tf train --flagfile=RECIPE_OR_FILE [--FLAG=VALUE ...]"
    recipe = parse_recipe(arguments, usage, flags.FlagValues())
    need_tensorflow("Training")
    from sos_tf.training.trainer import train

    print(train(recipe))
    return 0
