"""Gaussian mixtures: kernel, covariance structures, starts, search and estimator."""
