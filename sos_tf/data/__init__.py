"""Data sets and input pipelines. Listing a folder or a file of labels needs no TensorFlow."""
