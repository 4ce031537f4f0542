"""The density and the M-steps for numbers."""

from engine.families.continuous.forms import Form
from engine.families.theory import Stage

DISTANCE = ("Distance", r"\delta_{ik} = (y_i - \mu_k)^\top \Sigma_k^{-1} (y_i - \mu_k)")
NORMAL = ("Normal density", r"f_k(y_i) = \frac{\exp(-\delta_{ik}/2)}{\sqrt{(2\pi)^d |\Sigma_k|}}")
STUDENT = (
    "t density",
    r"f_k(y_i) = \frac{\Gamma((\nu + d)/2)}{\Gamma(\nu/2) \sqrt{(\nu\pi)^d |\Sigma_k|}}"
    "\n"
    r"\left(1 + \frac{\delta_{ik}}{\nu}\right)^{-(\nu + d)/2}",
)
HIDDEN = (
    "A cell that is missing, or known only to lie in an interval, is hidden too. The row's density "
    "is that of its exact cells, times the probability of its intervals. The sums below take the "
    "hidden cells' conditional means and covariances."
)
LOGS = (
    "A column with no negative values may be fitted as its logarithm. The density in the table's "
    "units is then divided by the value."
)
PRECISIONS = Stage(
    "precisions",
    "E-step: heavy tails",
    "A t row is a normal one whose covariance is divided by a hidden gamma factor. The factor's "
    "expected value is small for a distant row, which therefore pulls little.",
    (("Expected factor", r"u_{ik} = \frac{\nu + d}{\nu + \delta_{ik}}"),),
)
FREEDOM = Stage(
    "freedom",
    "M-step: degrees of freedom",
    "This step is numerical. It is one step of Fisher scoring in 1/ν, shortened if the likelihood "
    "would fall.",
    (
        (
            "Score",
            r"\frac{1}{2} \sum_{i,k} w_i r_{ik} \left[\psi\left(\frac{\nu + d}{2}\right)"
            r" - \psi\left(\frac{\nu}{2}\right)"
            r" - \log\left(1 + \frac{\delta_{ik}}{\nu}\right) + 1 - u_{ik}\right]",
        ),
    ),
)
SKEWS = Stage(
    "skews",
    "M-step: skews",
    "This step is numerical. It is one step of Fisher scoring, shortened if the likelihood would "
    "fall. Each location m then moves so that the mean of y is 0 again.",
    (
        (
            "Score",
            r"\sum_i w_i r_{ik} \left[x_{ij} - m_{kj} - (\Sigma_k^{-1} (y_i - \mu_k))_j"
            r" \frac{\partial y_{ij}}{\partial \lambda_{kj}}\right]",
        ),
    ),
)
UNSKEWED = (
    ("Without skew", r"y_{ij} = \frac{e^{\lambda_{kj} (x_{ij} - m_{kj})} - 1}{\lambda_{kj}}"),
    ("Jacobian", r"f_k(x_i) = f_k(y_i) \prod_j e^{\lambda_{kj} (x_{ij} - m_{kj})}"),
)


def stages(form: Form, logs: bool) -> tuple[Stage, ...]:
    shape = "a t distribution" if form.tails else "a normal distribution"
    density = Stage(
        "numbers",
        "Numbers",
        f"In each component the d numbers y of a row have {shape}.",
        (*UNSKEWED * bool(form.skew), DISTANCE, STUDENT if form.tails else NORMAL),
        (*[LOGS] * logs, HIDDEN),
    )
    pull = r"w_i r_{ik} u_{ik}" if form.tails else r"w_i r_{ik}"
    locations = Stage(
        "locations",
        "M-step: locations",
        "Each location becomes the weighted mean of the rows.",
        (("Location", rf"\mu_k = \frac{{\sum_i {pull}\, y_i}}{{\sum_i {pull}}}"),),
    )
    scatter = ("Scatter", rf"S_k = \frac{{1}}{{n_k}} \sum_i {pull} (y_i - \mu_k)(y_i - \mu_k)^\top")
    sentence, formula = _structure(form)
    scales = Stage("scales", "M-step: scale matrices", sentence, (scatter, ("Scale", formula)))
    first, last = [PRECISIONS] * form.tails, [*[SKEWS] * bool(form.skew), *[FREEDOM] * form.tails]
    return (density, *first, locations, scales, *last)


def _structure(form: Form) -> tuple[str, str]:
    if form.factors:
        loadings, own = ("" if letter == "E" else "_k" for letter in form.structure[:2])
        return (
            "This step is numerical: a few steps of EM for factor analysis on the scatter.",
            rf"\Sigma_k = \Lambda{loadings} \Lambda{loadings}^\top + \Psi{own}",
        )
    if form.structure == "COR":
        return (
            "This step is numerical: the shared matrix and each diagonal D are improved in turn.",
            r"\Sigma_k = D_k R D_k",
        )
    if form.structure == "VVV":
        return "Each scale matrix becomes its component's scatter.", r"\Sigma_k = S_k"
    return (
        f"The scatters are fitted under the structure {form.structure}, as for a Gaussian mixture.",
        r"\min_{\Sigma} \sum_k n_k \left[\log|\Sigma_k| + \mathrm{tr}(\Sigma_k^{-1} S_k)\right]",
    )
