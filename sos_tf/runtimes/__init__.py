"""Runs a network in LiteRT, TensorFlow, ONNX Runtime or TF Serving."""
