"""The kinds of mixture that a search tries on a table.

All the candidates for one table give likelihoods on one measure: densities for exact numbers, and
probabilities for everything else.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.families.continuous.family import coarse_remarks
from engine.families.continuous.forms import SKEWABLE, form, most_factors
from engine.families.dataset import Dataset
from engine.families.gaussian.structures import STRUCTURES
from engine.families.interface import PLAIN, Kernel, Options
from engine.families.mixture import Mixture
from engine.families.registry import family_named
from engine.mixture.criteria import STRONG
from engine.mixture.records import Settings

MOST_ON_ONE_VALUE = 0.25  # Of a count column's rows, for a density to describe it.


@dataclass(frozen=True)
class Candidate:
    """A kernel, and how to search it.

    At every K the `scouts` are tried. If the candidate comes close to winning, so are the
    `neighbours` of its best variant. A `thorough` search goes through every K, and an `exhaustive`
    one gives each the full effort, so that every line of a table of criteria can be quoted.
    """

    kernel: Kernel
    scouts: Sequence[str]
    neighbours: Callable[[str], Sequence[str]] = lambda code: ()
    thorough: bool = False
    exhaustive: bool = False
    handicap: float = 0.0  # Added to BIC in the choice.
    remarks: Sequence[str] = ()
    exact: bool = False  # Whether every cell is a number that enters by its density.
    factors: bool = False  # Whether its variants count factors.

    offers: Callable[[str], bool] = lambda code: False  # Whether another's variant suits it too.


def candidates(data: Dataset, settings: Settings, like: Mixture | None) -> Iterator[Candidate]:
    if settings.family != "auto":
        options = Options(noise=like.noise > 0, like=like) if like else PLAIN
        yield _named(data, settings.family, settings.structures, options)
        return
    # Among so many unusual candidates, one would often lead by a little through chance.
    for place, candidate in enumerate(_automatic(data, settings.structures)):
        yield replace(candidate, handicap=candidate.handicap + STRONG * (place > 0))


def _named(
    data: Dataset, name: str, codes: Sequence[str] = STRUCTURES, options: Options = PLAIN
) -> Candidate:
    family = family_named(name)
    if codes == STRUCTURES:
        codes = tuple(family.variants(data.sketch))
    exhaustive = len(codes) <= 2 and name != "gaussian"
    return Candidate(
        family.kernel(data, options),
        codes,
        lambda code: codes,
        thorough=True,
        exhaustive=exhaustive,
    )


def _automatic(data: Dataset, codes: Sequence[str]) -> Iterator[Candidate]:
    types = {variable.type for variable in data.variables}
    as_numbers = _retyped(data)
    if "number" in types:
        yield from _for_numbers(as_numbers or data, codes)
        if as_numbers:
            yield from _for_numbers(data, codes, briefly=True)
        return
    if types == {"count"}:
        for name, scouts in (("poisson", ["plain"]), ("negative-binomial", ["shared", "own"])):
            kernel = family_named(name).kernel(data)
            yield Candidate(kernel, scouts, lambda code: [code.removesuffix("+zeros") + "+zeros"])
    elif "count" in types:
        yield _named(data, "mixed")
    elif data.d > 1 or not as_numbers:
        yield _named(data, "categorical")
    if as_numbers:
        yield from _for_numbers(as_numbers, codes, briefly=data.d > 1, first=False)


def _retyped(data: Dataset) -> Dataset | None:
    """The rows with more columns read as numbers, if there are any to read so: counts that are
    spread over many values, and ratings where they are too few to tell latent classes apart."""
    variables, table = list(data.source.variables), data.sample(4096, np.random.default_rng(0))
    for column, variable, values in zip(
        data.source_columns, data.variables, table.columns, strict=True
    ):
        if variable.type == "count":
            seen = ~np.isnan(values)
            sizes = np.bincount(
                np.unique(values[seen], return_inverse=True)[1], table.row_weights[seen]
            )
            measured = (
                sizes[1:].max(initial=0) < MOST_ON_ONE_VALUE * sizes.sum() and len(sizes) > 11
            )
        else:
            measured = variable.type == "rating" and data.d <= 2
        if measured:
            variables[column] = replace(variable, type="number", levels=(), level_names=())
    if tuple(variables) == data.source.variables:
        return None
    return replace(data, source=replace(data.source, variables=tuple(variables)))


def _for_numbers(
    data: Dataset, codes: Sequence[str], briefly: bool = False, first: bool = True
) -> Iterator[Candidate]:
    d = sum(variable.type == "number" for variable in data.variables)
    remarks = coarse_remarks(data, typed=True)
    exact = d == data.d and not remarks and data.source.bounds is None
    options, free = Options(coarse=True, typed=True), codes == STRUCTURES

    def candidate(
        name: str, scouts: Sequence[str], options: Options = options, **freedoms: bool
    ) -> Candidate:
        def neighbours(code: str) -> Sequence[str]:
            return _neighbours(code, d, **freedoms) if free else ()

        def offers(code: str) -> bool:
            return (free and code in STRUCTURES and freedoms.get("whole", True)) or (
                free and freedoms.get("sparing", False) and _is_sparing(code)
            )

        kernel = family_named(name).kernel(data, options)
        return Candidate(
            kernel,
            scouts if free else codes,
            neighbours,
            remarks=remarks,
            exact=exact,
            offers=offers,
        )

    usual = ["VVV", "EEE", "VVI"]
    if exact and first and not briefly:
        yield replace(candidate("gaussian", codes), thorough=True)
    else:
        yield candidate("gaussian", usual)
    factored = [f"EEF{min(most_factors(d), 2)}"] if most_factors(d) > 1 else []
    if factored and free and not briefly:
        yield replace(
            candidate("factor", [*factored, "COR"], sparing=True, whole=False), factors=True
        )
    skewed = candidate(
        "skew", ["EEE", "VVV+skew", "VVI+skews", *factored], sparing=True, skews=True
    )
    yield skewed
    if briefly:
        return
    yield candidate("t", usual[:2], sparing=True)
    # A background leaves rows without a group, so it needs more evidence than long tails do.
    yield replace(candidate("gaussian", usual[:2], replace(options, noise=True)), handicap=STRONG)


def _is_sparing(code: str) -> bool:
    return "+" not in code and code[:3] in ("COR", "EEF", "EVF", "VVF")


def _neighbours(
    code: str, d: int, whole: bool = True, sparing: bool = False, skews: bool = False
) -> list[str]:
    """The variants one change away. `whole` covariances are the Gaussian family's; `sparing` ones
    have factors or shared correlations."""
    own = form(code)
    near = [name for name in STRUCTURES if sum(map(str.__ne__, name, own.structure)) == 1]
    near = near if own.structure in STRUCTURES and not own.skew else ["VVV", "EEE", "VVI"]
    found = [replace(own, structure=name, factors=0) for name in near if whole]
    if sparing:
        found.append(replace(own, structure="COR", factors=0))
        counts = {own.factors - 1, own.factors, own.factors + 1} if own.factors else {2, 4}
        for factors in counts & set(range(1, most_factors(d) + 1)):
            kinds = ("EEF", "EVF", "VVF") if factors == own.factors else (own.structure,)
            found += [
                replace(own, structure=kind if own.factors else "EVF", factors=factors)
                for kind in kinds
            ]
    if skews:
        found += [replace(own, skew=skew) for skew in ("", "skew", "skews")]
        found.append(replace(own, tails=not own.tails))
    return [each.code for each in found if not each.skew or each.structure in SKEWABLE]
