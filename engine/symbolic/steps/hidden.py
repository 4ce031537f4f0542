"""Working that does not depend on the notation: Bayes' rule, truncated moments, unseen rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sympy as sp

from engine.symbolic.algebra.indices import gathered
from engine.symbolic.algebra.notation import Factor, Named, NamedProduct, NamedSum, Notation
from engine.symbolic.proofs import lines as checks
from engine.symbolic.results import Formula
from engine.symbolic.steps.lines import Lines, product, ratio, total
from engine.symbolic.steps.style import chain

# In characters of LaTeX. A longer denominator, or one with fractions, is not written out.
LONGEST_BELOW = 220


@dataclass(frozen=True)
class Cause:
    """One hidden value: its `chance` in LaTeX, and its joint probability with the data.

    The probability is given twice: by the `names` of its factors, and as those `factors`.
    """

    subject: str
    chance: str
    names: Sequence[str]
    factors: Sequence[sp.Expr]


def bayes(
    causes: Sequence[Cause], write: Notation, below: str = ""
) -> tuple[list[Formula], list[Lines]]:
    """Each cause's chance given the data, and its working. `below` names the sum over them."""
    joints = [sp.Mul(*cause.factors) for cause in causes]
    common = sp.Mul(*set.intersection(*(set(sp.Mul.make_args(joint)) for joint in joints)))
    kept = [
        sp.Mul(*(f for f in sp.Mul.make_args(j) if f not in sp.Mul.make_args(common)))
        for j in joints
    ]
    cancelling = checks.weakest(
        checks.equal_products(j, k * common) for j, k in zip(joints, kept, strict=True)
    )
    names = [
        r" \, ".join(text or cause.names[at] for at, text in gathered(cause.names, r"\prod"))
        for cause in causes
    ]
    whole = total((NamedSum if own.is_Add else NamedProduct)(write(own)) for own in kept)
    is_short = (
        len(causes) <= 3 and len(write(whole)) <= LONGEST_BELOW and r"\frac" not in write(whole)
    )
    formulas, working = [], []
    for cause, name, joint, own in zip(causes, names, joints, kept, strict=True):
        working.append(lines := Lines("Bayes' rule for {}", cause.subject, write))
        reason = (
            "Bayes' rule: the joint probability with the data, over its sum for all hidden values."
        )
        lines.add(
            reason, "given", cause.chance, rf"= \frac{{{name}}}{{{below or ' + '.join(names)}}}"
        )
        written = product(*(Factor(f) if f.is_Mul else f for f in cause.factors))
        reason = (
            "The denominator is the same for every hidden value. Put in the model's distributions."
        )
        lines.then(
            written,
            reason,
            checks.equal_products(written.replace(Factor, sp.Id), joint),
            r"\propto",
        )
        if common != 1:
            lines.then(
                own, "Cancel the factors that every hidden value has.", cancelling, r"\propto"
            )
        if is_short:
            share = Named(rf"\frac{{{write(own)}}}{{{write(whole)}}}")
            lines.then(share, "Scale the chances to sum to 1.", cancelling)
            formulas.append(Formula(chain(cause.chance, (write(share),))))
        else:
            first, *rest = write.pieces(own)
            formulas.append(
                Formula(
                    (cause.chance, rf"\propto {first}", *rest),
                    caption="Scaled to sum to 1:" * (not formulas),
                )
            )
    return formulas, working


class normal_density(sp.Function):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -self.args[0] * self


class normal_below(sp.Function):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return normal_density(self.args[0])


class Moments:
    """The working for a value that is seen only between L and U, in letters of its own."""

    def __init__(self, title: str, subject: str, letters: Sequence[str]) -> None:
        self.symbols = *_, self.x, self.a, self.b = [Named(letter) for letter in letters]
        self.lines = Lines(title, subject, Notation({}))

    def integral(self, body: sp.Expr) -> sp.Integral:
        return sp.Integral(body, (self.x, self.a, self.b))

    def mean(
        self, left: str, term: sp.Expr, density: sp.Expr, values: Sequence[sp.Expr], reason: str
    ) -> None:
        """`values` are the integrals of the density with the term and without it."""
        integrals = [self.integral(body) for body in (product(term, density), density)]
        given = "Given the interval, the density is cut off at its ends and scaled to 1."
        self.lines.given(left, ratio(*integrals), given)
        check = checks.weakest(map(checks.is_integral, integrals, values))
        self.lines.then(ratio(*values), reason, check)


