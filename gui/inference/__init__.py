"""How sure is it? The Clustering tab's page of intervals, tests and comparisons."""
