"""Number-object search (Zhang et al., section 6.2). Nothing here needs TensorFlow."""
