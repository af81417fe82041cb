import numpy as np
import pytest
from PIL import Image

from sos_tf.core.objects import COLOURS
from sos_tf.labels.folders import list_folder
from tests.support import write_photo

IDS = np.zeros((30, 40), np.uint8)
IDS[5:25, 2:20], IDS[5:20, 20:30] = 1, 2  # They touch.
PALETTE = np.uint8([(0, 0, 0), *COLOURS])


def listed(root, masks, folder="masks"):
    (root / folder).mkdir()
    for number, mask in enumerate(masks):
        write_photo(root / "images" / f"{number}.jpg")
        image = mask if isinstance(mask, Image.Image) else Image.fromarray(mask)
        image.save(root / folder / f"{number}.png")
    return list_folder(root)


def in_palette(ids):
    image = Image.fromarray(ids)
    image.putpalette(PALETTE.tobytes())
    return image


def with_void(ids):
    return np.where((np.arange(40) == 39) & ids.any(), np.uint8(255), ids)


def retouched(ids):
    """As a paint program saves it, with a soft brush's blend along an edge."""
    colours = PALETTE[ids]
    colours[4, 2:20] = colours[5, 2:20] // 2
    return colours


@pytest.mark.parametrize(
    ("folder", "stored"),
    [
        ("objects", np.uint8),
        ("objects", np.uint16),
        ("objects", in_palette),
        ("objects", with_void),
        ("instances", lambda ids: ids * np.uint16(26001)),
        ("objects", retouched),
    ],
)
def test_ids_give_counts_boxes_and_object_masks(tmp_path, folder, stored):
    items = listed(tmp_path, map(stored, [IDS, IDS % 2, IDS * 0]), folder)
    assert [item.count for item in items] == [2, 1, 0]
    assert items[0].objects.pixel_boxes((40, 30)).tolist() == [[2, 5, 20, 25], [20, 5, 30, 20]]
    masks = [segment.draw((40, 30)) for segment in items[0].segments()]
    np.testing.assert_array_equal(masks, [IDS == 1, IDS == 2])


@pytest.mark.parametrize(
    "masks",
    [[IDS % 2], [np.uint8(IDS > 0) * 255], [IDS * 100], [IDS, IDS % 2 * 15], [PALETTE[IDS]]],
    ids=["0 and 1", "0 and 255", "greys", "classes", "colours"],
)
def test_other_masks_give_no_count(tmp_path, masks):
    assert {item.labels for item in listed(tmp_path, masks)} == {("mask",)}


def test_ids_in_masks_may_be_classes_so_give_no_count(tmp_path, caplog):
    items = listed(tmp_path, [IDS, IDS % 2])
    assert {item.labels for item in items} == {("mask",)}
    np.testing.assert_array_equal(items[0].read_mask((40, 30)), IDS > 0)
    assert "rename masks/ to objects/" in caplog.text


def test_a_mask_with_no_photo_is_named(tmp_path, caplog):
    listed(tmp_path, [IDS % 2] * 2)
    write_photo(tmp_path / "masks" / "0_overlay.jpg")
    (tmp_path / "images" / "1.jpg").unlink()
    assert (len(list_folder(tmp_path)), "match no photo: 1.png\n" in caplog.text) == (1, True)


def test_a_table_overrules_the_ids(tmp_path):
    listed(tmp_path, [IDS, IDS], "objects")
    (tmp_path / "labels.csv").write_text("image,count\n0.jpg,2\n1.jpg,3\n")
    agreed, other = list_folder(tmp_path)
    assert (len(agreed.objects), other.count, other.objects) == (2, 3, None)
