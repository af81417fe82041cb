"""Selections that stay steady through a clip."""
