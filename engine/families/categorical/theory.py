"""The density and M-step of latent classes."""

from engine.families.theory import Stage

STAGES = (
    Stage(
        "categories",
        "Categories",
        "Within a class the columns are independent, and each level has its own probability.",
        (
            ("Probability of a row in class k", r"f_k(x_i) = \prod_{j} \theta_{k j x_{ij}}"),
            ("In each column", r"\sum_{c} \theta_{kjc} = 1"),
        ),
    ),
    Stage(
        "probabilities",
        "M-step: item probabilities",
        "Each probability becomes its level's share of the class's answers in that column.",
        (
            ("Expected answers", r"n_{kjc} = \sum_{i:\, x_{ij} = c} w_i\, r_{ik}"),
            ("Probability", r"\theta_{kjc} = \frac{n_{kjc}}{\sum_{b} n_{kjb}}"),
        ),
        ("Rows with a gap in a column do not enter that column's sums.",),
    ),
)
