"""Naming and saving what commands make, under one rule: only our own earlier result for the same
input is replaced unasked."""
