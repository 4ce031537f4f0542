"""Version 1 had only numeric columns, and no roles beyond weight and label."""

SELECTION: dict[str, object] = {
    "compared": [], "identifiers": [], "sample": None, "types": {}, "arcsinh": {},
}  # fmt: skip
OBSERVATIONS: dict[str, object] = {
    "variables": [], "bounds": None, "survey_weights": False, "compared": None, "samples": None,
    "sample_names": [],
}  # fmt: skip

FROM_1 = {
    "data.Selection": lambda old: SELECTION | old,
    "data.Observations": lambda old: OBSERVATIONS | old,
}
