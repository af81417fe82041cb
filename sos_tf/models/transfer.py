"""Starts a network from another's weights, layer by layer."""

from collections.abc import Iterator

import keras

from sos_tf.models.transformer import Positions, resized_positions


def _weighted(model: keras.Model, prefix: str = "") -> Iterator[tuple[str, keras.layers.Layer]]:
    for layer in model.layers:
        if isinstance(layer, keras.Model):
            yield from _weighted(layer, f"{prefix}{layer.name}/")
        elif layer.weights:
            yield prefix + layer.name, layer


def transfer(source: keras.Model, network: keras.Model) -> tuple[list[str], list[str]]:
    """Copies the layers that match by name and shape. Returns their paths, and the others'.

    A nested copy of the heads that `source` lacks starts from the heads themselves.
    """
    known, loaded, missing = dict(_weighted(source)), [], []
    for path, layer in _weighted(network):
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
