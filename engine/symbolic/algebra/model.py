"""A checked model in symbols. SymPy sees only our own names; `names` gives the user's."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import sympy as sp

from engine.symbolic.algebra.functions import xlogy
from engine.symbolic.algebra.region import Region
from engine.symbolic.blocks.interface import Density, ExactBlock, Formulas, LatentBlock
from engine.symbolic.numeric.program import Data
from engine.symbolic.spec import ModelSpec


def _merged(part: Callable[[ExactBlock], Formulas]) -> "cached_property[Formulas]":
    return cached_property(lambda m: {s: v for block in m.exact for s, v in part(block).items()})


@dataclass(frozen=True)
class Model:
    """Latent blocks that share parameters, and perhaps a prior. It adds up what they give.

    If it `is_exact`, Q is Σ weight·log(base) over `logs`, plus `rest`, in the `statistics`.
    """

    spec: ModelSpec
    names: Mapping[sp.Symbol, str]
    parameters: tuple[sp.Symbol, ...]
    start: Mapping[sp.Symbol, sp.Rational]
    region: Region
    statistics: tuple[sp.Symbol, ...]
    logs: tuple[tuple[sp.Expr, sp.Expr], ...]
    rest: sp.Expr
    data: Data
    blocks: tuple[LatentBlock, ...] = ()
    has_prior: bool = False

    @classmethod
    def of(
        cls,
        spec: ModelSpec,
        names: Mapping[sp.Symbol, str],
        start: Mapping[sp.Symbol, sp.Rational],
        blocks: Sequence[ExactBlock],
    ) -> Self:
        logs, rests = zip(*(block.q for block in blocks), strict=True)
        return cls(
            spec,
            names,
            tuple(start),
            start,
            blocks[0].region,
            tuple(symbol for block in blocks for symbol in block.statistics),
            tuple(log for own in logs for log in own),
            sp.Add(*rests),
            Data.joined([block.data for block in blocks]),
            tuple(blocks),
        )

    def on(self, data: Data) -> Self:
        parts = data.split([block.data for block in self.exact])
        return replace(self, data=data, blocks=tuple(map(ExactBlock.on, self.exact, parts)))

    @cached_property
    def exact(self) -> list[ExactBlock]:
        return [block for block in self.blocks if isinstance(block, ExactBlock)]

    @property
    def is_exact(self) -> bool:
        return len(self.exact) == len(self.blocks)

    @cached_property
    def weights(self) -> dict[sp.Expr, sp.Expr]:
        """The weight in Q of each irreducible factor's logarithm."""
        weights: dict[sp.Expr, sp.Expr] = defaultdict(int)
        for weight, base in self.logs:
            for factor, power in self.region.factorise(base)[1].items():
                weights[factor] += power * weight
        return {factor: weight for factor, weight in weights.items() if weight != 0}

    @cached_property
    def q_terms(self) -> list[sp.Expr]:
        """Q, less what is free of the parameters."""
        logs = [xlogy(weight, factor) for factor, weight in self.weights.items()]
        return logs + [term for term in sp.Add.make_args(self.rest) if term.has(*self.parameters)]

    @property
    def totals(self) -> list[sp.Expr]:
        """Sums that equal n: of statistics first, then of any counts."""
        return [sp.Add(*sums) for sums in zip(*(b.totals for b in self.exact), strict=True)]

    @property
    def divisors(self) -> list[sp.Expr]:
        return [value for block in self.exact for value in block.divisors]

    @property
    def densities(self) -> list[Density]:
        return [density for block in self.exact for density in block.densities]

    counts = _merged(lambda block: block.counts)
    probabilities = _merged(lambda block: block.probabilities)
    seen_counts = _merged(lambda block: block.seen_counts)
    expected = _merged(lambda block: block.expected)
    expected_with_data = _merged(lambda block: block.expected_with_data)
    ties = _merged(lambda block: block.ties)
    ties_with_data = _merged(lambda block: block.ties_with_data)
