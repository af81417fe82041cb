"""Times compositing, from stored photos to labelled 256x256 examples.

python -m benchmarks.compositing --masks=SET --backgrounds=SET
"""

import sys
import time

from absl import flags

from sos_tf.cli.recipes import parse_recipe
from sos_tf.training.contact_sheet import composites

_BATCH, _BATCHES = 50, 40


def main() -> None:
    """Prints images a second, not counting the first batch, which builds the graph."""
    recipe = parse_recipe(sys.argv[1:], __doc__, flags.FlagValues())
    batches = iter(composites(recipe, _BATCH * (_BATCHES + 1)).batch(_BATCH))
    next(batches)
    start = time.perf_counter()
    images = sum(len(batch["image"]) for batch in batches)
    print(f"{images / (time.perf_counter() - start):.0f} images a second")


if __name__ == "__main__":
    main()
