"""Finds copies of photos: neighbours propose pairs, sketches sift them and pixels decide."""
