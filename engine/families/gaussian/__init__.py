"""The Gaussian family, with the 14 covariance structures."""