def normal_moments(subject: str) -> tuple[list[Formula], Lines]:
    work = Moments("the moments of a truncated normal, for {}", subject, ("z", "L", "U"))
    (z, a, b), lines, phi = work.symbols, work.lines, normal_density
    mass, edges = normal_below(b) - normal_below(a), a * phi(a) - b * phi(b)
    reason = "Integrate: the derivative of φ(z) is −z φ(z)."
    work.mean(r"\mathrm{E}[Z]", z, phi(z), (phi(a) - phi(b), mass), reason)
    mean = lines.last
    work.mean(
        r"\mathrm{E}[Z^{2}]", z**2, phi(z), (total([mass, edges]), mass), "Integrate by parts."
    )
    lines.equals(square := total([sp.S.One, ratio(edges, mass)]), "Divide.")
    caption = (
        "A normal value is its mean plus Z standard deviations. Between L and U, in those units, "
        "with φ and Φ the standard normal density and distribution function:"
    )
    return [
        Formula(chain(r"\mathrm{E}[Z]", lines.write.pieces(mean)), caption=caption),
        Formula(chain(r"\mathrm{E}[Z^{2}]", lines.write.pieces(square))),
    ], lines


def exponential_mean(subject: str) -> tuple[list[Formula], Lines]:
    work = Moments(
        "the mean of a truncated exponential, for {}", subject, (r"\lambda", "x", "L", "U")
    )
    (rate, x, a, b), lines = work.symbols, work.lines
    first, last = sp.exp(-rate * a), sp.exp(-rate * b)
    top = total([product(a + 1 / rate, first), product(-sp.S.One, b + 1 / rate, last)])
    work.mean(
        r"\mathrm{E}[X]", x, rate * sp.exp(-rate * x), (top, first - last), "Integrate by parts."
    )
    mean = total([a, 1 / rate, product(-sp.S.One, ratio(product(b - a, last), first - last))])
    lines.equals(mean, "Divide. If U is infinite the last term is 0: the wait starts afresh at L.")
    caption = "For an exponential X of rate λ between L and U:"
    return [Formula(chain(r"\mathrm{E}[X]", lines.write.pieces(mean)), caption=caption)], lines


# The distributions whose truncated moments have a closed form.
MOMENTS: dict[str, Callable[[str], tuple[list[Formula], Lines]]] = {
    "Normal": normal_moments,
    "LogNormal": lambda subject: normal_moments(f"the logarithm of {subject}"),
    "Exponential": exponential_mean,
}


def unseen_number(write: Notation) -> Lines:
    lines = Lines("how many were never seen", "", write)
    seen, number = Named(r"P(\text{seen})"), Named(r"\mathrm{E}[\text{unseen}]")
    right = product(1 - seen, 1 + number)
    reason = (
        "Count the unseen draws before one is seen. If the first is unseen, the count starts "
        "again from 1."
    )
    lines.add(reason, "given", number, "=", right)
    lines.last = number - right
    lines.equation(
        number, ratio(1 - seen, seen), "Solve. So many are expected for each one seen.", 1 / seen
    )
    return lines


def forward_backward(state: Callable[[str], str], p: str, r: str) -> tuple[list[Formula], Lines]:
    """`state` writes the chain's state in a row. The lines are checked on a short general chain."""
    now, after = state("i"), state("i+1")
    move, row = rf"{p}({after} = l \mid {now} = j)", rf"{p}(\text{{row }} i+1 \mid {after} = l)"
    past, future = r"\text{rows up to } i", r"\text{rows after } i"
    forward = (r"\alpha_{i+1}(l)", r"= \sum_{j} \alpha_{i}(j) \,", rf"{move} \,", row)
    backward = (r"\beta_{i}(j)", rf"= \sum_{{l}} {move} \,", rf"{row} \,", r"\beta_{i+1}(l)")
    single = (f"{r}({now} = j)", r"\propto \alpha_{i}(j) \, \beta_{i}(j)")
    pair = (
        rf"{r}({now} = j,\, {after} = l)",
        r"\propto \alpha_{i}(j) \,",
        rf"{move} \,",
        rf"{row} \,",
        r"\beta_{i+1}(l)",
    )
    found, lines = checks.of_forward_backward(), Lines("forward-backward", "", Notation({}))
    lines.add(
        "Define the forward probability.", "given", r"\alpha_{i}(j)", rf"= {p}({past},\, {now} = j)"
    )
    lines.add("Sum over the state before, through which alone the past matters.", found[0], forward)
    lines.add(
        "Define the backward probability.",
        "given",
        r"\beta_{i}(j)",
        rf"= {p}({future} \mid {now} = j)",
    )
    lines.add("Sum over the next state.", found[1], backward)
    lines.add(
        "Bayes' rule. Given the state, the past and the future are independent.", found[2], single
    )
    lines.add("The same for two states in a row, which counts the moves.", found[3], pair)
    lines.note = (
        "Each line was checked against the sum over all paths, for a chain of two states and "
        "four rows with symbols for all its probabilities."
    )
    caption = (
        "Along the chain, the sum over all paths is taken a row at a time, forward and backward:"
    )
    return [Formula(forward, caption=caption), *map(Formula, (backward, single, pair))], lines
