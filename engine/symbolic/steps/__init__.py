"""The steps of a derivation, each with its formulas, claims and findings."""
