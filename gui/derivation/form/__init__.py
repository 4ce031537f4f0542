"""The form in which a model is typed."""
