"""`Prediction.cutout` in TensorFlow ops. Tests hold the two to the same answers."""
