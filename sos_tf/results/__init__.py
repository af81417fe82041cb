"""Composing, naming and saving results, under one rule: only our own earlier result for the same
input is replaced unasked."""
