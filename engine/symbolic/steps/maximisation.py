"""From Q to the EM map."""

from collections.abc import Iterator, Mapping

import sympy as sp

from engine.symbolic.algebra.em_map import expected_with_data, solutions
from engine.symbolic.algebra.families import N
from engine.symbolic.algebra.functions import slope
from engine.symbolic.algebra.model import CellModel, MixtureModel
from engine.symbolic.algebra.mstep import Maximisation
from engine.symbolic.algebra.notation import Notation, Pieces, joined
from engine.symbolic.algebra.text import is_longer
from engine.symbolic.proofs import m_step as checks
from engine.symbolic.results import Claim, Formula, Step
from engine.symbolic.steps.mixture import definitions
from engine.symbolic.steps.style import TOTAL, both_ways, chain, claim, equation, step, words
from engine.symbolic.steps.valid_range import end_latex
from engine.symbolic.steps.work import Work

MOST_UNKNOWNS_TO_PROVE = 16
LONGEST_MAP = 160


def _seen(work: Work) -> Mapping[sp.Symbol, sp.Expr]:
    seen = work.model.seen_counts if isinstance(work.model, CellModel) else {}
    return {TOTAL: sp.Integer(int(work.model.data.size)), **seen}


def _names(work: Work, block: Maximisation) -> str:
    return words([work.name(symbol) for symbol in block.parameters])


def _following(work: Work, symbol: sp.Symbol) -> str:
    return work.style.at(symbol, f"{work.style.k}+1")


def q_step(work: Work) -> Step:
    model, style, write = work.model, work.style, work.style.hatted
    left = rf"Q({style.theta} \mid {style.theta}^{{[{style.k}]}})"

    def q(data: Mapping[sp.Symbol, sp.Expr]) -> Pieces:
        logs = [weight.xreplace(data) * sp.log(base) for base, weight in model.weights.items()]
        rest = [term for term in sp.Add.make_args(model.rest) if term.has(*work.parameters)]
        pieces = write.pieces(sp.Add(*logs, *rest))
        return (*chain(left, pieces), r"+ \mathrm{const}")

    return step(
        "Q is the complete log-likelihood with the E-step's expected values put in. The "
        "probabilities are factored, and terms free of the parameters are left out.",
        [both_ways([q({}), q(_seen(work))])],
    )


def _score(block: Maximisation, symbol: sp.Symbol) -> sp.Expr:
    return slope(block.plain_q, symbol)


def _partial(work: Work, symbol: sp.Symbol) -> str:
    return rf"\frac{{\partial Q}}{{\partial {work.style.plain(symbol)}}}"


def score_step(work: Work) -> Step:
    return step(
        "The slope of Q along each parameter. At a maximum inside the valid range it is 0.",
        [
            equation(_partial(work, symbol), work.style.hatted, _score(block, symbol), _seen(work))
            for block in work.blocks
            for symbol in block.parameters
        ],
    )


def m_step(work: Work) -> Step:
    write, solved = work.style.hatted, solutions(work.blocks)
    formulas: list[Formula] = []
    remarks = []
    for block in work.blocks:
        if block.solution:
            formulas += [
                _clipped(
                    work,
                    s,
                    equation(_following(work, s), write, _with_total(work, solved[s]), _seen(work)),
                )
                for s in block.parameters
            ]
        else:
            formulas += _equations(work, block)
            remarks.append(work.note(_how_it_is_solved(work, block)))
        if block.method == "guarded":
            remarks.append(
                f"Where these formulas leave the valid range of {_names(work, block)}, the "
                "maximum within it is found numerically."
            )
    return step(
        "The next parameters are those that maximise Q.",
        formulas,
        remarks,
        _m_step_claims(work),
    )


def _clipped(work: Work, symbol: sp.Symbol, formula: Formula) -> Formula:
    """With the ends that the user's range adds, if the parameter is maximised by itself."""
    region = work.model.region
    if not any(block.parameters == (symbol,) for block in work.blocks):
        return formula
    ends = zip((r"\ge", r"\le"), region.intervals[symbol], region.natural[symbol], strict=True)
    limits = [
        f"{sign} {end_latex(work.style.plain, end)}"
        for sign, end, natural in ends
        if end != natural
    ]
    if not limits:
        return formula
    clip = r"\quad\text{clipped to be } " + r" \text{ and } ".join(limits)
    return Formula((*formula.symbols, clip), formula.numbers and (*formula.numbers, clip))


def _polynomial(block: Maximisation) -> sp.Expr:
    (symbol,) = block.parameters
    signs = [-1 if c.could_extract_minus_sign() else 1 for c in block.polynomial]
    terms = enumerate(zip(signs[::-1], block.polynomial[::-1], strict=True))
    return sp.Add(*(sign * ((sign * c) * symbol**power) for power, (sign, c) in terms))


def _equations(work: Work, block: Maximisation) -> Iterator[Formula]:
    write = work.style.hatted
    sides = (
        [_polynomial(block)] if block.polynomial else [_score(block, s) for s in block.parameters]
    )
    for index, side in enumerate(sides):
        ways = ((*write.pieces(side.xreplace(data)), "= 0") for data in ({}, _seen(work)))
        yield both_ways(ways, caption="" if index else f"To be solved for {_names(work, block)}:")


