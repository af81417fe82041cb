"""COCO files, as COCO itself, CVAT, Label Studio, Roboflow and `predict` write them."""

from sos_tf.labels.coco.reading import coco_files, read_coco
from sos_tf.labels.coco.writing import writer

__all__ = ["coco_files", "read_coco", "writer"]
