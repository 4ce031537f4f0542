"""The steps of a derivation: what each says, shows and claims."""
