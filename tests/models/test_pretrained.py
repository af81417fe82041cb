import re

import pytest

from sos_tf.core.errors import DataError
from sos_tf.models.backbones import dinov2, googlenet, mobilenet_v3, vgg16


@pytest.fixture
def offline(monkeypatch):
    """Makes every download fail, and gives the options that each was asked for with."""
    requests = []

    def download(*_, **options):
        requests.append(options)
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr("keras.utils.get_file", download)
    return requests


@pytest.mark.parametrize("backbone", [dinov2, mobilenet_v3, vgg16])
def test_hub_downloads_name_a_commit(backbone, offline):
    with pytest.raises(DataError, match=f"hf download {backbone.REPOSITORY} "):
        backbone.pretrained(None)
    assert re.fullmatch("[0-9a-f]{40}", offline[0]["revision"])


def test_googlenet_is_pinned_by_its_checksum(offline):
    with pytest.raises(DataError, match="onnxmodelzoo"):
        googlenet.pretrained(None)
    assert re.fullmatch("[0-9a-f]{64}", offline[0]["file_hash"])


def test_an_offline_export_advises_no_flag_that_it_lacks(cli, offline, tmp_path):
    status, _, error = cli("export", f"--output_dir={tmp_path}")
    assert (status, dinov2.REVISION in error, "--weights" in error) == (1, True, False)
