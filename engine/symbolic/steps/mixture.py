"""From the densities to the E-step, for a mixture of named distributions."""

from collections.abc import Iterator

import sympy as sp

from engine.numerals import latex
from engine.symbolic.algebra.families import M, N, V, X
from engine.symbolic.algebra.identities import vanishes
from engine.symbolic.algebra.model import Component, MixtureModel
from engine.symbolic.algebra.notation import Notation, joined
from engine.symbolic.results import Formula, Step
from engine.symbolic.steps.style import chain, claim, equation, step
from engine.symbolic.steps.work import Work

ROOT_OF_TWO_PI = sp.Symbol("root")


class Letters:
    """Row i holds the value x, seen c times; r is its chance of coming from a component."""

    def __init__(self, work: Work) -> None:
        assert isinstance(work.model, MixtureModel)
        self.model, self.style = work.model, work.style
        self.components = list(enumerate(work.model.components, 1))
        self.i, self.j, self.value, self.f, self.g, self.tail = map(work.style.letter, "ijxfgG")
        self.x, self.c = (work.style.letter(f"{letter}_{{{self.i}}}") for letter in "xc")

    def of(self, head: str, component: object) -> str:
        """A quantity of row i and one component."""
        return self.style.letter(f"{head}_{{{self.i}{component}}}")

    def write(self, notation: Notation, value: str) -> Notation:
        return notation.renamed({X: value, ROOT_OF_TWO_PI: r"\sqrt{2 \pi}"})

    def joint(self, notation: Notation, row: int, value: str) -> str:
        weight = self.model.components[row - 1].weight
        factor = (
            ""
            if weight == 1
            else rf"{notation.bracketed(weight) if weight.is_Add else notation(weight)} \, "
        )
        return f"{factor}{self.f}_{{{row}}}({value})"


def _density(letters: Letters, row: int, component: Component) -> Formula:
    law, write = component.distribution, letters.write(letters.style.plain, letters.value)
    caption = f"Component {row}, {letters.model.spec.components[row - 1].distribution.strip()}:"
    left = f"{letters.f}_{{{row}}}({letters.value})"
    if law.support.lowest == law.support.highest:
        where = rf"\text{{if }} {letters.value} = {write(law.mean)}"
        return Formula((left, rf"= 1 \;\; {where},", r"\;\text{else } 0"), caption=caption)
    density = law.density
    if density.has(sp.pi):
        density = density * sp.sqrt(2 * sp.pi) / ROOT_OF_TWO_PI
    return equation(left, write, density, caption=caption)


def model_step(work: Work) -> Step:
    letters, data = Letters(work), work.model.data
    parts = [
        (letters.joint(work.style.plain, row, letters.value),) for row, _ in letters.components
    ]
    whole = Formula(chain(f"{letters.g}({letters.value})", joined(parts, "+")))
    sources = "one of these components" if len(parts) > 1 else "this distribution"
    censored = int(data.censored_counts.sum())
    weights = sp.Add(*(component.weight for _, component in letters.components))
    supports = [component.distribution.support for _, component in letters.components]
    return step(
        f"Each of n = {int(data.size):,} values comes from {sources}.",
        [whole, *(_density(letters, *pair) for pair in letters.components), *work.style.definition],
        [
            f"Right-censored values, here {censored:,}, are known only to lie above what was "
            "recorded." * bool(censored),
            "A value that a discrete component can give is taken to come from a discrete one, "
            "since a density gives it probability 0." * (len({s.discrete for s in supports}) > 1),
            *work.style.legend,
        ],
        [
            claim(
                "The weights sum to 1 for all values of the parameters.",
                vanishes(weights - 1),
                "Their sum less 1, brought over one denominator, is the zero polynomial.",
            )
        ][: len(parts) - 1],
    )


def complete_step(work: Work) -> Step:
    letters, style = Letters(work), work.style
    alone = len(letters.components) == 1
    terms = [
        (
            rf"\sum_{{{letters.i}}} {letters.c} \, {'' if alone else letters.of('z', row)} "
            rf"\log \left[{letters.joint(style.plain, row, letters.x)}\right]",
        )
        for row, _ in letters.components
    ]
    hidden = ["the component that each value came from"] * (not alone)
    hidden += ["the true value behind each censored one"] * letters.model.is_censored
    return step(
        f"The complete data would add {' and '.join(hidden)}. This would be their log-likelihood."
        if hidden
        else "Nothing is hidden here, so the data are already complete.",
        [Formula(chain(rf"\ell_{{\mathrm{{complete}}}}({style.theta})", joined(terms, "+")))],
        [
            "Row i of the data holds the value xᵢ, seen cᵢ times."
            + " The share of those that came from component j is zᵢⱼ." * (not alone)
        ],
    )


