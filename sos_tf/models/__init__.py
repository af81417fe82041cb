"""Keras models. Layers use `keras.ops` only, so they run on any Keras backend."""
