"""Pieces of messages."""

from collections.abc import Sequence


def amount(number: int, noun: str) -> str:
    """
    >>> amount(1, "photo"), amount(2, "photo")
    ('1 photo', '2 photos')
    """
    return f"{number} {noun}{'s' * (number != 1)}"


def some(names: Sequence[object]) -> str:
    """The first few of a list."""
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(map(str, names[:5])) + more
