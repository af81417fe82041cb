"""A network's weights by name, such as heads/cells/kernel. The layers' order plays no part."""

import io
from collections.abc import Iterator
from pathlib import Path

import h5py
import keras
import numpy as np

from sos_tf.core.errors import DataError
from sos_tf.models.pretrained import LayerWeights
from sos_tf.models.transformer import Positions, resized_positions


def weighted_layers(model: keras.Model, prefix: str = "") -> Iterator[tuple[str, keras.Layer]]:
    """Each layer that has weights, with its path through the nested models."""
    for layer in model.layers:
        if isinstance(layer, keras.Model):
            yield from weighted_layers(layer, f"{prefix}{layer.name}/")
        elif layer.weights:
            yield prefix + layer.name, layer


def named_weights(model: keras.Model) -> dict[str, keras.Variable]:
    """Each weight under its layer's path and its own name there."""
    return {
        f"{path}/{weight.path.rpartition(f'{layer.name}/')[2]}": weight
        for path, layer in weighted_layers(model)
        for weight in layer.weights
    }


def assign(model: keras.Model, weights: LayerWeights) -> None:
    """Sets the weights of every layer that has any."""
    for path, layer in weighted_layers(model):
        layer.set_weights(weights[path])


def save_weights(model: keras.Model, file: Path, dtype: str = "float32") -> None:
    """Writes the .weights.h5 file that Keras would, but for the weights' type."""
    model.save_weights(file)
    with h5py.File(io.BytesIO(file.read_bytes())) as full, h5py.File(file, "w") as narrow:

        def copy(name: str, item: h5py.Group | h5py.Dataset) -> None:
            if isinstance(item, h5py.Group):
                narrow.create_group(name).attrs.update(item.attrs)
            else:
                narrow[name] = item[()].astype(dtype)

        full.visititems(copy)


def load_weights(model: keras.Model, file: Path) -> list[str]:
    """Loads a .weights.h5 file. Returns the paths of the layers that it lacks.

    Keras records each layer's name there, but its own loader goes by their order.
    """
    layers = dict(weighted_layers(model))
    with h5py.File(file) as stored:
        for path, weights in _stored_layers(stored):
            if path not in layers:
                raise DataError(f"{file} holds a layer {path}, which {model.name} lacks.")
            layers.pop(path).set_weights(weights)
    return list(layers)


def stored_names(file: Path) -> set[str]:
    """The names of the layers and the nested models in a .weights.h5 file."""
    with h5py.File(file) as stored:
        return {name for path, _ in _stored_layers(stored) for name in path.split("/")}


def _stored_layers(model: h5py.Group, prefix: str = "") -> Iterator[tuple[str, list[np.ndarray]]]:
    for layer in model["layers"].values():
        own = layer["vars"]
        path = prefix + own.attrs["name"]
        if "layers" in layer:
            yield from _stored_layers(layer, f"{path}/")
        elif len(own):
            yield path, [own[str(number)][()] for number in range(len(own))]


def transfer(source: keras.Model, network: keras.Model) -> tuple[list[str], list[str]]:
    """Copies the layers that match by name and shape. Returns their paths, and the others'.

    A nested copy of the heads that `source` lacks starts from the heads themselves.
    """
    known, loaded, missing = dict(weighted_layers(source)), [], []
    for path, layer in weighted_layers(network):
        twin = known.get(path) or known.get(f"{path.partition('/')[0]}/{layer.name}")
        weights = twin.get_weights() if twin else []
        if isinstance(twin, Positions) and isinstance(layer, Positions):
            weights = [resized_positions(weights[0], layer.table.shape[1])]
        if [w.shape for w in weights] == [tuple(w.shape) for w in layer.weights]:
            layer.set_weights(weights)
            loaded.append(path)
        else:
            missing.append(path)
    return loaded, missing