def observed_step(work: Work) -> Step:
    letters, style = Letters(work), work.style
    censored = letters.model.is_censored
    exact = rf"{letters.i} \;\mathrm{{exact}}" if censored else letters.i
    terms = [(rf"\sum_{{{exact}}} {letters.c} \log {letters.g}({letters.x})",)]
    formulas = []
    if censored:
        rows = rf"{letters.i} \;\mathrm{{censored}}"
        terms.append(
            (rf"\sum_{{{rows}}} {letters.c} \log P({letters.style.letter('X')} > {letters.x})",)
        )
    formulas.append(Formula(chain(rf"\ell({style.theta})", joined(terms, "+"))))
    return step("The log-likelihood of what was seen, which EM climbs.", formulas)


def conditional_step(work: Work) -> Step:
    letters, current = Letters(work), work.style.current
    joints = [letters.joint(current, row, letters.x) for row, _ in letters.components]
    formulas = []
    if len(joints) > 1:
        below = " + ".join(joints) if len(joints) <= 3 else f"{letters.g}({letters.x})"
        formulas = [
            Formula((letters.of("r", row), rf"= \frac{{{joint}}}{{{below}}}"))
            for row, joint in enumerate(joints, 1)
        ]
    bayes = "By Bayes' rule at the current parameters, xᵢ came from component j with chance rᵢⱼ."
    sentences = [bayes] * bool(formulas)
    remarks = []
    if letters.model.is_censored:
        sentences.append("A censored value has the component's distribution above x, with mean u.")
        remarks = [
            "For a censored row, each component's chance of a value above x takes the place of its "
            "density in r." * bool(formulas),
            "For an exact row, u is the value itself.",
        ]
        formulas += _tails(letters)
        if any(c.family == "Normal" for _, c in letters.components):
            remarks.append(
                "v is the variance above x, and 0 for an exact row. The hazard is the standard "
                "normal density divided by its upper tail."
            )
        if any(c.family in ("Poisson", "Binomial", "Bernoulli") for _, c in letters.components):
            remarks.append("tail(x, …) is the logarithm of the chance of a value above x.")
    return step(" ".join(sentences) or "Nothing is hidden, so there is none.", formulas, remarks)


def _tails(letters: Letters) -> Iterator[Formula]:
    write = letters.write(letters.style.current, letters.x)
    for row, component in letters.components:
        law = component.distribution
        yield equation(letters.of("u", row), write, law.tail_mean)
        if V in component.statistics:
            yield equation(letters.of("v", row), write, law.tail_variance)


def definitions(work: Work) -> dict[sp.Symbol, str]:
    """Each statistic as a sum over the data, in LaTeX."""
    letters, write, found = Letters(work), work.style.plain, {}
    for row, component in letters.components:
        x = letters.of("u", row) if letters.model.is_censored else letters.x
        share = rf" \, {letters.of('r', row)}" * (len(letters.components) > 1)
        total = rf"\sum_{{{letters.i}}} {letters.c}{share}"
        own, at = component.statistics, letters.write(write, x)
        found[own[N]] = total
        for symbol, term in component.distribution.sums.items():
            found[own[symbol]] = rf"{total} \, {at.bracketed(term)}"
        if M in own:
            square = rf"\left({x} - {write(own[M])}\right)^{{2}}"
            if letters.model.is_censored:
                square = rf"\left[{square} + {letters.of('v', row)}\right]"
            found[own[M]] = rf"\frac{{{total} \, {x}}}{{{total}}}"
            found[own[V]] = rf"{total} \, {square}"
    return found


def e_step(work: Work) -> Step:
    values = dict(zip(work.model.statistics, work.problem.e_step(work.problem.start), strict=True))
    formulas = []
    for symbol, definition in definitions(work).items():
        pieces = chain(work.style.plain(symbol), (definition,))
        first = rf"\approx {latex(values[symbol])} \;\;\text{{at the start}}"
        formulas.append(Formula(pieces, (*pieces, first)))
    return step(
        "The complete data enter their log-likelihood only through these sums, so the E-step "
        "takes the expected value of each under the current parameters.",
        formulas,
    )
