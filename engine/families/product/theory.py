"""The steps that every product of parts has, around those of its parts."""

from collections.abc import Sequence

from engine.families.product.part import Part
from engine.families.theory import Stage, Theory

MODEL = Stage(
    "model",
    "The model",
    "Each row comes from one of K components, and which one is hidden.",
    (("Density of a row", r"p(x_i) = \sum_{k=1}^{K} \pi_k\, f_k(x_i)"),),
    ("A missing cell is left out of its row's density.",),
)
E_STEP = Stage(
    "e-step",
    "E-step",
    "Bayes' rule shares each row out among the components. A row of weight w counts w times.",
    (
        ("Responsibility", r"r_{ik} = \frac{\pi_k f_k(x_i)}{\sum_l \pi_l f_l(x_i)}"),
        ("Expected count", r"n_k = \sum_i w_i\, r_{ik}"),
    ),
    ("A background, if there is one, is one more component, whose density is constant.",),
)
WEIGHTS = Stage(
    "weights",
    "M-step: weights",
    "Each weight becomes its component's share of the rows.",
    (("Weight", r"\pi_k = \frac{n_k}{\sum_l n_l}"),),
)


def theory(title: str, parts: Sequence[Part], variant: str, citation: str) -> Theory:
    densities, *_ = zip(*(part.stages(variant) for part in parts), strict=False)
    steps = [stage for part in parts for stage in part.stages(variant)[1:]]
    remarks = MODEL.remarks
    if len(parts) > 1:
        remarks += ("A component's density is the product of those for each type of column.",)
    model = Stage(MODEL.key, MODEL.title, MODEL.sentence, MODEL.formulas, remarks)
    stages = (model, *densities, E_STEP, WEIGHTS, *steps)
    return Theory(f"EM for a mixture: {title} ({variant})", stages, citation, parts[0].identities)
