"""Latent classes: within a class, the columns are independent categories."""
