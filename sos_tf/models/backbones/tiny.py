"""Four small convolutions with no pretrained weights, to try a pipeline in seconds."""

from keras import layers

from sos_tf.models.layers import Tensor, Tensors, halved, imagenet_normalize


def build(image: Tensor) -> Tensors:
    """Features at 1/8 resolution."""
    x = imagenet_normalize(image)
    for number, (filters, stride) in enumerate([(8, 2), (16, 2), (32, 2), (32, 1)], 1):
        x = layers.Conv2D(
            filters,
            3,
            stride,
            "same",
            activation="relu",
            kernel_initializer="he_normal",
            name=f"conv{number}",
        )(x)
    return {"features": x, "pooled": layers.GlobalAveragePooling2D()(x)}


def build_two_sizes(image: Tensor) -> Tensors:
    """The same at half the size, and fewer features at 1/8 of the whole."""
    fine = layers.Conv2D(16, 8, 8, activation="relu", name="fine")(imagenet_normalize(image))
    return build(halved(image)) | {"fine_features": fine}
