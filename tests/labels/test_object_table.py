import numpy as np
import pytest

from sos_tf.core.errors import DataError
from sos_tf.labels.folders import list_folder
from tests.support import write_photo

SIZE = (2000, 100)


@pytest.fixture
def boxes(tmp_path):
    """The boxes that these rows give a photo, each row being its corners and `salient`."""
    write_photo(tmp_path / "1" / "a.jpg", SIZE, 0, "L")

    def read(*rows):
        lines = ["Image;X min;y_min;xmax;ymax;Salient?", *(f"1/a.jpg;{row}" for row in rows)]
        (tmp_path / "Objects.CSV").write_text("\n".join(lines), encoding="utf-8")
        (item,) = list_folder(tmp_path)
        return item.objects and np.round(item.objects.boxes * np.tile(SIZE, 2), 3).tolist()

    return read


@pytest.mark.parametrize("word", ["yes", "Y", "TRUE", "WAHR", "1", "1,0", "x", "✓"])
def test_words_for_salient(boxes, word):
    others = (f"5;5;9;9;{no}" for no in ("", "No", "FALSE", "0", "unknown"))
    assert boxes(f"1;2;30;20;{word}", *others) == [[1, 2, 30, 20]]


@pytest.mark.parametrize(
    ("row", "box"),
    [
        ("1,200;0,5;1 500;20", [1.2, 0.5, 1500, 20]),
        ("1,200;0.5;1,500.5;20", [1200, 0.5, 1500.5, 20]),
        ("1.200;0,5;1.500,5;20", [1200, 0.5, 1500.5, 20]),
        ("12.125;2;130.125;20", [12.125, 2, 130.125, 20]),
        ("1.200;0.000;30.000;20.000", [1.2, 0, 30, 20]),
        ("-1;'2;2E+03;101", [0, 2, 2000, 100]),
    ],
)
def test_numbers_in_any_locale(boxes, row, box):
    assert boxes(f"{row};yes", f"{row};yes") == [box]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,200;2;1500;20;yes", "'1,200' may mean 1200 or 1.2"),
        ("1.200;2;1500;20;yes", "'1.200' may mean 1200 or 1.2"),
        ("1.200;2;1.500;20;yes", "'1.200' may mean 1200 or 1.2"),
        ("0.1;0.2;0.5;0.9;yes", "is in 0..1"),
        ("1;2;30;200;yes", "not within the photo, which a viewer shows as 2000x100"),
        ("-50;2;30;20;yes", "not within the photo"),
        ("1;2;1e999;20;yes", "not within the photo"),
        ("1;2;inf;20;yes", "'inf' is not a number"),
        ("1;2;;20;yes", "'' is not a number"),
        ("30;2;1;20;yes", "is empty"),
        ("1;2;30;20;maybe", "salient is 'maybe'"),
    ],
)
def test_a_bad_box_is_named(boxes, row, message):
    with pytest.raises(DataError, match=f"line 3: .*{message}"):
        boxes("1;2;30;20;yes", row)


def test_boxes_alone_give_the_counts(tmp_path):
    for name in "abc":
        write_photo(tmp_path / f"{name}.jpg")
    rows = "a.jpg,1,2,9,9,yes\na.jpg,11,2,19,9,yes\nc.jpg,1,2,9,9,unknown\n"
    (tmp_path / "objects.csv").write_text("image,xmin,ymin,xmax,ymax,salient\n" + rows)
    assert [(x.name, x.count) for x in list_folder(tmp_path)] == [("a.jpg", 2), ("b.jpg", 0)]


def test_boxes_find_their_photo_in_any_case_or_are_named(tmp_path, caplog):
    for name in "ab":
        write_photo(tmp_path / f"{name}.jpg")
    (tmp_path / "labels.csv").write_text("image,count\na.jpg,1\n")
    rows = "image,xmin,ymin,xmax,ymax\nA.JPG,1,2,9,9\nb.jpg,1,2,9,9\n"
    (tmp_path / "objects.csv").write_text(rows)
    assert [len(item.objects) for item in list_folder(tmp_path)] == [1]
    assert f"match no photo: {tmp_path / 'b.jpg'}\n" in caplog.text


def test_a_box_on_an_empty_photo_is_named(boxes, tmp_path):
    (tmp_path / "labels.csv").write_text("image,count\n1/a.jpg,0\n")
    with pytest.raises(DataError, match=r"line 2: .* its count is 0"):
        boxes("1;2;30;20;yes")
