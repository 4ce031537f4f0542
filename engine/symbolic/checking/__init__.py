"""“Check my formula”: a typed formula against the derived one, wherever EM can really be."""
