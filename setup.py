"""Packaging. `datasets/` and `configs/` are installed under names that clash with nobody's."""

from setuptools import find_packages, setup

DATASETS = ["sos_datasets", *(f"sos_datasets.{name}" for name in find_packages("datasets"))]

setup(
    packages=[*find_packages(include=["sos_tf", "sos_tf.*"]), *DATASETS, "sos_configs"],
    package_dir={"sos_datasets": "datasets", "sos_configs": "configs"},
    package_data={
        "": ["*.md", "*.bib", "*.txt", "*.flags", "*.html"],
        "sos_configs": ["experiments/*.flags"],
        "sos_tf.server": ["page/*"],
        "sos_tf": ["py.typed", "bundled/*", "bundled/*/*"],
    },
)
