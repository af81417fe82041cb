"""The Apache Beam pipeline, which `sos-tf bulk` runs and other pipelines can import."""
