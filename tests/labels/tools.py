"""Does to labels what an annotation tool does, with the tool's own library.

Each function runs in the environment that the Makefile makes under its name, in a folder that holds
photos/ and what `predict` wrote.
"""

import json
import os
import sys
from pathlib import Path

KEYPOINTS = """<KeyPointLabels name="points" toName="image">
<Label value="eye" model_index="0"/></KeyPointLabels></View>"""


def label_studio():
    """Imports labels.json, and exports it as it is and with regions added to every photo."""
    os.environ["LOCAL_FILES_DOCUMENT_ROOT"] = str(Path("photos").absolute())
    from label_studio_sdk.converter import Converter
    from label_studio_sdk.converter.imports.coco import convert_coco_to_ls

    convert_coco_to_ls("labels.json", "tasks.json")
    tasks = json.loads(Path("tasks.json").read_text())
    config = Path("tasks.label_config.xml").read_text()

    def export(name, config):
        Path("tasks.json").write_text(json.dumps([x | {"id": n} for n, x in enumerate(tasks, 1)]))
        Converter(config, ".").convert_to_coco("tasks.json", f"{name}_coco", is_dir=False)
        Converter(config, ".").convert_to_yolo("tasks.json", f"{name}_yolo", is_dir=False)

    def add(kind, control, label, **value):
        for task in tasks:
            region = {"id": kind, "type": kind, "from_name": control, "to_name": "image"}
            sizes = {"original_width": 100, "original_height": 100}
            region |= sizes | {"value": value | {kind: [label]}}
            task["annotations"][0]["result"].append(region)

    export("same", config)
    add("polygonlabels", "labelpolygons", "object", points=[[35, 35], [65, 35], [65, 65], [35, 65]])
    export("added", config)
    add("keypointlabels", "points", "eye", x=50, y=50, width=1)
    export("keypoint", config.replace("</View>", KEYPOINTS))


def datumaro():
    """Imports labels.json and boxes/, and exports each in the formats that CVAT offers."""
    import datumaro as dm

    Path("project/annotations").mkdir(parents=True)
    Path("project/images").mkdir()
    Path("project/images/default").symlink_to(Path("photos").absolute())
    Path("project/annotations/instances_default.json").write_bytes(Path("labels.json").read_bytes())
    coco = dm.Dataset.import_from("project", "coco_instances")
    for shape in (shape for item in coco for shape in item.annotations):
        shape.attributes["occluded"] = False  # CVAT gives this to every shape.
    coco.export("coco", "coco_instances", save_media=True)
    coco.export("painted", "coco_instances", save_media=True, segmentation_mode="mask")
    boxes = dm.Dataset.import_from("boxes", "yolo")
    boxes.export("ultralytics", "yolo_ultralytics", save_media=True)
    boxes.export("darknet", "yolo", save_media=True)
    label = {"object": ((1, 1, 1), [], [])}
    boxes.export("voc", "voc_detection", save_media=True, label_map=label)

    shapes = [
        dm.Bbox(20, 40, 60, 20, label=0, id=1, attributes={"rotation": 90.0}),
        dm.Bbox(-400, 100, 450, 50, label=0, id=2, attributes={"rotation": 0.0}),
    ]
    edited = [item.wrap(annotations=shapes) for item in coco]
    dm.Dataset.from_iterable(edited, categories=["object"]).export(
        "edited", "coco_instances", save_media=True
    )


if __name__ == "__main__":
    globals()[sys.argv[1]]()
