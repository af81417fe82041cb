"""TFDS builders of the public data sets, installed as `sos_datasets`."""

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
)
