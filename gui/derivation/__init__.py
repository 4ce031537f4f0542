"""The Derivation tab: a form for the model, and its EM algorithm as a typeset page."""
