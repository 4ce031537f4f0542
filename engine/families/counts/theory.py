"""The probabilities and M-steps for counts."""

from engine.families.theory import Stage

POISSON = ("Poisson", r"g_{kj}(x) = \frac{\mu_{kj}^{x} e^{-\mu_{kj}}}{x!}")
NEGATIVE_BINOMIAL = (
    "Negative binomial",
    r"g_{kj}(x) = \frac{\Gamma(x + 1/\alpha_{kj})}{\Gamma(1/\alpha_{kj})\, x!}"
    r" \frac{(\alpha_{kj} \mu_{kj})^{x}}{(1 + \alpha_{kj} \mu_{kj})^{x + 1/\alpha_{kj}}}",
)
ROW = ("Probability of a row", r"f_k(x_i) = \prod_j g_{kj}(x_{ij})")
ROW_WITH_ZEROS = (
    "Probability of a row",
    r"f_k(x_i) = \prod_j \left(\zeta_j [x_{ij} = 0] + (1 - \zeta_j)\, g_{kj}(x_{ij})\right)",
)
ZEROS = Stage(
    "zeros",
    "M-step: extra zeros",
    "Whether a zero is an extra one is hidden too. Each column's share becomes the expected one.",
    (
        (
            "Chance of being extra",
            r"e_{ijk} = \frac{\zeta_j [x_{ij} = 0]}{\zeta_j + (1 - \zeta_j)\, g_{kj}(0)}",
        ),
        ("Share", r"\zeta_j = \frac{\sum_{i,k} w_i r_{ik} e_{ijk}}{\sum_i w_i}"),
    ),
)
DISPERSIONS = Stage(
    "dispersions",
    "M-step: dispersions",
    "This step is numerical. It is one scoring step, shortened if the likelihood would fall. "
    "Components that share a dispersion add their scores.",
    (
        (
            "Score of a count x",
            r"\sum_{m=0}^{x-1} \frac{m}{1 + \alpha m} + \frac{\log(1 + \alpha\mu)}{\alpha^2}"
            r" - \frac{(x + 1/\alpha)\,\mu}{1 + \alpha\mu}",
        ),
    ),
)


def stages(dispersed: bool, zeros: bool) -> tuple[Stage, ...]:
    density = Stage(
        "counts",
        "Counts",
        "Within a component the columns are independent counts.",
        (NEGATIVE_BINOMIAL if dispersed else POISSON, ROW_WITH_ZEROS if zeros else ROW),
    )
    weight = r"w_i r_{ik} (1 - e_{ijk})" if zeros else r"w_i r_{ik}"
    rates = Stage(
        "rates",
        "M-step: rates",
        "Each rate becomes the weighted mean of its column.",
        (("Rate", rf"\mu_{{kj}} = \frac{{\sum_i {weight}\, x_{{ij}}}}{{\sum_i {weight}}}"),),
    )
    return (density, *[ZEROS] * zeros, rates, *[DISPERSIONS] * dispersed)
