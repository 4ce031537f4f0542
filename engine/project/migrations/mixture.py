"""Version 1 held only Gaussian mixtures."""

_GAUSSIAN = {
    "family": "gaussian",
    "arrays": {},
    "shared": {},
    "variables": (),
    "noise": 0.0,
    "groups": (),
}

FROM_1 = {
    "mixture.Mixture": lambda old: old | _GAUSSIAN,
    "mixture.Settings": lambda old: old | {"family": "gaussian", "grow": False},
    "mixture.Fit": lambda old: old | {"passed_over": ""},
    "mixture.Search": lambda old: (
        old | {"reason": "", "verdict": "clear", "caution": "", "rival": None}
    ),
}
