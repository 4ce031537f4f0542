"""The search's own Numba code: standardising columns, and placing centres."""
