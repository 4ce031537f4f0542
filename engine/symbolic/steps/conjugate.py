"""A hidden number's distribution given the data, found by collecting the log-density in it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

import sympy as sp

from engine.symbolic.algebra.notation import Named, Over
from engine.symbolic.proofs import lines as checks
from engine.symbolic.proofs import statements
from engine.symbolic.results import Claim, Formula
from engine.symbolic.statements.integrals import Integral
from engine.symbolic.statements.writing import Writer
from engine.symbolic.steps.densities import tidied
from engine.symbolic.steps.lines import CONSTANT, Lines, product, total, words
from engine.symbolic.steps.solving import cancelled
from engine.symbolic.steps.style import chain, claim

MOST_CASES = 8


def conjugacy(writer: Writer, integral: Integral) -> Claim:
    lines = [writer.model.lines[index] for index in integral.lines]
    names = words([line.name for line in lines])
    return claim(
        f"Given the data, {names} {'have' if lines[1:] else 'has'} this {integral.method} "
        "distribution.",
        statements.is_conjugate(writer.model, integral),
        f"Each term of the log-density, less its collected parts, has a derivative in {names} "
        "that is identically 0.",
    )


def posteriors(writer: Writer, integral: Integral) -> tuple[list[Formula], list[Lines]]:
    """One for each set of terms that the finite variables can give the hidden numbers."""
    model, cases = writer.model, defaultdict(list)
    lines = [model.lines[index] for index in integral.lines]
    symbols, per = [line.symbol for line in lines], lines[0].per
    outer = [index for index, line in enumerate(model.lines) if not per or line.per == per]
    for place in range(len(model.configurations)):
        cases[writer.given([place], outer)].append(place)
    alike: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for places in cases.values():
        numbers = {n for place in places for n in model.configurations[place].terms}
        alike[tuple(sorted(n for n in numbers if writer.pieces[n].density.has(*symbols)))] += places
    found = [
        _Posterior(writer, integral, own, writer.given(places, outer), outer)
        for own, places in islice(alike.items(), MOST_CASES)
    ]
    return [formula for one in found for formula in one.formulas()], [
        one.lines for one in found if integral.naturals
    ]


class _Posterior:
    def __init__(
        self,
        writer: Writer,
        integral: Integral,
        numbers: Sequence[int],
        condition: str,
        outer: Sequence[int],
    ) -> None:
        self.writer, self.integral, self.numbers = writer, integral, numbers
        model = writer.model
        own = [model.lines[index] for index in integral.lines]
        self.symbols, self.names = (
            [line.symbol for line in own],
            r",\, ".join(map(writer.variable, own)),
        )
        later = (
            line
            for line in model.numbers
            if line not in own and any(writer.pieces[n].density.has(line.symbol) for n in numbers)
        )
        self.known = r",\, ".join(filter(None, [condition, *map(writer.variable, later)]))
        self.given = r"\text{data}" + rf",\, {self.known}" * bool(self.known)
        rows = [s for s in (*model.symbols, *writer.hidden) if s not in self.symbols]
        self.lines = Lines(
            "the distribution of {}, given the data",
            [line.name for line in own],
            writer.write,
            rows=rows,
        )
        self.signs: dict[int, sp.Expr] = {}
        signs: dict[str, sp.Expr] = {}
        for number in numbers:
            line = model.lines[writer.pieces[number].line or 0]
            if own[0].per and line.per != own[0].per:
                inner = writer.given(
                    writer.places[number], set(range(len(model.lines))) - set(outer)
                )
                members = rf"{writer.groups.get(line.per, 'i')} \in {writer.groups[own[0].per]}"
                sign = rf"\sum_{{{members}" + rf",\, {inner}" * bool(inner) + "}"
                sign += f" {writer.weight}" * (writer.is_weighted and not line.per)
                self.signs[number] = signs.setdefault(sign, Named(sign))

    def _summed(self, number: int, value: sp.Expr) -> sp.Expr:
        """Over the group's rows, if the term is one row's."""
        value = self.writer.own(value, self.writer.pieces[number].line)
        return Over(self.signs[number], value) if number in self.signs and value != 0 else value

    def formulas(self) -> Iterator[Formula]:
        lines, integral, pieces = self.lines, self.integral, self.writer.pieces
        terms = {
            n: tidied(pieces[n].density).as_independent(*self.symbols, as_Add=True)[1]
            for n in self.numbers
        }
        density = total(
            part for n, value in terms.items() for part in sp.Add.make_args(self._summed(n, value))
        )
        left = rf"\log {self.writer.p}({self.names} \mid {self.given})"
        if not integral.naturals:
            caption = "By Bayes' rule, the terms of the complete log-density that hold it:"
            yield Formula((*chain(left, lines.write.pieces(density)), CONSTANT), caption=caption)
            return
        lines.given(
            left,
            density,
            "Bayes' rule: keep the terms of the complete log-density that hold it.",
            "=",
            CONSTANT,
        )
        naturals = [self._natural(side) for side in range(len(integral.statistics))]
        pairs = list(zip(naturals, integral.statistics, strict=True))
        collected = total(
            product(natural, statistic) for natural, statistic in pairs if natural != 0
        )
        lines.equals_but_for_a_constant(collected, "Multiply out, and collect.", self.symbols)
        if self.symbols[1:]:
            caption = (
                "This is quadratic, so the distribution is normal. Its precision matrix is minus "
                "the second derivative, and its mean is where the slope is 0:"
            )
            yield Formula((*chain(left, lines.write.pieces(collected)), CONSTANT), caption=caption)
        elif integral.method == "Normal":
            yield from self._normal(naturals[0])
        else:
            yield from self._gamma_or_beta(*naturals)

    def _natural(self, side: int, scale: int = 1) -> sp.Expr:
        parts = []
        for number in self.numbers:
            if naturals := self.integral.naturals.get(number):
                value = cancelled(scale * naturals[side])
                if number not in self.signs:
                    parts.append(self._summed(number, value))
                elif value != 0:
                    # What is the same in every row stands outside the sum.
                    fixed, varying = value.as_independent(
                        *self.writer.model.symbols, *self.writer.hidden, as_Add=False
                    )
                    parts.append(fixed * self._summed(number, varying))
        return sp.Add(*parts)

    def _moment(self, value: sp.Expr, kind: str = "E") -> str:
        given = rf" \mid {self.known}" * bool(self.known)
        return rf"\mathrm{{{kind}}}[{self.lines.write(value)}{given}]"

    def _distributed(self, *arguments: sp.Expr) -> Formula:
        write = self.lines.write
        listed = r",\, ".join(map(write, arguments))
        law = rf"\mathrm{{{self.integral.method}}}\left({listed}\right)"
        return Formula((rf"{self.names} \mid {self.given}", rf"\sim {law}"))

    def _normal(self, first: sp.Expr) -> Iterator[Formula]:
        lines, (u,), precision = self.lines, self.symbols, self._natural(1, -2)
        variance = lines.named(self._moment(u, "Var"), 1 / precision)
        mean = lines.named(self._moment(u), first / precision)
        square = Named(rf"\left({self.names} - {mean.name}\right)^{{2}}")
        lines.meanings[square] = (u - mean) ** 2
        reason = (
            "Complete the square, with the mean and variance given above. This is a normal "
            "log-density."
        )
        lines.equals_but_for_a_constant(-square / (2 * variance), reason, self.symbols)
        yield self._distributed(mean, sp.sqrt(variance))
        yield Formula(chain(rf"1 / {variance.name}", lines.write.pieces(precision)))
        first_piece, *rest = lines.write.pieces(first)
        yield Formula((rf"{mean.name} / {variance.name}", f"= {first_piece}", *rest))
        yield Formula((self._moment(u**2), rf"= {mean.name}^{{2}} + {variance.name}"))

    def _gamma_or_beta(self, first: sp.Expr, second: sp.Expr) -> Iterator[Formula]:
        """A statistic's mean is the slope of the logarithm of the density's normaliser."""
        lines, (u,), a, b = self.lines, self.symbols, sp.Dummy(), sp.Dummy()
        if self.integral.method == "Gamma":
            values = {a: first + 1, b: self._natural(1, -1)}
            density, normaliser = (a - 1) * sp.log(u) - b * u, sp.loggamma(a) - a * sp.log(b)
            means, signs = (sp.digamma(a) - sp.log(b), a / b), (1, -1)
        else:
            values = {a: first + 1, b: second + 1}
            density = (a - 1) * sp.log(u) + (b - 1) * sp.log(1 - u)
            normaliser = sp.loggamma(a) + sp.loggamma(b) - sp.loggamma(a + b)
            means, signs = (
                (sp.digamma(a) - sp.digamma(a + b), sp.digamma(b) - sp.digamma(a + b)),
                (1, 1),
            )
        yield (law := self._distributed(*values.values()))
        check = checks.equal_but_for_a_constant(
            lines.meant(lines.last), lines.meant(density.xreplace(values)), self.symbols
        )
        lines.add(
            f"That is the log-density of a {self.integral.method.lower()} distribution.",
            check,
            law.symbols,
        )
        for statistic, mean, sign, own in zip(
            self.integral.statistics, means, signs, (a, b), strict=True
        ):
            pieces = chain(
                self._moment(statistic),
                lines.write.pieces(
                    mean.replace(sp.polygamma, lambda _, x: Digamma(x)).xreplace(values)
                ),
            )
            reason = (
                "Differentiate the logarithm of its normalising constant"
                + ", where ψ = (log Γ)′" * mean.has(sp.polygamma)
            )
            lines.add(f"{reason}.", checks.is_slope(sign * mean, normaliser, own), pieces)
            yield Formula(pieces)


class Digamma(sp.Function):
    """ψ, left as it stands where SymPy would write out its value."""
