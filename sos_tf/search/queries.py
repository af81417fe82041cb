"""Understands queries such as "two dogs"."""

import dataclasses
import difflib
import re
from collections.abc import Collection

import inflection

from sos_tf.errors import UsageError
from sos_tf.outputs import MANY
from sos_tf.search.vocabulary import nouns

_NUMBERS = {
    0: "no|zero|nothing|none|empty",
    1: "(?:an? )?single|one|an?",
    2: "(?:an? )?(?:pair|couple)(?: of)?|two",
    3: "(?:an? )?trio(?: of)?|three",
    MANY: "(?:an? )?(?:lots?|group|bunch|flock|herd|crowd|dozen)(?: of)?|(?:a )?few|many|several"
    "|four|five|six|seven|eight|nine|ten|eleven|twelve",
}
_ANYTHING = ("", "object", "thing", "subject", "item")
_ANY_COUNT = tuple(range(1, MANY + 1))


@dataclasses.dataclass(frozen=True)
class Query:
    """The counts that match, and the tag; None for a count alone."""

    counts: tuple[int, ...]
    tag: str | None


def normalized(text: str) -> str:
    """Lower case, with single spaces in place of punctuation."""
    return " ".join(re.findall(r"[^\W_]+\+?", text.casefold()))


def split_count(text: str) -> tuple[tuple[int, ...], str]:
    """The counts that a query's start asks for, and the rest of it.

    >>> split_count("A pair of Horses"), split_count("3+ cats"), split_count("dogs")
    (((2,), 'horses'), ((3, 4), 'cats'), ((1, 2, 3, 4), 'dogs'))
    """
    text = normalized(text)
    for count, pattern in [*reversed(_NUMBERS.items()), (None, r"\d{1,9}")]:
        if match := re.fullmatch(rf"({pattern})(\+| or more)?(?: (.*))?", text):
            number = min(int(match[1]), MANY) if count is None else count
            return tuple(range(number, MANY + 1)) if match[2] else (number,), match[3] or ""
    return _ANY_COUNT, text


def parse(text: str, own_tags: Collection[str] = ()) -> Query:
    """A query's meaning. A user's own tags go before the bundled words."""
    words = {word: name for name, noun in nouns().items() for word in noun.words}
    words |= {tag: tag for tag in own_tags}
    counts, rest = split_count(text)
    if not normalized(text):
        raise UsageError('The query is empty. Try "two dogs".')
    if inflection.singularize(rest) in _ANYTHING:
        return Query(counts, None)
    if counts == (0,):
        raise UsageError(f'Search cannot tell what a photo lacks. Try "no objects", or "{rest}".')
    if tag := _lookup(rest, words):
        return Query(counts, tag)
    parts = [tag for part in rest.split() if (tag := _lookup(part, words))]
    close = difflib.get_close_matches(inflection.singularize(rest), words, n=5, cutoff=0)
    nearest = ", ".join(dict.fromkeys(parts + close))
    raise UsageError(
        f"{rest!r} is not a known word. The nearest are: {nearest}. "
        "Use --like=PHOTO, or teach it with `sos-tf tag`."
    )


def _lookup(phrase: str, words: dict[str, str]) -> str | None:
    forms = [
        phrase,
        inflection.singularize(phrase),
        phrase.removesuffix("s"),
        phrase.removesuffix("es"),
    ]
    return next((words[form] for form in forms if form in words), None)
