"""The former home of `sos_tf.jobs.bulk`, kept for pipelines that import it from here."""
