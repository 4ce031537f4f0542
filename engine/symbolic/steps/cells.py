"""From the probabilities to the E-step, for a multinomial whose cells are seen only in sums."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import sympy as sp

from engine.arrays import Floats
from engine.symbolic.algebra.functions import slope
from engine.symbolic.algebra.identities import vanishes
from engine.symbolic.algebra.notation import (
    Named,
    NamedProduct,
    NamedSum,
    Notation,
    Pieces,
    joined,
    subscripted,
)
from engine.symbolic.algebra.typed import ATOM, SUM, Typed
from engine.symbolic.blocks.cells import Category, Cells
from engine.symbolic.proofs import lines as checks
from engine.symbolic.results import Formula, Step
from engine.symbolic.steps.explanation import Explanation
from engine.symbolic.steps.hidden import unseen_number
from engine.symbolic.steps.lines import Lines, condensed, product, ratio, total
from engine.symbolic.steps.solving import cancelled, partial, score_of
from engine.symbolic.steps.style import both_ways, chain, claim, equation, step
from engine.symbolic.steps.tallies import Comparison, Tally
from engine.symbolic.steps.work import Work

# With more cells than this, formulas have an index for the cell.
MOST_WRITTEN_OUT = 12
MOST_INFORMED = 3


class CellsExplained(Explanation):
    def __init__(self, work: Work, block: Cells) -> None:
        self.work, self.block, self.style = work, block, work.style
        self.many = len(block.cells) > MOST_WRITTEN_OUT
        self.hidden = [c for c in block.categories if len(block.splits[c.count]) > 1]
        self.unseen = [cell for category in block.unseen for cell in category.cells]
        size, number = self.style.letter("n"), work.model.blocks.index(block) + 1
        self.size = Named(
            subscripted(size, block.name) or f"{size}_{{{number}}}" if block.name else size
        )
        self.data = {self.size: block.size, **block.counts, **block.seen_counts}
        self.c, self.d, self.g, self.x, self.y = map(self.style.letter, "cdgxy")
        self._texts = {cell.name: cell.probability for cell in work.model.spec.cells}

    @property
    def steps(self) -> Mapping[str, Callable[[], Step]]:
        return {
            "model": self.model,
            "complete": self.complete,
            "observed": self.observed,
            "conditional": self.conditional,
            "e-step": self.e_step,
        }

    def _typed(self, cell: sp.Symbol, write: Notation) -> Typed:
        return self.style.typed(self._texts[self.work.name(cell)], write)

    def _lines(self, title: str, subject: sp.Symbol | None, write: Notation) -> Lines:
        numbers = write.renamed({symbol: str(count) for symbol, count in self.data.items()})
        names = [self.work.name(subject)] if subject else []
        is_shared = self.block.name and (not subject or subject in self.block.parameters)
        names += [f"in sample {self.block.name}"] if is_shared else []
        title += " {}" * (not subject and bool(names))
        meanings = {self.size: sp.Add(*self.block.counts)}
        return Lines(title, " ".join(names), write, meanings, numbers=numbers)

    def _chances(self, lines: Lines, cells: Sequence[sp.Symbol]) -> list[dict[sp.Symbol, sp.Expr]]:
        """Stand-ins for the cells' probabilities: by name, and then as typed."""
        value, typed = self.block.cells, {cell: self._typed(cell, lines.write) for cell in cells}
        kinds = {ATOM: Named, SUM: NamedSum}
        return [
            {x: lines.named(f"P({self.style.plain(x)})", value[x]) for x in cells},
            {
                x: lines.named(t.latex, value[x], kinds.get(t.level, NamedProduct))
                for x, t in typed.items()
            },
        ]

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
                sentence, [formula], ["The index c runs over the cells, and g over the categories."]
            )
        bases = {x: self._typed(x, style.plain).within(ATOM) for x in self.block.cells}
        return step(sentence, [self._multinomial(left, size, bases)])

    @cached_property
    def _category_chances(self) -> dict[sp.Symbol, sp.Expr]:
        block = self.block
        if not self.style.plain.decimals:
            return {y: block.shortest(value) for y, value in block.probabilities.items()}
        sums = {c.count: sp.Add(*map(block.cells.get, c.cells)) for c in block.categories}
        return {y: ratio(value, block.seen_chance) for y, value in sums.items()}

    def observed(self) -> Step:
        style, write, count = self.style, self.style.plain, f"{self.y}_{{{self.g}}}"
        left, height = rf"{style.letter('g')}({self.y} \mid {style.theta})", rf"\ell({style.theta})"
        caption = "The log-likelihood, which EM climbs, leaves out the factorials:"
        sentence = (
            "A category's probability is the sum of its cells' probabilities"
            + ", divided by the chance of being seen at all" * bool(self.unseen)
            + ". So what is seen is multinomial too."
        )
        if self.many:
            members = rf"\sum_{{{self.c} \in {self.g}}} P({self.x}_{{{self.c}}})"
            members += r" / P(\text{seen})" * bool(self.unseen)
            formulas = [
                Formula((f"P({count})", f"= {members}")),
                self._general(left, write(self.size), self.g, count, f"P({count})"),
                Formula((height, rf"= \sum_{{{self.g}}} {count} \log P({count})"), caption=caption),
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

    def _added_up(self, category: Category) -> Lines:
        lines = self._lines("the probability of {}", category.count, self.style.plain)
        named, typed = (total(own.values()) for own in self._chances(lines, category.cells))
        seen = lines.named(r"P(\text{seen})", self.block.seen_chance) if self.unseen else sp.S.One
        reason = "No object is in two cells, so their probabilities add."
        lines.given(f"P({lines.write(category.count)})", ratio(named, seen), reason)
        lines.equals(ratio(typed, seen), "Put in the model's probabilities.")
        lines.equals(self._category_chances[category.count], "Simplify.")
        return lines

    def _share(self, cell: sp.Symbol) -> sp.Expr:
        """Of its category, or if it is unseen, as a multiple of all that is seen."""
        block = self.block
        share = block.shares.get(cell) or block.expected[cell] / sp.Add(*block.counts)
        if share.is_Number or not self.style.plain.decimals:
            return block.shares.get(cell, share)
        # Cancelling the decimals too would leave numbers that the user never typed.
        above, *below = (block.cells[own] for own in (cell, *self._below(cell)))
        factors = [
            {f for f in sp.Mul.make_args(value) if not f.is_Number} for value in below if value
        ]
        common = sp.Mul(*set.intersection(*factors))
        return ratio(cancelled(above / common), sp.Add(*(value / common for value in below)))

    def _below(self, cell: sp.Symbol) -> Sequence[sp.Symbol]:
        categories = (c.cells for c in self.block.categories if cell in c.cells)
        return next(categories, list(self.block.count_of))

    def _general_share(self) -> str:
        below = rf"\sum_{{{self.d} \in {self.g}}} P({self.x}_{{{self.d}}})"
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
            cell, count = f"{self.x}_{{{self.c}}}", f"{self.y}_{{{self.g}}}"
            left, share = (
                rf"P({self.x} \mid {count}, {style.theta})",
                rf"\left({self._general_share()}\right)",
            )
            formulas = [self._general(left, count, rf"{self.c} \in {self.g}", cell, share)]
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

    def _expected(self, cell: sp.Symbol) -> sp.Expr:
        count, share = self.block.count_of.get(cell, self.size), self._share(cell)
        return (
            product(count, share) if share.is_Mul and self.style.plain.decimals else count * share
        )

    def e_step(self) -> Step:
        block, write = self.block, self.style.current
        cells = [x for category in self.hidden for x in category.cells] + self.unseen
        data = {self.size: block.size, **block.counts}
        formulas, working = [], [self._bayes(cell) for cell in (cells[:1] if self.many else cells)]
        if self.many and self.hidden:
            right = rf"= {self.y}_{{{self.g}}} \, {self._general_share()}"
            caption = "For each cell c, whose category is g:"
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

    def _bayes(self, cell: sp.Symbol) -> Lines:
        block, lines = self.block, self._lines("Bayes' rule for {}", cell, self.style.current)
        count, below = block.count_of.get(cell, self.size), self._below(cell)
        if cell in self.unseen:
            reason = (
                "For each object seen, those expected in this cell: its chance over that of "
                "being seen."
            )
        else:
            reason = (
                "Bayes' rule: given its category, an object is in this cell with the cell's "
                "share of the category's probability."
            )
        stages = self._chances(lines, list(dict.fromkeys([*below, cell])))
        named, typed = (
            product(count, ratio(own[cell], total(map(own.get, below)))) for own in stages
        )
        lines.given(lines.write(cell), named, reason)
        lines.equals(typed, "Put in the probabilities, at the current parameters.")
        lines.equals(self._expected(cell), "Cancel the common factors.")
        return lines

    def _q(self) -> sp.Expr:
        return sp.Add(*(w * sp.log(f) for f, w in self.style.weights(self.block.q[0]).items()))

    def _logs(self, cell: sp.Symbol) -> dict[sp.Expr, int]:
        return {sp.log(f): power for f, power in self.style.logs(self.block.cells[cell]).items()}

    def to_q(self) -> Iterator[Lines]:
        block = self.block
        if self.many:
            return
        lines = self._lines("from the complete log-likelihood to Q", None, self.style.hatted)
        cells = [cell for cell, value in block.cells.items() if value != 0]
        named, typed = (
            total(x * sp.log(p) for x, p in s.items()) for s in self._chances(lines, cells)
        )
        reason = (
            "The complete log-likelihood is linear in the counts, so each takes its expected value."
        )
        lines.given("Q", named, reason, "=", r"+ \mathrm{const}")
        lines.equals_but_for_a_constant(typed, "Put in the probabilities.", block.parameters)
        apart = total(k * cell * log for cell in cells for log, k in self._logs(cell).items())
        reason = "The logarithm of a product is a sum, and plain numbers go into the constant."
        lines.equals_but_for_a_constant(apart, reason, block.parameters)
        lines.equals_but_for_a_constant(self._q(), "Collect each logarithm.", block.parameters)
        yield lines

    def information(self) -> Iterator[Lines]:
        block = self.block
        if not self.many and len(block.parameters) <= MOST_INFORMED:
            used = sp.Tuple(*block.cells.values()).free_symbols
            yield from (self._information(symbol) for symbol in block.parameters if symbol in used)

    def _information(self, symbol: sp.Symbol) -> Lines:
        block, write = self.block, self.style.hatted
        lines = self._lines("the information about {}", symbol, write)
        lines.meanings |= block.expected
        logs = {cell: self._logs(cell) for cell in block.cells}
        slopes = {
            x: score_of(sp.Add(*(k * log for log, k in own.items())), symbol)
            for x, own in logs.items()
        }
        score = score_of(self._q(), symbol)
        q = sp.Add(*(x * sp.log(value) for x, value in block.cells.items() if value != 0))
        reason = "The complete score, with the expected counts, is the slope of Q."
        lines.add(reason, checks.is_slope(score, q, symbol), partial(write, symbol), "=", score)
        complete = score_of(-score, symbol)
        check = checks.is_slope(complete, -score, symbol)
        lines.add(
            "Differentiate again, and change the sign.",
            check,
            r"I_{\mathrm{complete}}",
            "=",
            complete,
        )
        parts = [self._variance(c.cells, slopes, c.count, -1) for c in self.hidden]
        missing = total([*parts, self._variance(self.unseen, slopes, self.size, 1)])
        reason = (
            "The variance of the complete score, since each count splits as a multinomial. A "
            "cell adds the slope of its log-probability for each object in it."
        )
        lines.add(reason, "given", r"I_{\mathrm{missing}}", "=", missing)
        chances = block.probabilities.items()
        observed = -sp.Add(*(y * slope(slope(p, symbol) / p, symbol) for y, p in chances))
        lines.add(
            "Their difference is minus the second derivative of the observed log-likelihood.",
            checks.equal(lines.meant(complete - missing), observed),
            r"I_{\mathrm{complete}} - I_{\mathrm{missing}}",
            rf"= -\frac{{\partial^{{2}} \ell}}{{\partial {write(symbol)}^{{2}}}}",
        )
        return lines

    @staticmethod
    def _variance(
        cells: Sequence[sp.Symbol], slopes: Mapping[sp.Symbol, sp.Expr], count: sp.Expr, sign: int
    ) -> sp.Expr:
        """Of a multinomial's share of the score, or with `sign` 1 of a negative multinomial's."""
        if len(cells) == 2 and sign < 0:
            gap = slopes[cells[1]] - slopes[cells[0]]
            gap = -gap if gap.could_extract_minus_sign() else gap
            return product(ratio(sp.Mul(*cells), count), gap**2) if gap != 0 else sp.S.Zero
        mean = sp.Add(*(cell * slopes[cell] for cell in cells))
        return sp.Add(*(cell * slopes[cell] ** 2 for cell in cells)) + sign * mean**2 / count

    def comparison(self, point: Floats) -> Comparison:
        block = self.block
        at = dict(zip(block.parameters, map(sp.Float, point), strict=True))
        chances = np.array([chance.xreplace(at) for chance in block.probabilities.values()], float)
        names = [self.work.name(count) for count in block.counts]
        expected = abs(chances) * float(block.size)
        return Comparison([Tally(block.name, names, block.data.counts, expected)])
