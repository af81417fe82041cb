"""Prediction. Nothing here loads TensorFlow unless the model needs it."""
