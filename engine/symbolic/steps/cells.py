"""From the probabilities to the E-step, for a multinomial whose cells are seen only in sums."""

from collections.abc import Callable, Mapping

import numpy as np
import sympy as sp

from engine.arrays import Floats
from engine.symbolic.algebra.identities import vanishes
from engine.symbolic.algebra.notation import (
    Pieces,
    joined,
)
from engine.symbolic.algebra.typed import ATOM
from engine.symbolic.proofs import lines as checks
from engine.symbolic.results import Formula, Step
from engine.symbolic.steps.cell_working import CellWorking
from engine.symbolic.steps.hidden import unseen_number
from engine.symbolic.steps.lines import condensed
from engine.symbolic.steps.style import both_ways, chain, claim, equation, step
from engine.symbolic.steps.tallies import Comparison, Tally


class CellsExplained(CellWorking):
    @property
    def steps(self) -> Mapping[str, Callable[[], Step]]:
        return {
            "model": self.model,
            "complete": self.complete,
            "observed": self.observed,
            "conditional": self.conditional,
            "e-step": self.e_step,
        }

    def model(self) -> Step:
        block, write = self.block, self.style.plain
        chances = [
            Formula(chain(f"P({write(x)})", self._typed(x, write).pieces)) for x in block.cells
        ]
        sums: list[Formula] = []
        for category in block.categories:
            cells = chain(write(category.count), write.pieces(sp.Add(*category.cells)))
            caption = "" if sums else "Only these sums are seen:"
            sums.append(Formula(cells, (*cells, f"= {block.counts[category.count]}"), caption))
        formulas = [*condensed(chances, len(chances) + 1), *condensed(sums, len(sums) + 1)]
        if self.unseen:
            caption = "Objects in these cells were never seen, and their number is unknown:"
            formulas.append(Formula(write.pieces(sp.Add(*self.unseen)), caption=caption))
        who = (
            f"n = {int(block.size):,} objects were seen. Each object"
            if self.unseen
            else (f"Each of n = {int(block.size):,} objects")
        )
        return step(
            f"{who} falls into one of {len(block.cells)} cells, with these probabilities.",
            formulas,
            claims=[
                claim(
                    "The probabilities sum to 1 for all values of the parameters.",
                    vanishes(sp.Add(*block.cells.values()) - 1),
                    "Their sum less 1, brought over one denominator, is the zero polynomial.",
                )
            ],
        )

    def _multinomial(self, left: str, size: sp.Expr, bases: Mapping[sp.Symbol, str]) -> Formula:
        def written(data: Mapping[sp.Symbol, sp.Expr]) -> Pieces:
            top, *counts = (self.style.plain.bracketed(v.xreplace(data)) for v in (size, *bases))
            below = r" \, ".join(f"{count}!" for count in counts)
            powers = (rf"\, {b}^{{{x}}}" for b, x in zip(bases.values(), counts, strict=True))
            return chain(left, (rf"\frac{{{top}!}}{{{below}}}", *powers))

        return both_ways([written({}), written(self.data)])

    def _general(self, left: str, size: str, over: str, count: str, chance: str) -> Formula:
        return Formula(
            (left, rf"= {size}! \, \prod_{{{over}}} \frac{{{chance}^{{{count}}}}}{{{count}!}}")
        )

    def complete(self) -> Step:
        style, cell = self.style, f"{self.x}_{{{self.c}}}"
        left = rf"{style.letter('f')}({self.x} \mid {style.theta})"
        sentence = "If every cell were counted, the counts would have this multinomial probability."
        size = sp.Add(self.size, *self.unseen)
        if self.many:
            formula = self._general(left, style.plain.bracketed(size), self.c, cell, f"P({cell})")
            return step(
                sentence, [formula], ["Cell c has the count x, and category j the count y."]
            )
        bases = {x: self._typed(x, style.plain).within(ATOM) for x in self.block.cells}
        return step(sentence, [self._multinomial(left, size, bases)])

    def observed(self) -> Step:
        style, write, count = self.style, self.style.plain, f"{self.y}_{{{self.j}}}"
        left, height = rf"{style.letter('g')}({self.y} \mid {style.theta})", rf"\ell({style.theta})"
        caption = "The log-likelihood, which EM climbs, leaves out the factorials:"
        sentence = (
            "A category's probability is the sum of its cells' probabilities"
            + ", divided by the chance of being seen at all" * bool(self.unseen)
            + ". So what is seen is multinomial too."
        )
        if self.many:
            members = rf"\sum_{{{self.c} \in {self.j}}} P({self.x}_{{{self.c}}})"
            members += r" / P(\text{seen})" * bool(self.unseen)
            formulas = [
                Formula((f"P({count})", f"= {members}")),
                self._general(left, write(self.size), self.j, count, f"P({count})"),
                Formula((height, rf"= \sum_{{{self.j}}} {count} \log P({count})"), caption=caption),
            ]
            return step(sentence, formulas)
        chances = self._category_chances

        def terms(data: Mapping[sp.Symbol, sp.Expr]) -> Pieces:
            counts = {count: count.xreplace(data) for count in chances}
            logs = [
                (rf"{write(n)} \log {write.bracketed(chances[y])}",)
                for y, n in counts.items()
                if n != 0
            ]
            return chain(height, joined(logs, "+"))

        bases = {count: write.bracketed(chance) for count, chance in chances.items()}
        return step(
            sentence,
            [
                self._multinomial(left, self.size, bases),
                both_ways(map(terms, ({}, self.data)), caption),
            ],
            working=map(self._added_up, self.block.categories if self.unseen else self.hidden),
        )

    def _general_share(self) -> str:
        below = rf"\sum_{{{self.d} \in {self.j}}} P({self.x}_{{{self.d}}})"
        return rf"\frac{{P({self.x}_{{{self.c}}})}}{{{below}}}"

    def conditional(self) -> Step:
        block, style, write = self.block, self.style, self.style.plain
        lost = []
        if self.unseen:
            seen = block.seen_chance if write.decimals else block.shortest(block.seen_chance)
            caption = "The number never seen is negative binomial, with n and this chance:"
            lost = [equation(r"P(\text{seen})", write, seen, caption=caption)]
        if not self.hidden:
            told = "Every cell that is seen is counted by itself" + ", so nothing is hidden" * (
                not lost
            )
            return step(f"{told}.", lost, working=[unseen_number(write)] * len(lost))
        formulas = []
        for category in () if self.many else self.hidden:
            cells = ", ".join(map(write, category.cells))
            left = rf"P({cells} \mid {write(category.count)}, {style.theta})"
            shares = {cell: write.bracketed(self._share(cell)) for cell in category.cells}
            formulas.append(self._multinomial(left, category.count, shares))
        if self.many:
            cell, count = f"{self.x}_{{{self.c}}}", f"{self.y}_{{{self.j}}}"
            left, share = (
                rf"P({self.x} \mid {count}, {style.theta})",
                rf"\left({self._general_share()}\right)",
            )
            formulas = [self._general(left, count, rf"{self.c} \in {self.j}", cell, share)]
        exact = all(
            vanishes(block.shares[x] * sp.Add(*map(block.cells.get, c.cells)) - block.cells[x])
            for c in self.hidden
            for x in c.cells
        )
        return step(
            "The complete probability divided by the observed one: given its count, each category "
            "splits among its cells as a multinomial of its own.",
            [*formulas, *lost],
            claims=[
                claim(
                    "These are the complete probability divided by the observed one.",
                    exact,
                    "For every cell, its share times its category's probability is identically "
                    "the cell's probability.",
                )
            ],
            working=[unseen_number(write)] * len(lost),
        )

    def e_step(self) -> Step:
        block, write = self.block, self.style.current
        cells = [x for category in self.hidden for x in category.cells] + self.unseen
        data = {self.size: block.size, **block.counts}
        formulas, working = [], [self._bayes(cell) for cell in (cells[:1] if self.many else cells)]
        if self.many and self.hidden:
            right = rf"= {self.y}_{{{self.j}}} \, {self._general_share()}"
            caption = "For each cell c, whose category is j:"
            formulas = [Formula((rf"\hat{{{self.x}}}_{{{self.c}}}", right), caption=caption)]
            working.append(every := self._lines("every cell written out", None, write))
            for cell in cells:
                check = checks.equal(every.meant(self._expected(cell)), block.expected[cell])
                every.add("By Bayes' rule, as above.", check, cell, "=", self._expected(cell))
        shown = self.unseen if formulas else block.cells
        formulas += condensed(equation(write(x), write, self._expected(x), data) for x in shown)
        return step(
            "Each hidden count is replaced by its expected value under the current parameters: "
            "the category's count times the cell's share of it.",
            formulas,
            claims=[
                claim(
                    "The expected counts in each category add up to its observed count.",
                    all(
                        vanishes(sp.Add(*map(block.expected.get, c.cells)) - c.count)
                        for c in self.hidden
                    ),
                    "Each sum less the count is identically 0.",
                )
            ],
            working=working,
        )

    def comparison(self, point: Floats) -> Comparison:
        block = self.block
        at = dict(zip(block.parameters, map(sp.Float, point), strict=True))
        chances = np.array([chance.xreplace(at) for chance in block.probabilities.values()], float)
        names = [self.work.name(count) for count in block.counts]
        expected = abs(chances) * float(block.size)
        return Comparison([Tally(block.name, names, block.data.counts, expected)])
