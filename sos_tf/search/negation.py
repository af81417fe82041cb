"""Parts what a query asks for from what it rules out."""

import re

# A dash that starts a word, as typed or as a phone's keyboard changes it. Not that of "t-shirt".
_MINUS = re.compile(r'(?<![^\s,])[-\u2212\u2013\u2014](?:["“]([^"“”]+)["”]|([^\W\d_][^\s,]*))')
_NEGATION = re.compile(
    r"(?:\b(?:but|and|with) )*(?<![\w-])"
    r"(?:with ?out|w/o|excluding|except(?: for)?|not(?: with| of)?"
    r"|no(?= [^\W\d])(?!(?: \w+){1,2} signs?\b)) "  # Not "no 5", nor a "no parking sign".
)
_PLACE = re.compile(r" (?:on|in|at|by|near|with|under|beside|behind|but|and(?= (?:\d|two|three))) ")
_OTHER = re.compile(r",? (?:or|nor|and) |, ?")
_ARTICLE = re.compile(r"^(?:(?:an?|any|the|my|other|on|in|at) )+")
_NOBODY = re.compile(r"\b(?:nobody|no[ -]one)\b")
_IN_IT = re.compile(r" in (?:it|them|the (?:photo|picture|frame|background))\b")


def split_excluded(text: str) -> tuple[str, list[str]]:
    """The query less what it rules out, and each thing that it rules out.

    >>> split_excluded('horse -person -"pickup truck"')
    ('horse', ['person', 'pickup truck'])
    >>> split_excluded("two dogs without a leash or people on a beach")
    ('two dogs on a beach', ['leash', 'people'])
    """
    excluded = [quoted or word for quoted, word in _MINUS.findall(text)]
    text = _NOBODY.sub("no people", " ".join(_MINUS.sub("", text).casefold().split()))
    wanted, *clauses = _NEGATION.split(text)
    for clause in clauses:
        clause = _IN_IT.sub("", clause)
        end = _PLACE.search(clause) or (None if wanted else re.search(",", clause))
        things, rest = (clause[: end.start()], clause[end.start() :]) if end else (clause, "")
        excluded += [_ARTICLE.sub("", thing.strip()) for thing in _OTHER.split(things)]
        wanted += rest
    return " ".join(wanted.split()).strip(" ,"), [thing for thing in excluded if thing]
