import json
import shutil

import pytest

from sos_tf.core.locations import model_path


def test_a_named_set_gives_a_table_json_and_plots(cli, tiny_export, tmp_path):
    model = tiny_export("glance", "tflite")
    status, out, _ = cli(
        "evaluate", f"--model={model}", "--dataset=shapes", f"--output_dir={tmp_path}"
    )
    results = json.loads((tmp_path / "metrics.json").read_text())
    assert (status, results["split"], results["counts"]["photos"]) == (0, "test", 50)
    assert f"{results['maps']['max_f']:.4f}" in out
    assert "predicted count" in out
    assert results["model"] == str(model)
    assert out.startswith(f"{model} on shapes")
    plots = {path.stem for path in tmp_path.glob("*.png")}
    assert plots == {"confusion", "map_pr", "map_roc", "box_pr"}


def test_saved_maps_score_as_their_model_does(cli, shapes, tmp_path):
    cli("predict", shapes / "images", "--save=map", f"--output_dir={tmp_path}")
    saved, live = (
        json.loads(cli("evaluate", f"--dataset={shapes}", "--format=json", *flags)[1])["maps"]
        for flags in ([f"--maps={tmp_path}"], [])
    )
    assert saved["max_f"] == pytest.approx(live["max_f"], abs=1e-3)
    assert saved["mae"] == pytest.approx(live["mae"], abs=1e-3)


def test_a_model_is_named_as_it_was_given(cli, shapes, tmp_path):
    tuned = shutil.copy(model_path("glance_mobile"), tmp_path / "tuned.tflite")
    flags = ["--split=all", f"--dataset={shapes}", "--format=json"]
    assert json.loads(cli("evaluate", f"--model={tuned}", *flags)[1])["model"] == str(tuned)


def test_a_missing_map_is_named(cli, shapes, tmp_path):
    maps = shutil.copytree(shapes / "masks", tmp_path / "maps")
    (maps / "test_3.png").unlink()
    status, out, error = cli("evaluate", f"--dataset={shapes}", f"--maps={maps}", "--format=json")
    assert (status, json.loads(out)["maps"]["mae"]) == (1, 0)
    assert "test_3.png: no map" in error


def test_a_folder_without_labels_is_told_what_it_needs(cli, shapes):
    status, _, error = cli("evaluate", f"--dataset={shapes / 'images'}")
    assert (status, "labels.csv" in error) == (1, True)


def test_contact_sheet(cli, tmp_path):
    from PIL import Image

    sheet = tmp_path / "sheet.png"
    assert cli("composites", "--masks=shapes", "--backgrounds=shapes", f"--output={sheet}")[0] == 0
    assert Image.open(sheet).size == (1536, 1024)
