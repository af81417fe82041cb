"""`PredictFiles` under the name that 0.1 gave it."""

from sos_tf.jobs.bulk import PredictFiles

__all__ = ["PredictFiles"]
