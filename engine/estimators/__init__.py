"""Mixtures as scikit-learn estimators. Import them from `engine`."""
