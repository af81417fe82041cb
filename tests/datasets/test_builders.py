"""Each builder reads generated data in its official archive's layout."""

import http.server
import json
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
from PIL import Image

from sos_tf.core.errors import DataError
from sos_tf.data.catalog import prepare
from sos_tf.labels.items import photo_key
from tests.support import ROOT, serving, write_photo

MASK = np.zeros((30, 40), bool)
MASK[5:20, 10:30] = True


def zipped(folder, name):
    archive = folder.with_name("downloads") / name
    shutil.make_archive(str(archive).removesuffix(".zip"), "zip", folder)
    return archive


def examples(name):
    builder = prepare(name)
    return {
        split: sorted(builder.as_data_source(split=split), key=lambda e: e["name"])
        for split in builder.info.splits
    }


def write_pair(root, images, masks, name="1", mask=None, mode="RGB"):
    write_photo(root / images / f"{name}.jpg", mode=mode)
    (root / masks).mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.uint8(MASK) * 255 if mask is None else mask).save(
        root / masks / f"{name}.png"
    )


def check_mask(example):
    assert example["image"].shape == (30, 40, 3)
    np.testing.assert_array_equal(example["mask"][..., 0], np.uint8(MASK) * 255)
    np.testing.assert_allclose(example["blobs"], [[5 / 30, 10 / 40, 20 / 30, 30 / 40]], atol=1e-6)


def write_mat73(root, rows):
    root.mkdir(parents=True, exist_ok=True)
    with h5py.File(root / "imgIdx.mat", "w", userblock_size=512) as file:
        for field in rows[0]:
            references = []
            for number, row in enumerate(rows):
                value = [[ord(c) for c in row[field]]] if field == "name" else row[field]
                stored = np.atleast_2d(value).T if np.size(value) else np.uint64([0, 0])
                references.append(file.create_dataset(f"#refs#/{field}{number}", data=stored).ref)
            file.create_dataset(
                f"imgIdx/{field}", data=np.array(references)[:, None], dtype=h5py.ref_dtype
            )
    for row in rows:
        write_photo(root / "img" / row["name"])


def counts(found):
    return {
        split: [(e["name"].decode(), e["count"]) for e in rows] for split, rows in found.items()
    }


def test_sos_extended(tmp_path):
    rows = [("a.jpg", 0, 0), ("b.jpg", 4, 0), ("c.jpg", 2, 1)]
    for name, *_ in rows:
        write_photo(tmp_path / "x" / "img" / name)
    structs = np.array([rows], dtype=[("name", "O"), ("label", "O"), ("istest", "O")])
    scipy.io.savemat(tmp_path / "x" / "imgIdx.mat", {"imgIdx": structs})
    found = examples(f"sos:{zipped(tmp_path / 'x', 'ESOS.zip')}")
    assert counts(found) == {"train": [("a.jpg", 0), ("b.jpg", 4)], "test": [("c.jpg", 2)]}


def test_sos_2015_and_the_subset(tmp_path):
    train, test = (
        (ROOT / "datasets" / "sos" / f"subset_{split}.txt").read_text().split()[-1]
        for split in ("train", "test")
    )
    rows = [(train, 1, 0), (test, 3, 0), ("other.jpg", 2, 1)]
    write_mat73(tmp_path / "x" / "SOS", [{"name": n, "label": c, "istest": t} for n, c, t in rows])
    archive = zipped(tmp_path / "x", "SOS.zip")
    assert counts(examples(f"sos/v2015:{archive}"))["test"] == [("other.jpg", 2)]
    assert counts(examples(f"sos/subset:{archive}")) == {"train": [(train, 1)], "test": [(test, 3)]}


def test_mso(tmp_path):
    boxes = [[1, 4, 20, 15], [21, 1, 40, 30]]
    rows = [("a.jpg", 0, []), ("b.jpg", 1, boxes[:1]), ("c.jpg", 2, boxes)]
    write_mat73(tmp_path / "x", [{"name": n, "label": c, "anno": a} for n, c, a in rows])
    found = examples(f"mso:{zipped(tmp_path / 'x', 'MSO.zip')}")["test"]
    assert [(e["count"], len(e["boxes"])) for e in found] == [(0, 0), (1, 1), (2, 2)]
    np.testing.assert_allclose(found[2]["boxes"], [[0.1, 0, 0.5, 0.5], [0, 0.5, 1, 1]], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "archive", "images", "masks"),
    [
        ("msra_b", "MSRA-B.zip", "MSRA-B", "MSRA-B"),
        ("pascal_s", "salObj.zip", "datasets/imgs/pascal", "datasets/masks/pascal"),
        ("hku_is", None, "HKU-IS/imgs", "HKU-IS/gt"),
    ],
)
def test_sets_in_one_archive(name, archive, images, masks, tmp_path):
    write_pair(tmp_path / "x", images, masks, mask=np.where(MASK, 128, 127).astype(np.uint8))
    source = zipped(tmp_path / "x", archive) if archive else tmp_path / "x"
    (example,) = examples(f"{name}:{source}")["test"]
    check_mask(example)


