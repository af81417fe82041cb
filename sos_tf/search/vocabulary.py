"""The nouns that search knows, read from vocabulary.txt."""

import dataclasses
import functools
import re
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Noun:
    """A tag. Its first word is its name."""

    words: tuple[str, ...]
    near: tuple[str, ...]  # Those of its words that are no true synonyms: "puppy" for "dog".
    broader: tuple[str, ...]
    synsets: tuple[tuple[str, str], ...]  # Ranges of ImageNet numbers, both ends included.

    def shows(self, label: str) -> bool:
        """Whether photos with a label (a synset such as n02084071, or a category) show it."""
        if re.fullmatch(r"n\d{8}", label):
            return any(first <= label[1:] <= last for first, last in self.synsets)
        return label in self.words


@functools.cache
def nouns() -> dict[str, Noun]:
    """Every noun, by name."""
    found = {}
    for line in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            words, broader, synsets = (part.strip() for part in line.split("|"))
            ranges = tuple((span[:8], span[-8:]) for span in synsets.split())
            names, near = words.replace("~", "").split(", "), re.findall("~([^,]+)", words)
            noun = Noun(tuple(names), tuple(near), tuple(filter(None, broader.split(", "))), ranges)
            found[noun.words[0]] = noun
    return found


def shows(name: str, label: str) -> bool:
    """Whether photos with a label show the noun `name`, or a narrower one."""
    return any(noun.shows(label) for noun in _with_narrower(name))


@functools.cache
def _with_narrower(name: str) -> tuple[Noun, ...]:
    narrower = [other for other, noun in nouns().items() if name in noun.broader]
    return (nouns()[name], *(noun for other in narrower for noun in _with_narrower(other)))
