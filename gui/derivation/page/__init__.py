"""A derivation as a typeset page, for the window and for pictures."""
