import os

import numpy as np
import pytest
from PIL import Image

from sos_tf.core.errors import DataError, UsageError
from sos_tf.data.catalog import prepare
from sos_tf.data.records import list_records
from sos_tf.images import Photo
from sos_tf.labels.folders import list_folder
from tests.support import oriented, write_photo

CLEAN = "image,count,split\nimages/a.jpg,1,train\nimages/é b.jpg,4,test\n"


@pytest.fixture
def folder(tmp_path):
    write_photo(tmp_path / "images" / "a.jpg")
    write_photo(tmp_path / "images" / "é b.jpg")
    return tmp_path


def labels(folder, text):
    (folder / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return [(item.name, item.count, item.split) for item in list_folder(folder)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        'Note,Image,Count?,Split\n"two dogs,\n5"" tall, 2",a.jpg,1,\n"big" one,é b.jpg,4,test\n',
        "\ufeffImage;COUNT;Split\r\nimages\\a.jpg;1,0;Train\r\n;;\r\n\r\né b.jpg;4+;TEST\r\n",
        'My photos\n\nsplit\tnote\tcount\timage\n\tx\t 1 \ta.jpg\ntest\t\t7\t"e\u0301 b.jpg"\n',
    ],
)
def test_spreadsheet_files_give_the_same_set(folder, text):
    assert labels(folder, text) == [("images/a.jpg", 1, "train"), ("images/é b.jpg", 4, "test")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(",4,", ",two,"), "line 3: the count 'two'"),
        (CLEAN.replace(",1,", ",,"), "line 2: the count ''"),
        (CLEAN.replace("a.jpg", "c.jpg"), "line 2: there is no photo"),
        (CLEAN.replace("test", "later"), "line 3: the split 'later'"),
        (CLEAN + "a.jpg,2,train\n", "line 4: a.jpg is listed earlier"),
        ("image,count\na.jpg,1,5\n", "line 2: more cells"),
        ('image,count,note\na.jpg,1,"big\né b.jpg,2,\n', "line 2: a quote"),
        ('image,count,note\na.jpg,1,"big\né b.jpg,2,5"\n', "line 2: a quote"),
        ('image,count,"note\na.jpg,1,\né b.jpg,2,\n', "in the header: a quote"),
        pytest.param('image;count\n"' + "a.jpg;1\n" * 20000, "line 2: a quote", id="long"),
        ("file,n\na.jpg,1\n", "needs a header row"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_bad_row_is_named(folder, text, message):
    with pytest.raises(DataError, match=message):
        labels(folder, text)


def test_objects_give_boxes(folder):
    rows = "a.jpg,dog,1,2,30,20,yes\na.jpg,cup,0,0,5,5,unknown\n"
    (folder / "objects.csv").write_text("image,category,xmin,ymin,xmax,ymax,salient\n" + rows)
    labels(folder, CLEAN)
    dog, unknown = list_folder(folder)
    assert dog.objects.pixel_boxes((40, 30)).tolist() == [[1, 2, 30, 20]]
    assert (dog.objects.categories, unknown.objects) == (("dog",), None)
    train = next(record for record in list_records(prepare(str(folder))) if record.count == 1)
    np.testing.assert_allclose(train.item().objects.boxes, dog.objects.boxes, atol=1e-6)


def test_sub_folders_named_by_count(tmp_path):
    for name in ("train/0/a.jpg", "train/4+/deep/b.jpg", "val/2/a.jpg"):
        write_photo(tmp_path / name)
    found = [(item.count, item.split) for item in list_folder(tmp_path)]
    assert found == [(0, "train"), (4, "train"), (2, "validation")]
    write_photo(tmp_path / "train/misc/c.jpg")
    with pytest.raises(DataError, match=r"c\.jpg is not in a sub-folder named by count"):
        list_folder(tmp_path)


def test_splits_beside_other_folders(tmp_path, caplog):
    for name in ("train/1/a.jpg", "Test/2/b.jpg", "runs/1/composites.png"):
        write_photo(tmp_path / name)
    (tmp_path / "notes").mkdir()
    assert [(i.count, i.split) for i in list_folder(tmp_path)] == [(2, "test"), (1, "train")]
    assert "left out runs, as in no split" in caplog.text


def test_a_folder_of_scenes_may_hold_one_of_trains(tmp_path):
    for name in ("train/a.jpg", "beach/b.jpg"):
        write_photo(tmp_path / name)
    assert [item.name for item in list_folder(tmp_path)] == ["beach/b.jpg", "train/a.jpg"]


def test_other_tools_files_do_not_change_what_a_folder_is(tmp_path):
    write_photo(tmp_path / "1" / "a.jpg")
    for name in ("data.yaml", "1/classes.txt"):
        (tmp_path / name).write_text("names: [dog]")
    assert [item.count for item in list_folder(tmp_path)] == [1]
    assert [item.labels for item in list_folder(tmp_path / "1")] == [()]


def test_splits_within_images(tmp_path):
    for name in ("images/train/a.jpg", "images/val/a.jpg", "masks/train/a.png", "masks/val/a.png"):
        write_photo(tmp_path / name)
    assert [item.split for item in list_folder(tmp_path)] == ["train", "validation"]
    found = labels(tmp_path, "image,count\ntrain/a.jpg,1\nval/a.jpg,2\n")
    assert [split for _, _, split in found] == ["train", "validation"]


def test_a_table_in_train_holds_photos_out(tmp_path):
    for name in ("a.jpg", "é b.jpg"):
        write_photo(tmp_path / "train" / "images" / name)
    labels(tmp_path / "train", CLEAN)
    assert [item.split for item in list_folder(tmp_path)] == ["train", "test"]


def test_masks_beside_a_table(folder):
    mask = write_photo(folder / "masks" / "a_mask.png")
    with pytest.raises(DataError, match="no mask for images/é b"):
        labels(folder, CLEAN)
    labels(folder, CLEAN.replace(",4,", ",0,"))
    assert [(item.count, item.mask) for item in list_folder(folder)] == [(1, mask), (0, None)]


def test_one_mask_for_two_photos_is_named(tmp_path):
    for name in ("images/a.jpg", "images/a.png", "masks/a.png"):
        write_photo(tmp_path / name)
    with pytest.raises(DataError, match=r"mask of a\.jpg or of a\.png"):
        list_folder(tmp_path)


def test_splits_may_have_different_labels(tmp_path):
    for name in ("train/images/a.jpg", "train/masks/a.png", "val/2/b.jpg"):
        write_photo(tmp_path / name)
    masked, counted = list_records(prepare(str(tmp_path)))
    assert (masked.item().labels, len(masked.blobs)) == (("mask",), 1)
    assert (counted.item().labels, counted.count, counted.blobs) == (("count",), 2, None)


def test_a_split_with_no_readable_photo_is_named(tmp_path):
    write_photo(tmp_path / "train/1/a.jpg")
    write_photo(tmp_path / "test/1/a.jpg").write_bytes(b"")
    with pytest.raises(DataError, match="No photo of the test split"):
        prepare(str(tmp_path))


def test_a_missing_mask_or_one_of_another_size_is_named(folder):
    write_photo(folder / "masks" / "a.png")
    with pytest.raises(DataError, match="no mask for é b"):
        list_folder(folder)
    write_photo(folder / "masks" / "é b.png", size=(10, 10))
    with pytest.raises(DataError, match=r"é b\.png is 10x10, but its photo is 40x30"):
        prepare(str(folder))


def test_voc_boxes(tmp_path):
    write_photo(tmp_path / "JPEGImages" / "1.jpg")
    box = "<bndbox><xmin>1</xmin><ymin>3</ymin><xmax>20</xmax><ymax>30</ymax></bndbox>"
    objects = (
        f"<object><name>cat</name>{box}</object><object><difficult>1</difficult>{box}</object>"
    )
    (tmp_path / "Annotations").mkdir()
    (tmp_path / "Annotations" / "1.xml").write_text(f"<annotation>{objects}</annotation>")
    (item,) = list_folder(tmp_path)
    assert item.objects.pixel_boxes((40, 30)).tolist() == [[0, 2, 20, 30]]
    assert item.objects.categories == ("cat",)
    write_photo(tmp_path / "JPEGImages" / "1.jpg", size=(30, 20))
    with pytest.raises(DataError, match=r"1\.xml: the box 0, 2, 20, 30 is not within"):
        list_folder(tmp_path)


def test_voc_as_cvat_writes_it_and_with_namesakes(tmp_path, caplog):
    write_photo(tmp_path / "JPEGImages" / "a.jpg")
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>40</xmax><ymax>10</ymax></bndbox>"
    turn = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
    size = "<size><width>40</width><height>30</height></size>"
    (tmp_path / "Annotations").mkdir()
    for name in ("A.XML", "b.xml"):
        text = f"<annotation>{size}<object>{box}{turn}</object></annotation>"
        (tmp_path / "Annotations" / name).write_text(text)
    (item,) = list_folder(tmp_path)
    assert item.objects.pixel_boxes((40, 30)).tolist() == [[15, 0, 25, 25]]
    assert "match no photo: b.xml" in caplog.text
    write_photo(tmp_path / "JPEGImages" / "day2" / "b.jpg")
    assert (len(list_folder(tmp_path)), "no XML file: day2/b.jpg" in caplog.text) == (1, True)


def test_building_normalises_photos_and_leaves_out_damaged_ones(tmp_path):
    (tmp_path / "1").mkdir()
    (tmp_path / "1" / "phone.jpg").write_bytes(oriented(Image.new("RGB", (2000, 1000)), 6))
    (tmp_path / "1" / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    (record,) = list_records(prepare(str(tmp_path)))
    assert Photo(record.item().image).size == (1024, 512)


def test_an_edited_folder_is_prepared_anew(folder):
    def state():
        return {
            record.name: (record.count, record.checksum)
            for record in list_records(prepare(str(folder)))
        }

    labels(folder, CLEAN)
    first = state()
    labels(folder, CLEAN.replace(",1,", ",2,"))
    assert state()["images/a.jpg"][0] == 2
    photo = folder / "images" / "a.jpg"
    before = photo.stat()
    write_photo(photo, colour="red")
    os.utime(photo, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert state()["images/a.jpg"][1] != first["images/a.jpg"][1]


def test_an_unknown_name_lists_the_known():
    with pytest.raises(UsageError, match="msra10k"):
        prepare("nonesuch")
