"""Exports: SavedModel for TF Serving and other apps, TFLite for devices."""
