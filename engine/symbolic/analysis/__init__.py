"""Where EM goes and how fast, found numerically: no SymPy here."""
