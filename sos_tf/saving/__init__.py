"""Naming and saving results, under one rule for what may be replaced."""
