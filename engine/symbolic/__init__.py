"""From a model file to derivation steps, proofs and generated code."""
