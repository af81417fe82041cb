"""The one trainer. `recipe` needs no TensorFlow, so flags are checked before it loads."""
