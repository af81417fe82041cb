"""Training examples for the matting networks, made with NumPy and Pillow."""
