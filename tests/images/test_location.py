"""No place where a file can hold a location reaches a result."""

from pathlib import Path

import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD

from sos_tf.data.catalog import prepare
from sos_tf.data.records import list_records
from sos_tf.images import Photo, encode
from tests.support import CAT

PLACE = b"+51.5007-000.1246/"
PICTURE = Image.open(CAT).convert("RGB").resize((96, 64))
XMP = b"<x:xmpmeta exif:GPSLatitude='" + PLACE + b"'/>"
CLIP = b"\0\0\0\x18ftypmp42\xa9xyz" + PLACE + b"\xff\x13\xff\xd9"


def located(format, **options):
    exif = Image.Exif()
    exif[IFD.GPSInfo] = {GPS.GPSAreaInformation: PLACE}
    return encode(PICTURE, format, exif=exif.tobytes(), xmp=XMP, comment=PLACE, **options)


def segment(marker, data):
    return bytes([0xFF, marker]) + (len(data) + 2).to_bytes(2) + data


def hiding_places(plain):
    last_scan, second = plain.rindex(b"\xff\xda"), located("JPEG")
    thumbnail = plain[6:18] + b"\6\1" + PLACE
    return {
        "second picture": plain[:20] + segment(0xE2, b"MPF\0" + PLACE) + plain[20:] + second,
        "motion clip": plain + CLIP,
        "trailer": plain + PLACE + b"SEFT",
        "before the last scan": plain[:last_scan] + segment(0xE1, XMP) + plain[last_scan:],
        "after the last scan": plain[:-2] + segment(0xFE, b"\xff\xd9" + PLACE) + plain[-2:],
        "JFIF thumbnail": plain[:2] + segment(0xE0, thumbnail) + plain[20:],
        "second picture, no end marker": plain[:-2] + second,
        "motion clip, no end marker": plain[:-2] + CLIP,
        "trailer, no end marker": plain[:-2] + PLACE,
    }


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"restart_marker_rows": 1}], ids=str
)
def test_a_jpegs_copy_is_its_first_picture_alone(options):
    plain = encode(PICTURE, "JPEG", **options)
    copies = {name: Photo(x).plain_jpeg for name, x in hiding_places(plain).items()}
    assert [name for name, copy in copies.items() if copy != plain] == []


def test_no_result_holds_the_location(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    photos = {f"{x}.{x}": located(x) for x in ("jpeg", "png", "webp", "avif")}
    photos["phone.jpg"] = hiding_places(encode(PICTURE, "JPEG"))["second picture"] + CLIP
    Path("photos/1").mkdir(parents=True)
    for name, content in photos.items():
        assert PLACE in content
        Path("photos/1", name).write_bytes(content)
    for command in (
        "predict photos --save=yolo,overlay,cutout,crops --output_dir=out --model=glance_mobile",
        "crop photos --aspect=1:1,3:2 --output_dir=out --model=glance_mobile",
    ):
        assert cli(*command.split())[0] == 0
    results = [path for path in Path("out").rglob("*") if path.is_file()]
    assert len(results) > 5 * len(photos)
    assert [path for path in results if PLACE in path.read_bytes()] == []
    assert [PLACE in x.read() for x in list_records(prepare("photos"))] == [False] * len(photos)
