import os
import shutil

import pytest

from sos_tf.data import catalog, shard_index
from sos_tf.data.records import list_records
from tests.support import decoded, write_photo


@pytest.fixture
def folder(tmp_path):
    for count in range(3):
        write_photo(tmp_path / "set" / str(count) / "a.png", (10 + count, 10))
    return tmp_path / "set"


def widths(folder):
    records = list_records(catalog.prepare(str(folder)))
    return {record.count: decoded(record.image()).width for record in records}


def test_a_second_start_neither_lists_the_source_nor_scans_the_records(folder, monkeypatch):
    assert widths(folder) == {0: 10, 1: 11, 2: 12}
    monkeypatch.delattr(catalog, "list_dataset")
    monkeypatch.delattr(shard_index, "ArrayRecordDataSource")
    assert widths(folder) == {0: 10, 1: 11, 2: 12}


def test_added_and_removed_photos_are_noticed(folder):
    widths(folder)
    write_photo(folder / "3" / "a.png", (13, 10))
    shutil.rmtree(folder / "0")
    assert widths(folder) == {1: 11, 2: 12, 3: 13}


def test_data_that_may_only_be_read_has_its_index_in_the_cache(folder, tmp_path, monkeypatch):
    builder = catalog.prepare(str(folder))
    monkeypatch.setattr(shard_index.platformdirs, "user_cache_path", lambda name: tmp_path / name)
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    assert len(list_records(builder)) == 3
    assert not list(builder.data_path.glob("index*"))
    assert list(tmp_path.glob("sos-tf/index-v1/*.json"))
