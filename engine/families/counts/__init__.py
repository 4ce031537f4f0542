"""Counts: Poisson or negative binomial, with or without extra zeros."""
