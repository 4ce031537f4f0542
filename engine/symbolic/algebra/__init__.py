"""The SymPy side: from a model as typed to its E-step, M-step and generated code."""
