"""The works that the report's methods cite."""

# A citation in the text -> the work in full.
WORKS = {
    "Bolck et al. 2004": "Bolck, A., Croon, M. and Hagenaars, J. (2004). Estimating latent "
    "structure models with categorical variables: one-step versus three-step estimators. Political "
    "Analysis 12, 3–27.",
    "Celeux and Govaert 1995": "Celeux, G. and Govaert, G. (1995). Gaussian parsimonious "
    "clustering models. Pattern Recognition 28, 781–793.",
    "Dempster et al. 1977": "Dempster, A. P., Laird, N. M. and Rubin, D. B. (1977). Maximum "
    "likelihood from incomplete data via the EM algorithm. Journal of the Royal Statistical "
    "Society B 39, 1–38.",
    "Efron 1979": "Efron, B. (1979). Bootstrap methods: another look at the jackknife. Annals of "
    "Statistics 7, 1–26.",
    "Goodman 1974": "Goodman, L. A. (1974). Exploratory latent structure analysis using both "
    "identifiable and unidentifiable models. Biometrika 61, 215–231.",
    "Hennig 2007": "Hennig, C. (2007). Cluster-wise assessment of cluster stability. Computational "
    "Statistics & Data Analysis 52, 258–271.",
    "McLachlan 1987": "McLachlan, G. J. (1987). On bootstrapping the likelihood ratio test "
    "statistic for the number of components in a normal mixture. Applied Statistics 36, 318–324.",
    "McLachlan and Peel 2000": "McLachlan, G. J. and Peel, D. (2000). Finite Mixture Models. "
    "New York: Wiley.",
    "McNicholas and Murphy 2008": "McNicholas, P. D. and Murphy, T. B. (2008). Parsimonious "
    "Gaussian mixture models. Statistics and Computing 18, 285–296.",
    "Peel and McLachlan 2000": "Peel, D. and McLachlan, G. J. (2000). Robust mixture modelling "
    "using the t distribution. Statistics and Computing 10, 339–348.",
    "Ramaswamy et al. 1993": "Ramaswamy, V., DeSarbo, W. S., Reibstein, D. J. and Robinson, W. T. "
    "(1993). An empirical pooling approach for estimating marketing mix elasticities with PIMS "
    "data. Marketing Science 12, 103–124.",
    "Schwarz 1978": "Schwarz, G. (1978). Estimating the dimension of a model. Annals of Statistics "
    "6, 461–464.",
    "Vermunt 2010": "Vermunt, J. K. (2010). Latent class modeling with covariates: two improved "
    "three-step approaches. Political Analysis 18, 450–469.",
    "Zhu and Melnykov 2018": "Zhu, X. and Melnykov, V. (2018). Manly transformation in finite "
    "mixture modeling. Computational Statistics & Data Analysis 121, 190–208.",
}


def cited_in(text: str) -> list[str]:
    return [work for citation, work in WORKS.items() if citation in text]
