"""Makes count scores fair to rare counts: a temperature and five biases from held-out data."""

import keras
import numpy as np
from scipy import optimize, special

from sos_tf.data.sampling import count_weights

_PRIOR = 1.0  # Pulls towards no change, about as hard as a few photos would.


def fit(logits: np.ndarray, allowed: np.ndarray) -> tuple[float, np.ndarray]:
    """The scale and biases under which the labels are likeliest, with all counts weighted alike.

    Photos known only to hold "at least one" weigh as one more count. They keep real subjects from
    being called empty.
    """
    kinds = np.where(allowed.sum(axis=1) == 1, allowed.argmax(axis=1), allowed.shape[1])
    weights = count_weights(kinds, balance=1)
    weights *= len(weights) / weights.sum()

    def cost(parameters: np.ndarray) -> float:
        scores = special.softmax(np.exp(parameters[0]) * logits + parameters[1:], axis=1)
        likelihoods = np.log((scores * allowed).sum(axis=1) + 1e-9)
        return float(_PRIOR * parameters @ parameters - weights @ likelihoods)

    best = optimize.minimize(cost, np.zeros(1 + allowed.shape[1])).x
    return float(np.exp(best[0])), best[1:]


def apply(network: keras.Model, scale: float, biases: np.ndarray) -> None:
    """Folds a calibration into the count layer."""
    layer = network.get_layer("heads").get_layer("count_logits")
    kernel, bias = layer.get_weights()
    layer.set_weights([kernel * scale, bias * scale + biases])
