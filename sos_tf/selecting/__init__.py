"""Decides what in a photo is meant."""
