"""The lines of working for a multinomial sample: Bayes' rule, Q and the information."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import sympy as sp

from engine.symbolic.algebra.functions import slope
from engine.symbolic.algebra.notation import (
    Named,
    NamedProduct,
    NamedSum,
    Notation,
    subscripted,
)
from engine.symbolic.algebra.typed import ATOM, SUM, Typed
from engine.symbolic.blocks.cells import Category, Cells
from engine.symbolic.proofs import lines as checks
from engine.symbolic.steps.explanation import Explanation
from engine.symbolic.steps.lines import Lines, product, ratio, total
from engine.symbolic.steps.solving import cancelled, partial, score_of
from engine.symbolic.steps.work import Work

# With more cells than this, formulas have an index for the cell.
MOST_WRITTEN_OUT = 12
MOST_INFORMED = 3


class CellWorking(Explanation):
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
        self.c, self.d, self.j, self.x, self.y = map(self.style.letter, "cdjxy")
        self._texts = {cell.name: cell.probability for cell in work.model.spec.cells}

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

    @cached_property
    def _category_chances(self) -> dict[sp.Symbol, sp.Expr]:
        block = self.block
        if not self.style.plain.decimals:
            return {y: block.shortest(value) for y, value in block.probabilities.items()}
        sums = {c.count: sp.Add(*map(block.cells.get, c.cells)) for c in block.categories}
        return {y: ratio(value, block.seen_chance) for y, value in sums.items()}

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

    def _expected(self, cell: sp.Symbol) -> sp.Expr:
        count, share = self.block.count_of.get(cell, self.size), self._share(cell)
        return (
            product(count, share) if share.is_Mul and self.style.plain.decimals else count * share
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
