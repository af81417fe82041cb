from PIL import Image

from sos_tf.training.recipe import Recipe
from sos_tf.training.sources import Sources
from tests.support import CAT, COFFEE, HENS


def test_boxes_go_to_the_same_photo_and_not_to_its_namesake(tmp_path):
    for folder in ("voc/JPEGImages", "voc/Annotations", "own/train/1", "own/val/1"):
        (tmp_path / folder).mkdir(parents=True)
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>90</xmax><ymax>90</ymax></bndbox>"
    for name, photo in (("000005", CAT), ("000007", HENS)):
        (tmp_path / f"voc/JPEGImages/{name}.jpg").write_bytes(photo.read_bytes())
        text = f"<annotation><object><name>pet</name>{box}</object></annotation>"
        (tmp_path / f"voc/Annotations/{name}.xml").write_text(text)
    for name in ("train/1/000005.jpg", "val/1/other.jpg"):
        (tmp_path / "own" / name).write_bytes(COFFEE.read_bytes())
    Image.open(HENS).resize((250, 250)).save(tmp_path / "own/train/1/VOC_000007.jpg", quality=60)
    sources = Sources(Recipe(dataset=str(tmp_path / "own"), boxes=str(tmp_path / "voc")))
    found = {sample.record.name: len(sample.objects) for sample in sources.samples("dataset")}
    assert found == {"train/1/000005.jpg": 0, "train/1/VOC_000007.jpg": 1}
