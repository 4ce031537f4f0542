"""Tables in and out, and synthetic data."""
