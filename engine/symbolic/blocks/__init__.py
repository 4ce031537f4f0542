"""The latent blocks that a typed model is made of: cells, components and statements."""
