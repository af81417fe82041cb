"""What a checkpoint calls each variable, now and in the formats that only numbered them."""

import keras

from sos_tf.models.weights import named_weights

State = dict[str, keras.Variable]
NAMED_SINCE = 3  # The run folder's format version.

_FIRST_OUTPUTS = (
    *("count_logits", "count_shift", "scores", "map_scores", "side_map", "saliency"),
    *("cell_boxes", "cell_logits", "proposals", "embedding"),
)
_SECOND_OUTPUTS = (
    *("cell_kernels", "pixel_features", "object_logits"),
    *("half_count_logits", "half_cell_boxes", "half_cell_logits"),
)
# Of the heads that propose boxes. The others have not changed.
_OUTPUTS = {1: _FIRST_OUTPUTS, 2: _FIRST_OUTPUTS + _SECOND_OUTPUTS}
_OPTIMIZER = ("loss_scale/", "optimizer/")


def named_state(network: keras.Model, optimizer: keras.Optimizer) -> State:
    """Everything that training changes: heads/cells/kernel, heads/cells/kernel/momentum..."""
    names = {id(weight): name for name, weight in named_weights(network).items()}
    state = {names[id(weight)]: weight for weight in network.trainable_variables}
    inner = getattr(optimizer, "inner_optimizer", optimizer)
    for variable in optimizer.variables[: -len(inner.variables)]:
        state[f"loss_scale/{variable.name}"] = variable
    for variable in inner.variables:
        owner, name = inner.slots.get(id(variable), (None, variable.name))
        state[f"{names.get(owner, 'optimizer')}/{name}"] = variable
    return state


def numbered_names(network: keras.Model, state: State, version: int) -> list[str]:
    """The names of an older checkpoint's arrays, in their order.

    Keras orders layers by their distance from the outputs, so the order is that of the part of
    today's graph which leads to the outputs of that time.
    """
    heads = network.get_layer("heads")
    if "proposals" in heads.output:
        outputs = {name: x for name, x in heads.output.items() if name in _OUTPUTS[version]}
        heads = keras.Model(heads.input, outputs)
    names = {id(variable): name for name, variable in state.items()}
    parts = (network.get_layer("backbone"), heads)
    weights = [names[id(weight)] for part in parts for weight in part.trainable_variables]
    slots = [name for owner in weights for name in state if name.startswith(f"{owner}/")]
    return [*weights, *(name for name in state if name.startswith(_OPTIMIZER)), *slots]
