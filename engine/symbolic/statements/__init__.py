"""Models in the statement notation: one line for each variable, hidden or seen."""
