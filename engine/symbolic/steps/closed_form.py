"""The k-th iterate in closed form, and its proof by induction."""

from collections.abc import Iterator

import sympy as sp

from engine.symbolic.algebra.mobius import BEND, FIXED, OTHER, POWER, RATE, START, K, Mobius, mobius
from engine.symbolic.algebra.notation import Notation, about
from engine.symbolic.proofs.iterates import are_iterates, holds_from_every_start, is_em_map
from engine.symbolic.results import Claim, Formula, Step
from engine.symbolic.steps.style import both_ways, claim, equation, step
from engine.symbolic.steps.work import Work

MOST_SYMBOLS = 9
PARTS = {
    FIXED: ("fixed", "The fixed point:"),
    OTHER: ("other", "The other fixed point, which repels:"),
    RATE: ("rate", "The factor:"),
    BEND: ("bend", "The amount added:"),
}
SENTENCES = {
    "constant": "The map is constant, so one step reaches the limit from any start.",
    "identity": "The map leaves every value as it is: the data say nothing about it.",
    "shift": "The map adds the same amount at every step, so the iterates never settle.",
    "affine": "The map is affine, so each step multiplies the distance from its fixed point by "
    "the same factor.",
    "parabolic": "The map is a Möbius map whose two fixed points coincide, so each step adds the "
    "same amount to the reciprocal of the distance from that point.",
    "two fixed points": "The map is a Möbius map, a ratio of two linear functions. Each step "
    "multiplies the ratio of the distances from its two fixed points by the same factor.",
}


def general_law(work: Work, law: Mobius) -> Mobius:
    """The same with the counts as symbols, unless they are many or a special case."""
    value = (work.general_map or {}).get(law.symbol)
    if value is None or value.has(*(s for s in work.parameters if s != law.symbol)):
        return law
    if len(value.free_symbols) > MOST_SYMBOLS:
        return law
    general = mobius(value, law.symbol, work.model.counts)
    return general if general and general.kind == law.kind else law


def law_notation(work: Work, symbol: sp.Symbol) -> Notation:
    style, several = work.style, len(work.parameters) > 1
    index = f"_{{{work.parameters.index(symbol) + 1}}}" * several
    return style.plain.renamed(
        {
            START: style.at(symbol, 0),
            FIXED: style.star(symbol),
            OTHER: rf"{style.plain(symbol)}^{{\circ}}",
            RATE: style.letter(rf"\rho{index}"),
            BEND: style.letter(rf"\beta{index}"),
        }
    )


def closed_form_step(work: Work) -> Step:
    found = work.closed_form
    if not found:
        return step(
            "No closed form was found: there is one when the map is affine or a Möbius map, a "
            "ratio of linear functions. The steps below measure a run instead."
        )
    work.report(closed_form=tuple(map(work.text, found.iterates)))
    pairs = list(zip(work.parameters, found.iterates, strict=True))
    if not found.laws:
        write, maps = work.style.plain, {s: (work.data_map or {})[s] for s in work.parameters}
        return step(
            "The map is linear in the parameters, over one common denominator, so k steps are "
            "the k-th power of a matrix. For k ≥ 1:",
            [
                equation(work.style.at(symbol, work.style.k), write, value)
                for symbol, value in pairs
            ],
            claims=[
                claim(
                    f"The formulas hold for every k ≥ 1{_proviso(work)}.",
                    work.has_checked_map and are_iterates(maps, work.model.start, found.iterates),
                    "By induction, in exact arithmetic: at k = 1 they are the first iterate, and "
                    "put into the map they give identically the formulas for k + 1.",
                )
            ],
        )
    formulas: list[Formula] = []
    claims, remarks = [], []
    for law, iterate in zip(found.laws, found.iterates, strict=True):
        general = general_law(work, law)
        formulas += _formulas(work, general, law, iterate)
        claims.append(_induction(work, general, law, iterate))
        if iterate.has(sp.Min, sp.Max):
            remarks.append(
                f"The fixed point of {work.name(law.symbol)} lies outside the range given, so the "
                "iterates follow the formula up to the end of the range and stay there."
            )
    sentence = " ".join(dict.fromkeys(SENTENCES[law.kind] for law in found.laws))
    return step(sentence, formulas, remarks, claims)


def _formulas(work: Work, general: Mobius, law: Mobius, iterate: sp.Expr) -> Iterator[Formula]:
    write, left = law_notation(work, law.symbol), work.style.at(law.symbol, work.style.k)
    if law.kind in ("constant", "identity", "shift"):
        yield equation(left, write, general.iterate(START), iterate)
        return
    shown = _by_letters(law)
    # With surds put in, the formula would be a tower of fractions.
    filled = iterate if law.rate.is_Rational else {START: work.model.start[law.symbol]}
    yield equation(left, write, shown, filled)
    for letter, (part, meaning) in PARTS.items():
        if shown.has(letter):
            value = getattr(law, part)
            exact = equation(write(letter), write, getattr(general, part), value, meaning)
            roughly = () if value.is_Rational else (about(value),)
            yield both_ways([exact.symbols, (*exact.pieces(True), *roughly)], meaning)


def _by_letters(law: Mobius, k: sp.Expr = K) -> sp.Expr:
    return (
        law.lettered.iterate(START, RATE**k, k)
        if law.fixed is not sp.nan
        else law.iterate(START, POWER, k)
    )


def _induction(work: Work, general: Mobius, law: Mobius, iterate: sp.Expr) -> Claim:
    name, write = work.name(law.symbol), law_notation(work, law.symbol)
    holds = work.has_checked_map and holds_from_every_start(law)
    if law.kind == "constant":
        statement = f"The formula for {name} holds for every k ≥ 1{_proviso(work)}."
        return claim(statement, holds, "The map does not depend on it.")
    clipped = isinstance(iterate, sp.Min | sp.Max)
    unclipped = next(part for part in iterate.args if part.has(K)) if clipped else iterate
    scope = "start" if general is law else "start, with the counts as symbols"
    left = rf"M\left({work.style.at(law.symbol, work.style.k)}\right)"
    return claim(
        f"The formula for {name} holds for every k and every {scope}{_proviso(work)}.",
        holds
        and are_iterates({law.symbol: law.value}, work.model.start, [unclipped])
        and (general is law or _holds_in_general(work, general)),
        "By induction, in exact arithmetic. At k = 0 it reduces to the start. Put into the EM "
        "map M, it gives identically the formula with k + 1 in place of k:",
        equation(left, write, _by_letters(law, K + 1)),
    )


def _holds_in_general(work: Work, general: Mobius) -> bool:
    maps = {general.symbol: general.value}
    is_map = is_em_map(work.model, work.maximisations, maps, work.model.expected)
    return is_map and holds_from_every_start(general)


def _proviso(work: Work) -> str:
    free = all(block.in_range for block in work.maximisations)
    return "" if free else ", until the iterates meet the edge of the range"
