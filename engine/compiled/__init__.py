"""What the compiled kernels of all families share."""
