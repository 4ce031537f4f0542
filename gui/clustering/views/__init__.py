"""Plots of a table and its mixture. They know nothing of the tab."""