def _how_it_is_solved(work: Work, block: Maximisation) -> str:
    names = _names(work, block)
    if not work.closed_forms:
        cause = f"The search for a closed-form M-step for {names} passed its time limit"
    else:
        cause = f"No closed form was found for the M-step of {names}"
    if block.route == "roots":
        return (
            f"{cause}, so it is solved numerically: Q is compared at every root of a polynomial "
            f"of degree {len(block.polynomial) - 1} and at the ends of the range."
        )
    return f"{cause}, so it is solved numerically, by Newton's method within the valid range."


def _m_step_claims(work: Work) -> Iterator[Claim]:
    """One claim for all the blocks that were solved in the same way."""

    def by(route: str) -> tuple[list[Maximisation], str]:
        blocks = [block for block in work.blocks if block.route == route]
        return blocks, words([work.name(s) for block in blocks for s in block.parameters] or [""])

    blocks, names = by("simplex")
    if blocks:
        yield claim(
            f"This is the global maximum of Q in {names}.",
            all(checks.is_proportional(work.model, block) for block in blocks),
            "The factors in Q, suitably scaled, sum to 1, and at the solution each is exactly in "
            "proportion to its weight. By Gibbs' inequality nothing does better.",
        )
    blocks, names = by("sign change")
    if blocks:
        yield claim(
            f"This is the global maximum of Q in {names}.",
            all(checks.is_only_turn(work.model, block) for block in blocks),
            "The score is a positive function times a polynomial of degree 1 or 2. Whatever the "
            "data, the polynomial is ≥ 0 at the low end of the range and ≤ 0 at the high end, so "
            "Q rises up to its root and then falls.",
            *(Formula((*work.style.hatted.pieces(_polynomial(b)), "= 0")) for b in blocks),
        )
    blocks, names = by("elimination")
    if blocks and all(len(b.q.free_symbols) <= MOST_UNKNOWNS_TO_PROVE for b in blocks):
        yield claim(
            f"The score in {names} is 0 at this solution.",
            all(checks.is_stationary(work.model, block) for block in blocks),
            "Put into each score, it gives identically 0.",
        )
    if blocks:
        yield Claim(
            f"This is a maximum of Q in {names}.",
            "checked numerically",
            "It is the one stationary point that elimination leaves, and the Hessian of Q is "
            "negative definite there for random values of the expected sums.",
        )


def map_step(work: Work) -> Step:
    general, with_data = work.general_map or {}, work.data_map or {}
    solved = solutions(work.blocks)
    formulas, abridged = [], False
    for symbol in (s for s in work.parameters if s in solved):
        left, filled = _following(work, symbol), with_data.get(symbol)
        if filled is not None and is_longer(filled, LONGEST_MAP):
            filled = None
        shown = general.get(symbol, solved[symbol])
        shown = _with_total(work, solved[symbol] if is_longer(shown, LONGEST_MAP) else shown)
        abridged |= bool(general) and shown.has(*work.model.statistics)
        formulas.append(
            _clipped(work, symbol, equation(left, _map_notation(work, shown), shown, filled))
        )
    for block in (block for block in work.blocks if not block.solution):
        unknowns = ", ".join(map(work.style.plain, block.parameters))
        lefts = joined([(_following(work, symbol),) for symbol in block.parameters], ",")
        given = f"{work.style.theta}^{{[{work.style.k}]}}"
        formulas.append(
            Formula((*lefts, rf"= \arg\max_{{{unknowns}}} Q({work.style.theta} \mid {given})"))
        )
    work.report(em_map=tuple(_map_text(work, symbol) for symbol in work.parameters))
    return step(
        "The E-step put into the M-step: one iteration, from the current parameters to the next.",
        formulas,
        ["The expected values here are the E-step's, at the current parameters."] * abridged,
    )


def _map_notation(work: Work, value: sp.Expr) -> Notation:
    """For a mixture, with each statistic written out as its sum over the data."""
    if isinstance(work.model, CellModel):
        return work.style.current
    inner = value.base if value.is_Pow and value.exp == sp.S.Half else value
    form = (
        "{}"
        if all(part.is_Symbol or part == 1 for part in sp.fraction(inner))
        else r"\left({}\right)"
    )
    return work.style.current.renamed({s: form.format(own) for s, own in definitions(work).items()})


def _with_total(work: Work, value: sp.Expr) -> sp.Expr:
    """With n for the sum of all the counts, observed or expected."""
    model = work.model
    if isinstance(model, MixtureModel):
        totals = [sp.Add(*(component.statistics[N] for component in model.components))]
    else:
        totals = [sp.Add(*work.counts), sp.Add(*model.statistics)]
    return value.xreplace({total * k: TOTAL * k for total in totals for k in range(1, 5)})


def _map_text(work: Work, symbol: sp.Symbol) -> str:
    block = next(block for block in work.blocks if symbol in block.parameters)
    if block.solution:
        return work.text((work.data_map or {}).get(symbol, solutions([block])[symbol]))
    unknowns = {s: sp.Symbol(f"{work.name(s)}_next") for s in block.parameters}
    known = expected_with_data(work.model) if isinstance(work.model, CellModel) else {}
    q = block.plain_q.xreplace(unknowns).xreplace(known)
    return f"argmax({work.text(q)}, {', '.join(map(str, unknowns.values()))})"
