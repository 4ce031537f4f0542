"""The window: four views on one problem."""
