"""sos-tf composites"""

from pathlib import Path

from absl import flags

from sos_tf.cli.recipes import parse_recipe
from sos_tf.extras import need_tensorflow


def run(arguments: list[str]) -> int:
    """Draws the composites that a recipe would train on."""
    values = flags.FlagValues()
    flags.DEFINE_string("output", "composites.jpg", "The picture to write.", flag_values=values)
    usage = "sos-tf composites --masks=SET --backgrounds=SET [--flagfile=RECIPE] [--output=FILE]"
    recipe = parse_recipe(arguments, usage, values)
    need_tensorflow("Compositing")
    from sos_tf.files import replacing
    from sos_tf.training.contact_sheet import contact_sheet

    sheet = contact_sheet(recipe)
    with replacing(Path(values.output).expanduser()) as aside:
        sheet.save(aside)
    print(values.output)
    return 0
