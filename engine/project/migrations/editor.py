"""Version 3 gives each observed category a sample, and the tab a second page."""

FROM_2 = {
    "derivation.Draft": lambda old: old | {"observed": [[*row, ""] for row in old["observed"]]},
    "derivation.DerivationState": lambda old: old | {"page": "derivation", "view": ""},
}
