"""YOLO folders, as Ultralytics, Darknet, CVAT, Label Studio and Roboflow lay them out."""

from sos_tf.labels.yolo.reading import (
    CONFIG_SUFFIXES,
    is_yolo_folder,
    read_yolo,
    read_yolo_folder,
    yolo_config,
)

__all__ = ["CONFIG_SUFFIXES", "is_yolo_folder", "read_yolo", "read_yolo_folder", "yolo_config"]
