"""Metrics and reports, in NumPy."""
