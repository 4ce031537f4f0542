"""From the densities to the E-step, for a mixture of named distributions."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

import numpy as np
import sympy as sp

from engine.arrays import Floats
from engine.numerals import latex
from engine.symbolic.algebra.families import M, N, V, X
from engine.symbolic.algebra.functions import indicator
from engine.symbolic.algebra.identities import vanishes
from engine.symbolic.algebra.notation import Named, NamedProduct, Notation, Over, joined
from engine.symbolic.algebra.typed import PRODUCT
from engine.symbolic.blocks.components import Component, Components
from engine.symbolic.numeric.arithmetic import FLOAT64
from engine.symbolic.numeric.program import Data
from engine.symbolic.proofs import lines as checks
from engine.symbolic.results import Formula, Step
from engine.symbolic.steps.densities import TWO_PI
from engine.symbolic.steps.explanation import Explanation
from engine.symbolic.steps.hidden import MOMENTS, Cause, bayes
from engine.symbolic.steps.lines import Lines, condensed
from engine.symbolic.steps.louis import complete_information
from engine.symbolic.steps.style import chain, claim, equation, step
from engine.symbolic.steps.tallies import Column, Comparison, Rows, compared
from engine.symbolic.steps.work import Work

MOST_WRITTEN_OUT = 3


class MixtureExplained(Explanation):
    """Row i holds the value x, seen c times; r is its chance of coming from a component."""

    def __init__(self, work: Work, block: Components) -> None:
        self.work, self.block, self.style = work, block, work.style
        self.components = list(enumerate(block.components, 1))
        self.several = len(self.components) > 1
        self.i, self.j, self.value, self.f, self.g = map(work.style.letter, "ijxfg")
        self.x, self.c = (work.style.letter(f"{letter}_{{{self.i}}}") for letter in "xc")
        is_weighted = (block.data.counts != 1).any() or (block.data.censored_counts != 1).any()
        self.rows = rf"\sum_{{{self.i}}}" + f" {self.c}" * bool(is_weighted)
        self.write = self.style.plain.renamed({X: self.x})

    @property
    def steps(self) -> Mapping[str, Callable[[], Step]]:
        return {
            "model": self.model,
            "complete": self.complete,
            "observed": self.observed,
            "conditional": self.conditional,
            "e-step": self.e_step,
        }

    def _of(self, head: str, component: object) -> str:
        """A quantity of row i and one component."""
        return self.style.letter(f"{head}_{{{self.i}{component}}}")

    def _joint(self, write: Notation, row: int, value: str) -> str:
        weight = self.style.typed(self.work.model.spec.components[row - 1].weight, write)
        factor = rf"{weight.within(PRODUCT)} \, " * (self.block.components[row - 1].weight != 1)
        return f"{factor}{self.f}_{{{row}}}({value})"

    @staticmethod
    def _density(component: Component) -> sp.Expr:
        law = component.distribution
        if law.support.lowest == law.support.highest:
            return indicator(X, law.mean)
        if law.density.has(sp.pi):
            centre, spread = component.arguments
            return sp.exp(-((X - centre) ** 2) / (2 * spread**2)) / (spread * sp.sqrt(TWO_PI))
        return law.density

    def model(self) -> Step:
        block, write = self.block, self.style.plain.renamed({X: self.value})
        parts = [(self._joint(write, row, self.value),) for row, _ in self.components]
        whole = Formula(chain(f"{self.g}({self.value})", joined(parts, "+")))
        densities = condensed(
            (
                Formula(
                    (
                        *chain(f"{self.f}_{{{row}}}({self.value})", write.pieces(self._density(c))),
                        rf"\qquad {self.style.typed(typed.distribution, write).latex}",
                    )
                )
                for (row, c), typed in zip(
                    self.components, self.work.model.spec.components, strict=True
                )
            ),
            len(parts) + 1,
        )
        sources = "one of these components" if self.several else "this distribution"
        censored = int(block.data.censored_counts.sum())
        has_point = any(support.lowest == support.highest for support in block.supports)
        return step(
            f"Each of n = {int(block.size):,} values comes from {sources}.",
            [whole, *densities],
            [
                "A statement in square brackets counts as 1 if it is true, and else as 0."
                * has_point,
                f"Right-censored values, here {censored:,}, are known only to lie above what was "
                "recorded." * bool(censored),
                "A value that a discrete component can give is taken to come from a discrete one, "
                "since a density gives it probability 0."
                * (len({support.discrete for support in block.supports}) > 1),
            ],
            [
                claim(
                    "The weights sum to 1 for all values of the parameters.",
                    vanishes(sp.Add(*(c.weight for c in block.components)) - 1),
                    "Their sum less 1, brought over one denominator, is the zero polynomial.",
                )
            ][: len(parts) - 1],
        )

    def complete(self) -> Step:
        write = self.write
        terms = [
            (
                rf"{self.rows} \, {self._of('z', row) * self.several} \log "
                rf"\left[{self._joint(write, row, self.x)}\right]",
            )
            for row, _ in self.components
        ]
        remark = "Row i of the data holds the value xᵢ" + ", seen cᵢ times" * (self.c in self.rows)
        remark += ". The share of it that came from component j is zᵢⱼ" * self.several
        if len(terms) > MOST_WRITTEN_OUT:
            weight, j = self.style.letter(r"\pi"), self.j
            joint = rf"{weight}_{{{j}}} \, {self.f}_{{{j}}}({self.x})"
            terms = [
                (rf"\sum_{{{j}}} {self.rows} \, {self._of('z', j)} \log \left[{joint}\right]",)
            ]
            remark += ", and πⱼ is that component's weight"
        hidden = ["the component that each value came from"] * self.several
        hidden += ["the true value behind each censored one"] * self.block.is_censored
        return step(
            f"The complete data would add {' and '.join(hidden)}. This would be their "
            "log-likelihood."
            if hidden
            else "Nothing is hidden here, so the data are already complete.",
            [
                Formula(
                    chain(rf"\ell_{{\mathrm{{complete}}}}({self.style.theta})", joined(terms, "+"))
                )
            ],
            [f"{remark}."],
        )

    def observed(self) -> Step:
        def over(kind: str) -> str:
            return self.rows.replace(f"{{{self.i}}}", rf"{{{self.i} \;\mathrm{{{kind}}}}}", 1)

        censored = self.block.is_censored
        terms = [(rf"{over('exact') if censored else self.rows} \log {self.g}({self.x})",)]
        terms += [(rf"{over('censored')} \log P({self.style.letter('X')} > {self.x})",)] * censored
        formula = Formula(chain(rf"\ell({self.style.theta})", joined(terms, "+")))
        return step("The log-likelihood of what was seen, which EM climbs.", [formula])

    def conditional(self) -> Step:
        write, sentences, remarks = self.write, [], []
        formulas: list[Formula] = []
        working: list[Lines] = []
        if self.several:
            causes = [
                Cause(
                    f"component {row}",
                    self._of("r", row),
                    [self._joint(write, row, self.x)],
                    [c.weight, self._density(c)],
                )
                for row, c in self.components
            ]
            below = f"{self.g}({self.x})" * (len(causes) > MOST_WRITTEN_OUT)
            formulas, working = bayes(causes, write, below)
            sentences.append(
                "By Bayes' rule, xᵢ came from component j with chance rᵢⱼ. A row's chances sum to "
                "1, and the parameters in them are the current ones."
            )
        if self.block.is_censored:
            sentences.append(
                "A censored value has the component's distribution above x, with mean u."
            )
            families = {component.family for component in self.block.components}
            remarks = [
                "For a censored row, each component's chance of a value above x takes the place of "
                "its density in r." * self.several,
                "For an exact row, u is the value itself.",
                "v is the variance above x, and 0 for an exact row. φ and Φ are the standard "
                "normal "
                "density and distribution function." * ("Normal" in families),
                "tail(x, …) is the logarithm of the chance of a value above x."
                * bool(families & {"Poisson", "Binomial", "Bernoulli"}),
            ]
            for row, component in self.components:
                law = component.distribution
                formulas.append(equation(self._of("u", row), write, law.tail_mean))
                if V in component.statistics:
                    formulas.append(equation(self._of("v", row), write, law.tail_variance))
                if law.support.lowest < law.support.highest:
                    working.append(self._tail(row, component))
            working += (
                MOMENTS[name]("a censored value")[1] for name in MOMENTS if name in families
            )
        sentence = " ".join(sentences) or "Nothing is hidden, so there is none."
        return step(sentence, condensed(formulas), remarks, working=working)

    def _tail(self, row: int, component: Component) -> Lines:
        law, lines = (
            component.distribution,
            Lines("the mean above x, in {}", f"component {row}", self.write),
        )
        t, density = self.style.letter("t"), f"{self.f}_{{{row}}}({self.style.letter('t')})"
        sign, end = (
            (rf"\sum_{{{t} > {self.x}}}", "")
            if law.support.discrete
            else (rf"\int_{{{self.x}}}^{{\infty}}", rf" \, d{t}")
        )
        reason = (
            "Given that the value lies above x, its distribution is cut off there and scaled to 1."
        )
        lines.add(
            reason,
            "given",
            self._of("u", row),
            rf"= \frac{{{sign} {t} \, {density}{end}}}{{{sign} {density}{end}}}",
        )
        check = checks.is_tail_mean(law, self.work.model.region.inside)
        general = component.family in MOMENTS
        reason = (
            "By the general result below, with U infinite." if general else "Carry out the sums."
        )
        lines.add(reason, check, "=", law.tail_mean)
        return lines

    def _head(self, row: int) -> str:
        return self.rows + rf" \, {self._of('r', row)}" * self.several

    @cached_property
    def definitions(self) -> Mapping[sp.Symbol, str]:
        write, found, censored = self.style.plain, {}, self.block.is_censored
        for row, component in self.components:
            x, whole = self._of("u", row) if censored else self.x, self._head(row)
            own, at = component.statistics, write.renamed({X: x})
            found[own[N]] = whole if whole != rf"\sum_{{{self.i}}}" else self.style.letter("n")
            for symbol, term in component.distribution.sums.items():
                found[own[symbol]] = rf"{whole} \, {at.bracketed(term)}"
            if M in own:
                square = rf"\left({x} - {write(own[M])}\right)^{{2}}"
                square = rf"\left[{square} + {self._of('v', row)}\right]" if censored else square
                found[own[M]] = rf"\frac{{{whole} \, {x}}}{{{found[own[N]]}}}"
                found[own[V]] = rf"{whole} \, {square}"
        return found

    def e_step(self) -> Step:
        work, formulas = self.work, []
        values = dict(
            zip(work.model.statistics, work.problem.e_step(work.problem.start), strict=True)
        )
        for symbol, definition in self.definitions.items():
            pieces = chain(self.style.plain(symbol), (definition,))
            first = rf"\approx {latex(values[symbol])} \;\;\text{{at the start}}"
            formulas.append(Formula(pieces, (*pieces, first)))
        return step(
            "The complete data enter their log-likelihood only through these sums, so the E-step "
            "takes the expected value of each under the current parameters.",
            condensed(formulas, len(formulas) + 1),
        )

    def _terms(self, row: int) -> tuple[sp.Expr, sp.Expr]:
        """The sum over the rows for a component, and one row's complete log-density."""
        component = self.block.components[row - 1]
        law = component.distribution
        each = {N: sp.S.One, M: X, V: sp.S.Zero, **law.sums}
        head = Named(self._head(row) + r" \, \mathrm{E}" * self.block.is_censored)
        return head, self._q(component).xreplace(each)

    def _q(self, component: Component) -> sp.Expr:
        law = component.distribution
        logs = (
            w * sp.log(base) for w, base in ((N, component.weight), *law.logs) if base.free_symbols
        )
        terms = sp.Add.make_args(sp.Add(*logs, law.rest))
        return sp.Add(*(term for term in terms if term.has(*self.block.parameters)))

    def to_q(self) -> Iterator[Lines]:
        for row, component in self.components:
            (head, body), own = self._terms(row), component.statistics
            if body == 0:
                continue
            lines = Lines("the part of Q from {}", f"component {row}", self.write, rows=[X])
            lines.meanings = {
                own[s]: Over(head, v) for s, v in {N: 1, **component.distribution.sums}.items()
            }
            if M in own:
                lines.meanings[own[M]] = Over(head, X) / own[N]
                lines.meanings[own[V]] = Over(head, (X - own[M]) ** 2)
            joint = lines.named(
                self._joint(self.write, row, self.x),
                component.weight * self._density(component),
                NamedProduct,
            )
            reason = "In the complete log-likelihood, what is hidden takes its expected value."
            lines.given(f"Q_{{{row}}}", Over(head, sp.log(joint)), reason)
            unknowns = self.block.parameters
            lines.equals_but_for_a_constant(
                Over(head, body), "Put in the density, and take its logarithm.", unknowns
            )
            reason = "Write the sums by their names" + ", with each square taken about the mean" * (
                M in own
            )
            lines.equals_but_for_a_constant(
                self._q(component).xreplace(own), f"{reason}.", unknowns
            )
            yield lines

    def information(self) -> Iterator[Lines]:
        terms = [
            (lambda _, own=head: own, body)
            for head, body in map(self._terms, dict(self.components))
        ]
        names = {symbol: self.work.name(symbol) for symbol in self.block.parameters}
        return complete_information(terms, names, self.write)

    def comparison(self, point: Floats) -> Comparison:
        data = self.block.data

        def above(values: Floats) -> Floats:
            ends, places = np.unique(values, return_inverse=True)
            tails, finite = (ends < 0).astype(float), np.isfinite(ends)
            if not finite.any():
                return tails[places]
            rows = Data(np.zeros(0), np.zeros(0), ends[finite], np.ones(finite.sum()))
            numeric = self.block.on(rows).compiled().on(rows, FLOAT64)
            tails[finite] = np.exp(numeric.log_probabilities(point))
            return tails[places]

        def chances(low: Floats, high: Floats) -> Floats:
            tails = above(np.concatenate([np.nextafter(low[0], -np.inf), high[0]]))
            return np.subtract(*tails.reshape(2, -1)).clip(0)

        low = np.concatenate([data.values, np.nextafter(data.censored, np.inf)])
        high = np.concatenate([data.values, np.full(len(data.censored), np.inf)])
        whole = all(
            s.whole or (s.lowest == s.highest and s.lowest % 1 == 0) for s in self.block.supports
        )
        weights = np.concatenate([data.counts, data.censored_counts])
        return compared(Rows(low[None], high[None], weights, [Column("x", True, whole)], chances))
