"""TFDS builders of the public data sets, installed as `sos_datasets`.

Importing the package registers them, so that `tfds.load("ecssd")` works.
"""

import importlib

NAMES = (
    "sos",
    "mso",
    "msra10k",
    "msra_b",
    "ecssd",
    "dut_omron",
    "duts",
    "pascal_s",
    "hku_is",
    "sed2",
    "voc2007",
    "coco2017",
    "sun_scenes",
    "assorted",
)

for _name in NAMES:
    importlib.import_module(f"{__name__}.{_name}.{_name}_dataset_builder")
