"""Training examples for the outline model: scenes, which are encoded once, and prompts on them."""
