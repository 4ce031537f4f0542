"""The compiled functions of the part for numbers. They build on the Gaussian kernel."""
