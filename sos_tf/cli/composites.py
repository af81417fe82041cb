"""sos-tf composites"""

from absl import flags

from sos_tf.cli.options import OVERWRITE_HELP
from sos_tf.cli.recipes import parse_recipe
from sos_tf.core.errors import UsageError
from sos_tf.core.extras import need_tensorflow
from sos_tf.core.files import PHOTO_SUFFIXES, expanded


def run(arguments: list[str]) -> int:
    """Draws the composites that a recipe would train on."""
    values = flags.FlagValues()
    flags.DEFINE_string("output", "composites.jpg", "The picture to write.", flag_values=values)
    flags.DEFINE_boolean("overwrite", False, OVERWRITE_HELP, flag_values=values)
    usage = "sos-tf composites --masks=SET --backgrounds=SET [--flagfile=RECIPE] [--output=FILE]"
    recipe = parse_recipe(arguments, usage, values)
    from sos_tf.saving.output import claim

    path = expanded(values.output)
    if path.suffix.lower() not in PHOTO_SUFFIXES:
        raise UsageError(f"--output: {path} must end in a picture's suffix, such as .jpg.")
    source = ["composites", recipe.masks or recipe.dataset, recipe.backgrounds]
    output = claim(path, source, overwrite=values.overwrite)
    need_tensorflow("Compositing")
    from sos_tf.training.contact_sheet import contact_sheet

    sheet = contact_sheet(recipe)
    with output.writing() as temporary:
        sheet.save(temporary)
    print(values.output)
    return 0
