"""sos-tf bulk"""

from sos_tf.cli import options
from sos_tf.cli.terminal import complain
from sos_tf.core.extras import native_chatter_hidden, need_extra
from sos_tf.core.locations import DEFAULT_MODEL


def _address(text: str) -> str:
    """An address as it is, or a path with its ~ expanded."""
    return text if text and not text.startswith("~") else str(options.path(text))


def run(arguments: list[str]) -> int:
    """Runs the Beam pipeline, and prints the folder of its results."""
    parser = options.parser_for("bulk")
    parser.epilog = "Flags after -- go to Beam, as in -- --runner=FlinkRunner."
    add = parser.add_argument
    add(
        "patterns",
        nargs="+",
        metavar="PATTERN",
        type=_address,
        help="folders, or patterns as 'gs://b/**.jpg'",
    )
    add("--output_dir", type=_address, required=True, help="gets rows-*.jsonl and errors-*.jsonl")
    add("--model", action="append", default=[], help="as for predict, or a .tflite file's address")
    add(
        "--threads",
        type=options.positive,
        help="cores to use (default: all, up to 8; on a cluster, 1 for each worker)",
    )
    options.add_overwrite(parser)
    options.add_pixel_limit(parser)
    end = arguments.index("--") if "--" in arguments else len(arguments)
    chosen = parser.parse_intermixed_args(arguments[:end])
    need_extra("beam", "apache_beam", "Bulk prediction")
    from sos_tf.images import MAX_PIXELS

    with native_chatter_hidden():  # Beam warns of cloud libraries that it can do without.
        from sos_tf.jobs import bulk

    limit, flags = chosen.max_pixels or MAX_PIXELS, arguments[end + 1 :]
    recipe = options.recipe("bulk", chosen.model or [DEFAULT_MODEL])
    job = chosen.patterns, chosen.output_dir, chosen.model, limit, flags
    failed = bulk.run(*job, chosen.overwrite, chosen.threads, recipe)
    if failed:
        complain(f"Some files could not be read: see errors-*.jsonl in {chosen.output_dir}")
    print(chosen.output_dir)
    return int(failed)
