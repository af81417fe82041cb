"""Understands queries such as "two dogs on a beach"."""

import dataclasses
import difflib
import re
import unicodedata
from collections.abc import Collection, Mapping

import inflection

from sos_tf.core.errors import UsageError
from sos_tf.core.outputs import MANY
from sos_tf.search.negation import split_excluded
from sos_tf.search.vocabulary import nouns

ANY_COUNT = tuple(range(MANY + 1))
_NUMBERS = {
    MANY: "(?:an? )?(?:lots?|group|bunch|flock|herd|crowd|dozen)(?: of)?|(?:a )?few|many|several"
    "|four|five|six|seven|eight|nine|ten|eleven|twelve",
    3: "(?:an? )?trio(?: of)?|three",
    2: "(?:an? )?(?:pair|couple)(?: of)?|two",
    1: "(?:an? )?single|one|an?",
    0: "no|zero|nothing|none|empty",
    None: r"\d{1,9}",
}
_ANYTHING = ("", "object", "thing", "subject", "item")
_PHOTOS = "(?:photo(?:graph)?|picture|pic|image|shot)s?"
_FILLER_START = "(?:(?:show|find|search for|give)(?: me)? )?(?:(?:all|any|some|the|my) )*"
_PHOTOS_OF = f"(?:an? )?{_PHOTOS} (?:of|with|showing) (?:(?:some|the|my) )?"
_FILLER = re.compile(f"^{_FILLER_START}(?:{_PHOTOS_OF})?| {_PHOTOS}$")
_LINKS = frozenset(["a", "an", "the", "and", "at", "by", "for", "in", "of", "on", "to", "with"])
_ODD_PLURALS = ("sheep", "fish", "deer", "cattle", "geese", "aircraft")
_ADJECTIVES = 3  # The most words between a number and what it counts.


@dataclasses.dataclass(frozen=True)
class Query:
    """What a query asks for."""

    counts: tuple[int, ...]
    words: str  # Without the number. Empty for a count alone.
    tag: str | None  # If the words are a bundled noun or one of the user's tags.
    excluded: tuple[Query, ...] = ()  # What a photo must not show. Their counts mean nothing.


def normalized(text: str) -> str:
    """Lower case, with single spaces in place of punctuation."""
    return " ".join(re.findall(r"[^\W_]+\+?", unicodedata.normalize("NFC", text.casefold())))


def split_count(text: str) -> tuple[tuple[int, ...], str]:
    """The counts that a query's start asks for, and the rest of it.

    >>> split_count("A pair of Horses"), split_count("3+ cats"), split_count("dogs")
    (((2,), 'horses'), ((3, 4), 'cats'), ((0, 1, 2, 3, 4), 'dogs'))
    """
    text = normalized(text)
    for count, pattern in _NUMBERS.items():
        if match := re.fullmatch(rf"({pattern})(\+| or more)?(?: (.*))?", text):
            number = min(int(match[1]), MANY) if count is None else count
            return ANY_COUNT[number:] if match[2] else (number,), match[3] or ""
    return ANY_COUNT, text


def parse(text: str, own_tags: Collection[str] = ()) -> Query:
    """A query's meaning. A user's own tags go before the bundled words."""
    known = _known_words(own_tags)
    if not normalized(text):
        raise UsageError('The query is empty. Try "two dogs".')
    wanted, things = split_excluded(text)
    tag = _lookup(split_count(text)[1], known)
    if not things or (tag and split_excluded(tag)[1]):  # A tag may itself be "tea without milk".
        return _wanted(normalized(text), known, own_tags)
    wanted = normalized(wanted)
    is_blank = not wanted or re.fullmatch(rf"{_FILLER_START}(?:{_PHOTOS}|anything)", wanted)
    query = Query(ANY_COUNT, "", None) if is_blank else _wanted(wanted, known, own_tags)
    excluded = [_wanted(normalized(thing), known, own_tags) for thing in things]
    counts = query.counts if all(each.words for each in excluded) else (0,)  # As in "no objects".
    return Query(
        counts, query.words, query.tag, (*query.excluded, *(x for x in excluded if x.words))
    )


def _wanted(text: str, known: Mapping[str, str], own_tags: Collection[str]) -> Query:
    """The meaning of a normalized query that rules nothing out."""
    if not _lookup(split_count(text)[1], known):  # A tag may itself be "my photos".
        text = _FILLER.sub("", text)
    counts, rest = split_count(text)
    if inflection.singularize(rest) in _ANYTHING:
        return Query(ANY_COUNT[1:] if rest == text else counts, "", None)
    tag = _lookup(rest, known)
    if tag and counts == (0,) and not text.startswith("empty"):  # As in "zero dogs".
        return Query(ANY_COUNT, "", None, (Query(ANY_COUNT, rest, tag),))
    if tag and counts != (0,):
        may_be_scene = tag in own_tags and text in (f"a {rest}", f"an {rest}")
        return Query(ANY_COUNT if may_be_scene else counts, rest, tag)
    return _description(text.split())


def is_approximate_match(words: str) -> bool:
    """Whether their bundled noun says less than the words do, as "person" does of "women"."""
    near = {word: name for name, noun in nouns().items() for word in noun.near}
    return _lookup(words, near) is not None


def nearest_words(words: str, own_tags: Collection[str] = ()) -> list[str]:
    """Known words to offer in place of unknown ones."""
    known = _known_words(own_tags)
    parts = [tag for part in words.split() if (tag := _lookup(part, known))]
    close = difflib.get_close_matches(inflection.singularize(words), known, cutoff=0.6)
    return list(dict.fromkeys(parts + close))


def _description(words: list[str]) -> Query:
    """Free text. Its numbers add up, and "a" beside them adds one: "two cats and a dog"."""
    kept: list[str] = []
    numbers: list[tuple[int, ...]] = []
    while words:
        counts, rest = split_count(" ".join(words))
        number = words[: len(words) - len(rest.split())]
        is_name = kept and kept[-1] not in _LINKS and counts == (1,)  # As in "formula one".
        if not is_name and _counts_things(number, counts, rest.split()):
            numbers.append(counts)
            words = rest.split()
        kept.append(words.pop(0))
    text = " ".join(kept)
    singles = len(re.findall(r"^an? (?=.* and )| and an? ", text))
    least = min(singles + sum(counts[0] for counts in numbers), MANY)
    exact = all(len(counts) == 1 for counts in numbers)
    counts = ANY_COUNT if not numbers else (least,) if exact else ANY_COUNT[least:]
    return Query(counts, re.sub(r" s\b", "s", text), None)  # As in "a dog's bowl".


def _counts_things(number: list[str], counts: tuple[int, ...], after: list[str]) -> bool:
    """Not in "a beach", "route 66", "2019 holidays", "lots of snow" or "no parking"."""
    if not (number and after) or counts == (0,) or number in (["a"], ["an"]):
        return False
    if re.match(r"\d{3}", number[0]) or after[0] in _LINKS:
        return False
    for word in after[: _ADJECTIVES + 1]:
        if counts == (1,) or word in _ODD_PLURALS or inflection.singularize(word) != word:
            return True
        if word in _LINKS - {"and"}:
            break
    return False


def _known_words(own_tags: Collection[str]) -> dict[str, str]:
    words = {word: name for name, noun in nouns().items() for word in noun.words}
    return words | {tag: tag for tag in own_tags}


def _lookup(phrase: str, words: Mapping[str, str]) -> str | None:
    forms = [
        phrase,
        inflection.singularize(phrase),
        phrase.removesuffix("s"),
        phrase.removesuffix("es"),
    ]
    return next((words[form] for form in forms if form in words), None)
