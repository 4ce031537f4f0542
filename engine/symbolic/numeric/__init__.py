"""A derived model as numbers: NumPy only, so that it runs on any thread without SymPy."""
