"""sos-tf duplicates"""

import json
from pathlib import Path

from sos_tf.cli import index_options, options
from sos_tf.cli.terminal import complain, printable


def run(arguments: list[str]) -> int:
    """Prints groups of near-identical photos. It deletes nothing."""
    parser = options.parser_for("duplicates")
    index_options.add_index_options(parser, reads_only=True)
    parser.add_argument("--format", choices=("table", "jsonl"), default="table")
    chosen = parser.parse_args(arguments)
    chosen.folder = chosen.folder or Path()
    from sos_tf.cli.rows import say
    from sos_tf.core.parallel import MAX_WORKERS
    from sos_tf.images import MAX_PIXELS
    from sos_tf.runtimes.base import default_threads
    from sos_tf.search.duplicates.grouping import find_duplicates

    workers = min(MAX_WORKERS, chosen.threads or default_threads())
    problems: list[str] = []
    with index_options.open_to_read(chosen) as library:
        index_options.refresh(chosen, library)
        groups = find_duplicates(library, chosen.max_pixels or MAX_PIXELS, workers, problems.append)
    for problem in dict.fromkeys(problems):
        complain(problem)
    if not groups:
        complain("No two photos are near-identical.")
    elif chosen.format == "table":
        say(f"group  {'pixels':>11}  {'KB':>6}  path")
    for number, group in enumerate(groups, 1):
        if chosen.format == "jsonl":
            photos = [copy._asdict() | {"path": str(copy.path)} for copy in group]
            say(json.dumps({"group": number, "photos": photos}))
            continue
        for path, width, height, size in group:
            pixels = f"{width}x{height}"
            say(f"{number:<5}  {pixels:>11}  {size / 1000:>6.0f}  {printable(path)}")
    return int(bool(problems))
