import pytest

from sos_tf.core.errors import UsageError
from sos_tf.search import vocabulary
from sos_tf.search.queries import Query, is_approximate_match, nearest_words, parse
from sos_tf.search.tags import Bank

ANY = (0, 1, 2, 3, 4)
VOC = [
    "aeroplane",
    "bicycle",
    "bird",
    "boat",
    "bottle",
    "bus",
    "car",
    "cat",
    "chair",
    "cow",
    "diningtable",
    "dog",
    "horse",
    "motorbike",
    "person",
    "pottedplant",
    "sheep",
    "sofa",
    "train",
    "tvmonitor",
]


@pytest.mark.parametrize(
    ("text", "counts", "tag"),
    [
        ("two dogs", (2,), "dog"),
        (" 2 Dogs! ", (2,), "dog"),
        ("a cat", (1,), "cat"),
        ("a pair of horses", (2,), "horse"),
        ("three people", (3,), "person"),
        ("many birds", (4,), "bird"),
        ("7 buses", (4,), "bus"),
        ("dogs", ANY, "dog"),
        ("ants", ANY, "ant"),
        ("an airplane", (1,), "airplane"),
        ("two TVs", (2,), "tv"),
        ("couches", ANY, "sofa"),
        ("bikes", ANY, "bicycle"),
        ("two or more children", (2, 3, 4), "person"),
        ("4+ ping-pong balls", (4,), "ping pong ball"),
        ("three", (3,), None),
        ("no objects", (0,), None),
        ("objects", (1, 2, 3, 4), None),
        ("photos of dogs", ANY, "dog"),
        ("show me a picture of two cats", (2,), "cat"),
        ("my dog photos", ANY, "dog"),
    ],
)
def test_queries(text, counts, tag):
    assert (parse(text).counts, parse(text).tag) == (counts, tag)


@pytest.mark.parametrize(
    ("text", "counts", "words"),
    [
        ("sunset", ANY, "sunset"),
        ("a bedroom", ANY, "a bedroom"),
        ("dog and cat", ANY, "dog and cat"),
        ("a man and a horse", ANY, "a man and a horse"),
        ("two dogs on a beach", (2,), "dogs on a beach"),
        ("a beach with 3 big red boats", (3,), "a beach with big red boats"),
        ("one giraffe", (1,), "giraffe"),
        ("a flock of sheep in snow", (4,), "sheep in snow"),
        ("two cats and a dog", (3,), "cats and a dog"),
        ("a woman and two dogs", (3,), "a woman and dogs"),
        ("a pair of cats and one dog", (3,), "cats and dog"),
        ("2+ giraffes", (2, 3, 4), "giraffes"),
        ("route 66", ANY, "route 66"),
        ("2019 holidays", ANY, "2019 holidays"),
        ("formula one cars", ANY, "formula one cars"),
        ("a three-legged stool", ANY, "a three legged stool"),
        ("lots of snow", ANY, "lots of snow"),
        ("an empty street", ANY, "an empty street"),
        ("no parking sign", ANY, "no parking sign"),
        ("a dog's cafe\u0301", ANY, "a dogs caf\xe9"),
    ],
)
def test_free_text(text, counts, words):
    assert parse(text) == Query(counts, words, None)


def test_near_words_are_told_from_synonyms():
    assert all(map(is_approximate_match, ["women", "puppies", "children", "glasses"]))
    assert not any(map(is_approximate_match, ["people", "dogs", "aeroplanes", "sunset"]))


def test_an_article_does_not_count_a_users_tag():
    assert parse("a bedroom", ["bedroom"]) == Query(ANY, "bedroom", "bedroom")
    assert parse("one teapot", ["teapot"]) == Query((1,), "teapot", "teapot")
    assert parse("my photos", ["my photos"]).tag == "my photos"


def test_an_empty_query_is_refused():
    with pytest.raises(UsageError, match="empty"):
        parse(" ! ")


@pytest.mark.parametrize(
    ("text", "counts", "words", "excluded"),
    [
        ("horse -person", ANY, "horse", ["person"]),
        ("-Person horse \u2013car", ANY, "horse", ["person", "car"]),
        ('two dogs -"tennis ball"', (2,), "dogs", ["tennis ball"]),
        ("a horse without a rider", (1,), "horse", ["rider"]),
        ("horses with no people in them", ANY, "horses", ["people"]),
        ("horses, no people", ANY, "horses", ["people"]),
        ("no people, horses", ANY, "horses", ["people"]),
        ("animals but not cats, dogs or birds", ANY, "animals", ["cats", "dogs", "birds"]),
        ("street with no cars and no people", ANY, "street", ["cars", "people"]),
        ("two dogs without a leash on a beach", (2,), "dogs on a beach", ["leash"]),
        ("a beach with nobody", ANY, "a beach", ["people"]),
        ("no dogs", ANY, "", ["dogs"]),
        ("zero dogs", ANY, "", ["dogs"]),
        ("show me photos without any people", ANY, "", ["people"]),
        ("two -cats", (2,), "", ["cats"]),
        ("a field without objects", (0,), "a field", []),
        ("black-and-white piano - snow", ANY, "black and white piano snow", []),
        ("forget-me-not flowers at -5", ANY, "forget me not flowers at 5", []),
    ],
)
def test_exclusions(text, counts, words, excluded):
    query = parse(text)
    assert (query.counts, query.words) == (counts, words)
    assert [each.words for each in query.excluded] == excluded


def test_a_users_tag_may_hold_a_negation():
    assert parse("tea without milk", ["tea without milk"]).tag == "tea without milk"


@pytest.mark.parametrize(("words", "nearest"), [("dgos", "dog"), ("big horse", "horse")])
def test_an_unknown_word_gets_the_nearest(words, nearest):
    assert nearest in nearest_words(words)


def test_the_bank_has_examples_of_every_noun():
    labels = set(Bank.load().labels.tolist())
    assert len(vocabulary.nouns()) >= 200
    assert [n for n in vocabulary.nouns() if not any(vocabulary.shows(n, x) for x in labels)] == []
    assert all(vocabulary.shows(parse(name).tag, name) for name in VOC)
    assert vocabulary.shows("animal", "dog")
    assert not vocabulary.shows("vehicle", "dog")
