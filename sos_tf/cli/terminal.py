"""Writing users' text to a terminal."""

import re
import sys

# Control characters, direction overrides, and the stand-ins for bytes that are not UTF-8.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """`text` with whatever could drive a terminal or break a line escaped."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def complain(problem: object) -> None:
    """Writes one line to standard error, above any progress bar."""
    import tqdm

    tqdm.tqdm.write(f"sos-tf: {printable(problem)}", sys.stderr)
