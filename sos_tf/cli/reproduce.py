"""sos-tf reproduce"""

import dataclasses
import functools
import importlib

from absl import flags

from sos_tf.cli import options
from sos_tf.cli.recipes import parse_recipe
from sos_tf.core.errors import UsageError
from sos_tf.core.extras import need_tensorflow
from sos_tf.training.recipe import Recipe

# Each table or figure, with its module in sos_tf.experiments.
_PARTS = {
    **dict.fromkeys(("table3", "table4", "table5", "table6", "table8"), "subitizing"),
    **dict.fromkeys(("figure8", "figure10"), "figures"),
    **dict.fromkeys(("table_ii", "table_iii", "table_iv"), "saliency"),
}
_GROUPS = {name: [name] for name in _PARTS} | {
    "subitizing": [name for name, module in _PARTS.items() if module != "saliency"],
    "saliency": [name for name, module in _PARTS.items() if module == "saliency"],
}


def _recipe(arguments: list[str], name: str) -> Recipe:
    """An experiment with the user's flags, less the data sets that it would prepare in vain."""
    flagfile = f"--flagfile=experiments/{name}"
    own, recipe = (parse_recipe([flagfile, *a], "", flags.FlagValues()) for a in ([], arguments))
    if (recipe.seed, recipe.init) != (own.seed, own.init):
        raise UsageError("Each experiment sets its own --init and --seed. For more, use --seeds.")
    if recipe.model == "vgg16_fcn":  # --dataset is the counts', so that both can be given.
        masks = recipe.masks or own.dataset
        return dataclasses.replace(recipe, dataset=masks, masks="", backgrounds="", boxes="")
    return recipe if recipe.leave_out else dataclasses.replace(recipe, boxes="")


def run(arguments: list[str]) -> int:
    """Trains what each table still lacks, and prints the table."""
    parser = options.parser_for("reproduce")
    parser.epilog = "Any other --FLAG=VALUE or --flagfile is the trainer's, for every experiment."
    add = parser.add_argument
    add("groups", nargs="+", choices=_GROUPS, metavar="GROUP", help=", ".join(_GROUPS))
    add("--workdir", type=options.path, default="runs/reproduction", help="default: %(default)s")
    add("--seeds", type=options.positive, help="default: 3 for CNN_FT and CNN_Syn_FT, else 1")
    add("--googlenet", type=options.path, help="GoogLeNet's weights, in place of a download")
    add("--map_model", type=options.path, help="for SalPyr and counting (default: Table II's)")
    add("--test_maps", action="append", help="a set to score maps on (default: ecssd, pascal_s)")
    options.add_overwrite(parser)
    chosen, others = parser.parse_known_args(arguments)

    recipe_of = functools.partial(_recipe, others)
    recipe_of("cnn_ft")  # A wrong flag fails here.
    need_tensorflow("Reproducing", "baselines")
    from sos_tf.experiments.lab import Lab, Settings

    settings = Settings(
        chosen.workdir,
        chosen.seeds or 0,
        str(chosen.googlenet or ""),
        str(chosen.map_model or ""),
        tuple(chosen.test_maps or ("ecssd", "pascal_s")),
        chosen.overwrite,
    )
    lab = Lab(settings, recipe_of)
    for name in dict.fromkeys(name for group in chosen.groups for name in _GROUPS[group]):
        module = importlib.import_module(f"sos_tf.experiments.{_PARTS[name]}")
        print(getattr(module, name)(lab), flush=True)
    return 0
