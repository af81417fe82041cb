"""`Prediction.cutout` in TensorFlow ops. Most files are twins of those in `sos_tf.inference`.

Tests hold the two to the same answers.
"""
