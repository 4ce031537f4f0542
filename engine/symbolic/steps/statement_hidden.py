"""What a statement model's hidden values are, given the data, each with its working."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import sympy as sp

from engine.symbolic.algebra.families import X
from engine.symbolic.algebra.functions import indicator
from engine.symbolic.algebra.notation import Named, Over, joined
from engine.symbolic.blocks.statements import StatementBlock
from engine.symbolic.results import Claim, Formula, Step
from engine.symbolic.statements.integrals import Integral
from engine.symbolic.statements.line import Line
from engine.symbolic.statements.model import Piece
from engine.symbolic.statements.writing import Writer
from engine.symbolic.steps import hidden
from engine.symbolic.steps.conjugate import conjugacy, posteriors
from engine.symbolic.steps.densities import exponentiated, tidied
from engine.symbolic.steps.lines import Lines, condensed, words
from engine.symbolic.steps.style import chain, step

# Beyond these, Bayes' rule is given in general.
MOST_CAUSES = 16
MOST_FACTORS = 64
MOST_UNSEEN_VALUES = 3


@dataclass
class Page:
    formulas: list[Formula] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    working: list[Lines] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)

    def add(self, formulas: Sequence[Formula], *working: Lines) -> None:
        self.formulas += formulas
        self.working += working


def conditional_step(block: StatementBlock, writer: Writer) -> Step:
    model, page = block.model, Page()
    if finite := [line for line in model.lines if line.role == "finite" and model.is_unseen(line)]:
        if chain_line := model.chain:
            page.add(
                *hidden.forward_backward(
                    lambda row: writer.variable(chain_line, row), writer.p, writer.r
                )
            )
        if finite != [model.chain]:
            _bayes(writer, finite, page)
        page.remarks.append(
            f"{writer.r} is a chance given the data"
            + f", and E a mean given the data and the values that {writer.r} names"
            * bool(writer.hidden)
            + "."
        )
    for place, integral in enumerate(block.integrals):
        inner = [index for later in block.integrals[place + 1 :] for index in later.lines]
        _number(writer, integral, inner, page)
    if model.cuts:
        caption = (
            "For each row that was seen, so many are expected that were not. They join the sums, "
            "as rows in the unseen range:"
        )
        page.add(
            [
                Formula((r"\frac{1 - P(\text{seen})}{P(\text{seen})}",), caption=caption),
                *_seen(writer),
            ],
            hidden.unseen_number(writer.plain),
        )
    for index, line in enumerate(model.lines):
        if line.role == "leaf" and model.is_vague(line):
            _interval(writer, index, page)
    if any(writer.has_gaps):
        page.remarks.append(
            "A missing cell that nothing seen depends on is left out of its sums and products."
        )
    sentence = "The distribution of what is hidden, given the data and the current parameters."
    return step(
        sentence if page.formulas or page.remarks else "Nothing is hidden.",
        condensed(page.formulas),
        dict.fromkeys(page.remarks),
        page.claims,
        working=page.working,
    )


def _number(writer: Writer, integral: Integral, inner: Sequence[int], page: Page) -> None:
    """The `inner` lines are hidden numbers that are integrated out before these."""
    model = writer.model
    own = [model.lines[index] for index in integral.lines]
    pieces = [piece for piece in writer.pieces if piece.density.has(*(line.symbol for line in own))]
    within = [
        model.lines[i].name
        for i in inner
        if any(p.density.has(model.lines[i].symbol) for p in pieces)
    ]
    if integral.naturals or not within:
        formulas, working = posteriors(writer, integral)
        page.add(formulas, *working)
    if integral.naturals:
        page.claims.append(conjugacy(writer, integral))
        return
    how = (
        "by summing over its values"
        if integral.method == "sum"
        else "by quadrature around each one's own mode"
    )
    page.remarks.append(
        f"The expected values over {words([line.name for line in own])} are found {how}"
        + (f", with {words(within)} integrated out at each of them." if within else ".")
    )
    if any(piece.density.has(X) for piece in pieces):
        page.remarks.append(
            "For a value that is seen only in an interval, the term is the logarithm of that "
            "interval's probability."
        )


def _bayes(writer: Writer, finite: Sequence[Line], page: Page) -> None:
    """For each value of the seen indices, over the values of the unseen finite variables."""
    model = writer.model
    unseen, cases = set(map(model.lines.index, finite)), defaultdict(list)
    names = r",\, ".join(map(writer.variable, finite))
    joint = rf"{writer.p}({names},\, \text{{data}})"
    below = rf"\sum_{{{names}}} {joint}"
    is_plain = not (model.numbers or model.chain or writer.groups)
    if not is_plain or len(model.configurations) > MOST_CAUSES or len(model.lines) > MOST_FACTORS:
        caption = (
            "By Bayes' rule, with the product of the terms above"
            + ", less any other hidden values, which are summed or integrated out" * (not is_plain)
            + ":"
        )
        page.add(
            [Formula((f"{writer.r}({names})", rf"= \frac{{{joint}}}{{{below}}}"), caption=caption)]
        )
        return
    for place, configuration in enumerate(model.configurations):
        seen = tuple(value for index, value in configuration.values.items() if index not in unseen)
        pieces = [writer.pieces[number] for number in configuration.terms]
        if not any(piece.density.has(-sp.oo) for piece in pieces):
            given = writer.given([place], configuration.values.keys() - unseen)
            chance = (
                f"{writer.r}({writer.given([place], unseen)}"
                + rf" \mid {given}" * bool(given)
                + ")"
            )
            subject = ", ".join(
                f"{line.name} = {configuration.values[model.lines.index(line)]}" for line in finite
            )
            factors = [_factor(writer, piece) for piece in pieces]
            cases[seen].append(
                hidden.Cause(subject, chance, list(map(writer.probability, pieces)), factors)
            )
    for causes in cases.values():
        formulas, working = hidden.bayes(causes, writer.write, below)
        page.add(formulas, *working)
    if any(line.role == "leaf" and model.is_vague(line) for line in model.lines):
        page.remarks.append(
            "A value “as seen” has its density where it is known, and else the probability of "
            "its interval."
        )
    if any(line.name in model.columns.cells for line in finite):
        page.remarks.append(
            "Where a cell gives the value, that value has chance 1 and the others 0."
        )


def _factor(writer: Writer, piece: Piece) -> sp.Expr:
    assert piece.line is not None
    line = writer.model.lines[piece.line]
    if line.role == "leaf" and writer.model.is_vague(line):
        own = f"({writer.variable(line)}"
        return Over(
            Named(writer.probability(piece).replace(own, rf"{own} \text{{ as seen}}", 1)), 1
        )
    if line.role == "leaf" and piece.call and piece.call.name == "PointMass":
        return indicator(writer.own(X, piece.line), piece.call.arguments[0])
    return exponentiated(tidied(piece.density))


def _interval(writer: Writer, index: int, page: Page) -> None:
    line = writer.model.lines[index]
    pieces = [piece for piece in writer.pieces if piece.line == index]
    calls = {piece.call.name: piece.call for piece in pieces if piece.call}
    for name, call in calls.items():
        if name in hidden.MOMENTS:
            page.add(*hidden.MOMENTS[name](line.name))
            page.add(
                [_in_general_terms(writer, p) for p in pieces if p.call and p.call.name == name]
            )
        elif name != "PointMass":
            y = writer.variable(line)
            sign, end = (
                (rf"\sum_{{L \le {y} \le U}}", "")
                if call.law.whole
                else (r"\int_{L}^{U}", rf" \, \mathrm{{d}}{y}")
            )
            density = f"{writer.p}({y}){end}"
            mean = rf"= \frac{{{sign} T({y}) \, {density}}}{{{sign} {density}}}"
            how = "summed" if call.law.whole else "found by quadrature"
            caption = (
                f"Where {line.name} is known only to lie from L to U, the mean of any function T "
                f"of it is {how}:"
            )
            page.add([Formula((rf"\mathrm{{E}}[T({y})]", mean), caption=caption)])


def _in_general_terms(writer: Writer, piece: Piece) -> Formula:
    """How a variable stands to the Z or X of the general result."""
    assert piece.call is not None and piece.line is not None
    line, write = writer.model.lines[piece.line], writer.write
    given = writer.given(writer.places[writer.model.pieces[piece]], line.parents)
    case = [rf"\quad\text{{if }} ({given})"] * bool(given)
    caption = f"Where {line.name} is missing or seen only in an interval:"
    if piece.call.name == "Exponential":
        rate = rf"\text{{with rate }} {write(piece.call.arguments[0])}"
        return Formula((writer.variable(line), r"= X \quad", rate, *case), caption=caption)
    (centre, spread), left = piece.call.arguments, r"\log " * (piece.call.name == "LogNormal")
    right = joined([write.pieces(centre), write.pieces(spread * Named("Z"))], "+")
    return Formula((*chain(left + writer.variable(line), right), *case), caption=caption)


def _seen(writer: Writer) -> Iterator[Formula]:
    """The chance of being seen, if only a few low counts are not."""
    model = writer.model
    (cut, *others), (piece, *more) = model.cuts, [p for p in writer.pieces if p.line is not None]
    assert cut.statement is not None
    low, high = (end.strip() for end in cut.statement.truncated)
    if (
        others
        or more
        or not (piece.call and piece.call.law.whole and low.isdigit() and high == "inf")
    ):
        return
    values = range(int(piece.call.law.lowest), int(low))
    if len(values) <= MOST_UNSEEN_VALUES:
        lost = (exponentiated(tidied(piece.call.at(sp.Integer(value)))) for value in values)
        yield Formula(chain(r"P(\text{seen})", writer.write.pieces(1 - sp.Add(*lost))))
