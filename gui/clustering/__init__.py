"""The Clustering tab."""