def two_archives(root, images, masks, names):
    write_photo(root / "a" / images / "1.jpg", mode="L")
    write_pair(root / "b", f"__MACOSX/{images}", masks)
    zipped(root / "a", names[0])
    return zipped(root / "b", names[1]).parent


def test_dut_omron(tmp_path):
    names = ["DUT-OMRON-image.zip", "DUT-OMRON-gt-pixelwise.zip.zip"]
    folder = two_archives(tmp_path, "DUT-OMRON-image", "pixelwiseGT-new-PNG", names)
    (example,) = examples(f"dut_omron:{folder}")["test"]
    check_mask(example)


def test_ecssd_through_the_tfds_command(tmp_path):
    import tensorflow_datasets as tfds

    names = ["images.zip", "ground_truth_mask.zip"]
    folder = two_archives(tmp_path, "images", "ground_truth_mask", names)
    flags = [f"--manual_dir={folder}", f"--data_dir={tmp_path / 'data'}"]
    command = [Path(sys.executable).with_name("tfds"), "build", "datasets/ecssd", *flags]
    subprocess.run(
        [*command, '--download_config={"try_download_gcs": false}'], cwd=ROOT, check=True
    )
    builder = tfds.builder_from_directory(tmp_path / "data" / "ecssd" / "1.0.0")
    check_mask(next(builder.as_dataset(split="test").as_numpy_iterator()))
    assert "shi2016hierarchical" in builder.info.citation


def test_importing_the_package_lets_tfds_load_its_sets(tmp_path):
    import tensorflow_datasets as tfds

    import sos_datasets

    assert all(tfds.builder_cls(name).name == name for name in sos_datasets.NAMES)
    names = ["images.zip", "ground_truth_mask.zip"]
    folder = two_archives(tmp_path, "images", "ground_truth_mask", names)
    config = tfds.download.DownloadConfig(manual_dir=folder, try_download_gcs=False)
    options = {"download_and_prepare_kwargs": {"download_config": config}}
    loaded = tfds.load("ecssd", split="test", data_dir=tmp_path / "data", **options)
    check_mask(next(loaded.as_numpy_iterator()))


def test_msra10k_holds_out_a_fifth(tmp_path):
    for number in range(5):
        write_pair(tmp_path / "x", "MSRA10K_Imgs_GT/Imgs", "MSRA10K_Imgs_GT/Imgs", str(number))
    found = examples(f"msra10k:{zipped(tmp_path / 'x', 'MSRA10K_Imgs_GT.zip')}")
    assert (len(found["train"]), len(found["validation"])) == (4, 1)
    check_mask(found["validation"][0])


def test_duts(tmp_path):
    for part in ("DUTS-TR", "DUTS-TE"):
        root = tmp_path / part / part
        write_pair(
            root, f"{part}-Image", f"{part}-Mask", mask=np.dstack([np.uint8(MASK) * 200] * 3)
        )
        write_photo(root / f"{part}-Mask" / "1.jpg")  # A stray twin.
        folder = zipped(tmp_path / part, f"{part}.zip").parent
    found = examples(f"duts:{folder}")
    check_mask(found["train"][0])
    check_mask(found["test"][0])


def test_sed2_takes_the_majority(tmp_path):
    write_photo(tmp_path / "x" / "pair" / "src_color" / "pair.png")
    for annotator in range(3):
        painting = np.full((30, 40, 3), 90, np.uint8)
        painting[5:20, 10:20], painting[5:20, 20:30] = (255, 0, 0), (0, 0, 255)
        painting[25, annotator] = (255, 0, 0)
        Image.fromarray(painting).save(write_photo(tmp_path / f"x/pair/human_seg/{annotator}.png"))
    (example,) = examples(f"sed2:{zipped(tmp_path / 'x', 'Weizmann_Seg_DB_2obj.zip')}")["test"]
    check_mask(example)


def listed(name):
    return (ROOT / "datasets" / name).read_text().split()


