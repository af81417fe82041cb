"""An experiment's results as a Markdown table."""

from collections.abc import Iterable, Sequence

import numpy as np


def markdown(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table under its title."""
    lines = [columns, ["---"] * len(columns), *rows]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def percent(shares: Sequence[float] | np.ndarray) -> str:
    """The mean over seeds in percent, with the deviation if there are several.

    >>> percent([0.5]), percent([0.5, 0.7]), percent([float("nan")])
    ('50.0', '60.0 ± 14.1', '-')
    """
    spread = f" ± {100 * np.std(shares, ddof=1):.1f}" if len(shares) > 1 else ""
    return "-" if np.isnan(shares).any() else f"{100 * np.mean(shares):.1f}{spread}"
