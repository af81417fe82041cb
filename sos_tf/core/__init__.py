"""Plain data, geometry, errors and the few helpers that every other package shares."""