def test_voc2007_takes_trainval(tmp_path):
    root = tmp_path / "x" / "VOCdevkit" / "VOC2007"
    box = "<bndbox><xmin>11</xmin><ymin>4</ymin><xmax>30</xmax><ymax>15</ymax></bndbox>"
    for folder in ("Annotations", "ImageSets/Main"):
        (root / folder).mkdir(parents=True)
    for name in ("000001", "000005"):
        write_photo(root / "JPEGImages" / f"{name}.jpg")
        xml = f"<annotation><object><name>dog</name>{box}</object></annotation>"
        (root / "Annotations" / f"{name}.xml").write_text(xml)
    (root / "ImageSets" / "Main" / "trainval.txt").write_text("000005\n")
    archive = shutil.make_archive(str(tmp_path / "VOCtrainval_06-Nov-2007"), "tar", tmp_path / "x")
    (example,) = examples(f"voc2007:{archive}")["train"]
    assert (example["name"], list(example["categories"])) == (b"000005.jpg", [b"dog"])
    np.testing.assert_allclose(example["boxes"], [[0.1, 0.25, 0.5, 0.75]], atol=1e-6)


def test_coco2017_takes_the_listed_photos_of_its_three_archives(tmp_path, caplog):
    first, second = map(int, listed("coco2017/glance.txt")[:2])
    (tmp_path / "labels" / "annotations").mkdir(parents=True)
    shape = {"category_id": 18, "segmentation": [[10, 5, 30, 5, 30, 20, 10, 20]]}
    for split, numbers in {"train2017": [first, 0], "val2017": [second]}.items():
        images = [
            {"id": n, "file_name": f"{n:012}.jpg", "width": 40, "height": 30} for n in numbers
        ]
        for image in images:
            write_photo(tmp_path / split / split / image["file_name"])
        zipped(tmp_path / split, f"{split}.zip")
        coco = {
            "images": images,
            "annotations": [shape | {"image_id": number} for number in numbers],
            "categories": [{"id": 18, "name": "dog"}],
        }
        (tmp_path / f"labels/annotations/instances_{split}.json").write_text(json.dumps(coco))
    folder = zipped(tmp_path / "labels", "annotations_trainval2017.zip").parent
    found = examples(f"coco2017:{folder}")["train"]
    assert [int(each["name"][:12]) for each in found] == [first, second]
    check_mask(found[1])
    assert "left out photos that are not there" in caplog.text


def test_sun_scenes_takes_the_listed_photos(tmp_path):
    name = listed("sun_scenes/photos.txt")[0]
    for each in (name, "sun_other"):
        write_photo(tmp_path / "SUN397" / "d" / "desert" / "sand" / f"{each}.jpg")
    (example,) = examples(f"sun_scenes:{tmp_path}")["train"]
    assert example["name"].decode() == f"{name}.jpg"


def test_assorted_takes_whole_sets_and_the_listed_photos(tmp_path):
    flickr = f"{listed('assorted/photos.txt')[0]}.jpg"
    pacs = [f"{style}/dog/pic_001.jpg" for style in ("art_painting", "cartoon", "sketch")]
    for name in (*(f"kfold/{x}" for x in pacs), f"Flicker8k_Dataset/{flickr}", "imagen/other.jpg"):
        write_photo(tmp_path / name)
    found = examples(f"assorted:{tmp_path}")["train"]
    assert [each["name"].decode() for each in found] == [flickr, *pacs[:2]]


def test_no_list_names_a_test_photo():
    barred = {
        photo_key(name).lstrip("0") for name in listed("sos/never_train_on.txt") if "_" in name
    }
    for name in ("coco2017/glance.txt", "coco2017/outline.txt", "sun_scenes/photos.txt"):
        assert barred.isdisjoint(listed(name))


def test_what_is_missing_is_named(tmp_path):
    with pytest.raises(DataError, match=r"Download salObj\.zip"):
        prepare("pascal_s")
    with pytest.raises(DataError, match="There is no imgIdx"):
        prepare(f"mso:{tmp_path}")


def test_a_download_that_keeps_failing_is_given_up(monkeypatch):
    asked = []

    class Busy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(503)

    with serving(http.server.HTTPServer(("127.0.0.1", 0), Busy)) as address:
        archives = "sos_datasets.msra_b.msra_b_dataset_builder.Builder.archives"
        monkeypatch.setattr(archives, (("MSRA-B.zip", f"{address}/MSRA-B.zip"),))
        with pytest.raises(DataError, match="pass NAME:PATH"):
            prepare("msra_b")
    assert len(asked) == 4
