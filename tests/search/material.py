"""Photos, a text model and helpers for the search tests."""

import contextlib
import io
import json
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import safetensors.numpy
import sentencepiece
from PIL import Image

from sos_tf.search.library import default_file
from tests.support import CAT

WIDTH, PATCH, GRID, LENGTH, PIECES = 32, 8, 4, 16, 40


def pattern(kind, period=16):
    y, x = np.mgrid[:96, :96] // period
    return Image.fromarray(({"stripes": x, "checks": x + y}[kind] % 2 * 255).astype(np.uint8))


def released_photos(folder):
    """The folder of tests/released/index.sqlite and index_v2.sqlite.

    Commits 0465f70 and dbe3353 wrote them with

    sos-tf index FOLDER --index=index.sqlite
    sos-tf tag barcode FOLDER/drawn/stripes.bmp FOLDER --index=index.sqlite
    """
    (folder / "drawn").mkdir(parents=True)
    for name in ("cat.jpg", "same cat.jpg"):
        shutil.copy(CAT, folder / name)
    for kind in ("stripes", "checks"):
        pattern(kind).save(folder / "drawn" / f"{kind}.bmp")
    return folder


def found(cli, *arguments):
    status, out, error = cli("search", *arguments, "--format=jsonl")
    assert status == 0, error
    return {Path(row["path"]).name: row["score"] for row in map(json.loads, out.splitlines())}


def best(cli, *arguments):
    return next(iter(found(cli, *arguments)))


def sql(folder, statement):
    with contextlib.closing(sqlite3.connect(default_file(folder))) as db, db:
        return db.execute(statement).fetchall()


def tiny_siglip(folder, seed=0):
    """A folder in the publisher's layout with random weights, for which all is a match."""
    shapes = {
        "vision_model.embeddings.position_embedding.weight": (GRID * GRID, WIDTH),
        "vision_model.head.probe": (1, 1, WIDTH),
        "vision_model.head.attention.in_proj_weight": (3 * WIDTH, WIDTH),
        "vision_model.head.attention.in_proj_bias": (3 * WIDTH,),
        "text_model.embeddings.token_embedding.weight": (PIECES, WIDTH),
        "text_model.embeddings.position_embedding.weight": (LENGTH, WIDTH),
    }
    block = [*(f"self_attn.{p}_proj" for p in ("q", "k", "v", "out")), "mlp.fc1", "mlp.fc2"]
    layers = [
        f"{tower}_model.encoder.layers.0.{name}"
        for tower in ("vision", "text")
        for name in [*block, "layer_norm1", "layer_norm2"]
    ]
    head = ("attention.out_proj", "layernorm", "mlp.fc1", "mlp.fc2")
    layers += [f"vision_model.head.{name}" for name in head]
    layers += ["vision_model.post_layernorm", "text_model.final_layer_norm", "text_model.head"]
    for name in [*layers, "vision_model.embeddings.patch_embedding"]:
        inputs = () if "norm" in name else (3, PATCH, PATCH) if "patch" in name else (WIDTH,)
        shapes |= {f"{name}.weight": (WIDTH, *inputs), f"{name}.bias": (WIDTH,)}
    random = np.random.default_rng(seed)
    tensors = {name: random.normal(0, 0.3, size).astype("f4") for name, size in shapes.items()}
    tensors |= {"logit_scale": np.ones(1, "f4"), "logit_bias": np.full(1, -4, "f4")}
    folder.mkdir(parents=True, exist_ok=True)
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 2}
    (folder / "config.json").write_text(json.dumps({"vision_config": sizes, "text_config": sizes}))
    pieces, text = io.BytesIO(), iter(["the quick brown fox jumps over a lazy dog"])
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=text, model_writer=pieces, model_type="char", minloglevel=2
    )
    (folder / "spiece.model").write_bytes(pieces.getvalue())
    return folder
