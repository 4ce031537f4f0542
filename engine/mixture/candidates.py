"""The kinds of mixture that a search tries on a table.

All the candidates for one table give likelihoods on one measure: densities for exact numbers, and
probabilities for everything else.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.columns import Columns
from engine.families.continuous.family import coarse_remarks
from engine.families.continuous.forms import SKEWABLE, form, most_factors
from engine.families.dataset import Dataset
from engine.families.gaussian.structures import STRUCTURES
from engine.families.interface import PLAIN, Kernel, Options
from engine.families.mixture import Mixture
from engine.families.registry import family_named
from engine.mixture import criteria
from engine.mixture.records import Settings

SIMPLE = ["VVV", "EEE", "VVI", "EEI"]  # The structures next to one with factors or skews.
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
    logs: bool = False  # Whether it puts columns on a log scale.

    akin: Callable[[str], list[str]] = lambda code: []  # Its own form of another's variant, if any.


def candidates(data: Dataset, settings: Settings, like: Mixture | None) -> Iterator[Candidate]:
    if settings.family != "auto":
        options = Options(noise=like.noise > 0, like=like) if like else PLAIN
        yield _named(data, settings.family, settings.structures, options)
        return
    # Among so many unusual candidates, one would often lead by a little through chance.
    for place, candidate in enumerate(_automatic(data, settings.structures)):
        yield replace(candidate, handicap=candidate.handicap + criteria.STRONG * (place > 0))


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
        # A column of counts is typed as numbers if it happens to have no small value.
        if types == {"number", "count"} and _are_counts(data.table):
            yield Candidate(family_named("negative-binomial").kernel(data), ["shared", "own"])
        return
    if types == {"count"}:
        for name, scouts in (("poisson", ["plain"]), ("negative-binomial", ["shared", "own"])):
            kernel = family_named(name).kernel(data)
            zeros = [f"{scouts[0]}+zeros"] * bool((data.table.values == 0).any())
            yield Candidate(kernel, [*scouts, *zeros])
    elif "count" in types:
        yield _named(data, "mixed")
    elif data.d > 1 or not as_numbers:
        yield _named(data, "categorical")
    if as_numbers:
        yield from _for_numbers(as_numbers, codes, briefly=data.d > 1)


def _are_counts(table: Columns) -> bool:
    values = table.values
    return table.bounds is None and not ((values < 0) | (values % 1 > 0) | (values > 1e9)).any()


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


def _for_numbers(data: Dataset, codes: Sequence[str], briefly: bool = False) -> Iterator[Candidate]:
    """Unless `codes` are all the structures, the user has asked for just those."""
    d = sum(variable.type == "number" for variable in data.variables)
    remarks = coarse_remarks(data, typed=True)
    exact = d == data.d and not remarks and data.source.bounds is None
    options, free = Options(coarse=True, typed=True), codes == STRUCTURES

    def candidate(name: str, scouts: Sequence[str], forms: Forms, noise: bool = False) -> Candidate:
        kernel = family_named(name).kernel(data, replace(options, noise=noise))
        known = Candidate(kernel, codes, remarks=remarks, exact=exact)
        if not free:
            return known
        return replace(known, scouts=scouts, neighbours=forms.neighbours, akin=forms.akin)

    if exact and not briefly:
        yield replace(candidate("gaussian", codes, Forms(d)), thorough=True)
    else:
        yield candidate("gaussian", ["VVV", "EEE", "VVI"], Forms(d))
    factored = ["EEF2"] if most_factors(d) > 1 else []
    factors = bool(factored) and free and not briefly
    if factors:
        forms = Forms(d, whole=False, sparing=True)
        yield replace(candidate("factor", [*factored, "COR"], forms), factors=True)
    # Where no column can go on a log scale, a variant without skew is another family's.
    logs = bool((np.fmin.reduce(data.table.values) >= 0).any())
    scouts = ["VVV+skew", "VVI+skews", *["EEE"] * logs]
    if logs and factored:
        scouts += [*factored, "EEI"]
    if logs or free:
        skewed = candidate("skew", scouts, Forms(d, sparing=True, skewed=True, symmetric=logs))
        yield replace(skewed, factors=factors and logs, logs=logs)
    if not briefly:
        tails = "+t" * (d < data.d)
        yield candidate("t", [f"VVV{tails}", f"EEE{tails}"], Forms(d, sparing=True, tails=tails))
        # The ends of the background's box are fitted too, and in many columns they matter.
        background = candidate("gaussian", ["VVV", "EEE"], Forms(d), noise=True)
        yield replace(background, handicap=criteria.bic(0.0, 2 * d - 1, data.sample_size))


@dataclass(frozen=True)
class Forms:
    """Which variants for `d` numbers a candidate may take. `whole` covariances are the Gaussian
    family's, and `sparing` ones have factors or shared correlations."""

    d: int
    whole: bool = True
    sparing: bool = False
    skewed: bool = False
    symmetric: bool = True
    tails: str = ""  # Ends every code, where the family's name does not say that it is t.

    def akin(self, code: str) -> list[str]:
        if not code[:3].isupper():
            return []  # A variant for counts or categories.
        code = replace(form(code), tails=True).code if self.tails else code
        return [code] * self.has(code)

    def has(self, code: str) -> bool:
        own = form(code)
        structure = self.whole if own.structure in STRUCTURES else self.sparing
        shape = self.skewed and own.structure in SKEWABLE if own.skew else self.symmetric
        tails = self.skewed or own.tails == bool(self.tails)
        return structure and shape and tails and own.factors <= most_factors(self.d)

    def neighbours(self, code: str) -> list[str]:
        """The variants that are one change away."""
        own = form(code)
        near = [name for name in STRUCTURES if sum(map(str.__ne__, name, own.structure)) == 1]
        near = near if own.structure in STRUCTURES and not own.skew else SIMPLE
        found = [replace(own, structure=name, factors=0) for name in [*near, "COR"]]
        if own.factors:
            found += [replace(own, structure=kind) for kind in ("EEF", "EVF", "VVF")]
            found += [replace(own, factors=max(own.factors + step, 1)) for step in (-1, 1)]
        else:
            found += [replace(own, structure="EVF", factors=factors) for factors in (2, 4)]
        found += [replace(own, skew=skew) for skew in ("", "skew", "skews")]
        found.append(replace(own, tails=not own.tails))
        codes = (each.code for each in found if not each.skew or each.structure in SKEWABLE)
        return [code for code in codes if self.has(code)]
