"""CPU time of a composite, from its records to the network's input.

python -m benchmarks.compositing MASKS BACKGROUNDS [NUMBER]
"""

import sys
import time

from benchmarks.timing import row, table
from sos_tf.core.extras import need_tensorflow


def report(masks: str, backgrounds: str, number: str = "1200") -> None:
    """Prints a row for each style, cropped, flipped and resized to 224 pixels as in training."""
    need_tensorflow("This benchmark")
    from sos_tf.data.layouts import STYLES
    from sos_tf.data.pipeline import View
    from sos_tf.training.contact_sheet import composites
    from sos_tf.training.recipe import Recipe

    table("Compositing", "Style", "CPU ms each", "Composites a second")
    for style in STYLES:
        recipe = Recipe(masks=masks, backgrounds=backgrounds, composite_style=style)
        view = View(224, (recipe.min_crop, recipe.max_crop), flip=True)
        batches = iter(composites(recipe, 32 + int(number), view).batch(32))
        next(batches)  # The first one builds the graph.
        cpu, wall = time.process_time(), time.perf_counter()
        made = sum(len(batch["image"]) for batch in batches)
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        row(style, f"{1000 * cpu / made:.2f}", f"{made / wall:.0f}")


if __name__ == "__main__":
    report(*sys.argv[1:])
