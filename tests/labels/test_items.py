from pathlib import Path

import pytest

from sos_tf.labels.items import photo_key

NEVER = Path(__file__).parents[2] / "datasets/sos/never_train_on.txt"


@pytest.mark.parametrize(
    "name",
    [
        "COCO_COCO_train2014_{}.jpg",
        "train2014/COCO_train2014_{}.jpg",
        "train2017/{}.jpg",
        "{}_jpg.rf.8f3a.jpg",
        "COCO_train2014_{}_JPEG.rf.8f3a.jpg",
    ],
)
def test_the_exclusion_list_knows_a_coco_photo_under_each_of_its_names(name):
    lines = NEVER.read_text().split()
    number = next(line for line in lines if line.startswith("COCO"))[-12:]
    assert photo_key(name.format(number)) in set(map(photo_key, lines))


def test_other_names_stay_apart():
    names = ["000009.jpg", "000000000009.jpg", "val2014_9.jpg", "9.jpg", "sun_9.jpg"]
    assert len(set(map(photo_key, names))) == len(names)
