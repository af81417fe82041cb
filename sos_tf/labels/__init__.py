"""The formats of labels: COCO, YOLO, VOC, masks and tables. None needs TensorFlow."""
