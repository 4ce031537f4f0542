"""From Q to the EM map."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import sympy as sp

from engine.symbolic.algebra.em_map import solutions
from engine.symbolic.algebra.mstep import Maximisation, closed_form
from engine.symbolic.algebra.notation import NamedSum, Notation, Pieces
from engine.symbolic.algebra.text import is_longer
from engine.symbolic.blocks.interface import Formulas
from engine.symbolic.proofs import m_step as checks
from engine.symbolic.results import Claim, Formula, Step
from engine.symbolic.steps.explanation import Explanation
from engine.symbolic.steps.lines import CONSTANT, Lines, condensed, words
from engine.symbolic.steps.solving import Problem, own_root, partial, score_of, solved
from engine.symbolic.steps.style import TOTAL, both_ways, chain, claim, equation, listed, step
from engine.symbolic.steps.valid_range import end_latex
from engine.symbolic.steps.work import Work

MOST_UNKNOWNS_TO_PROVE = 16
LONGEST_MAP = 160
# If a logarithm's weight adds up more counts than this, the weights get names.
MOST_COUNTS = 5


@dataclass(frozen=True)
class Shown:
    """Q and its parts as the page has them: in the user's own factors, and any named `weights`."""

    q: sp.Expr
    parts: Sequence[Maximisation]
    weights: Mapping[sp.Symbol, sp.Expr]
    write: Notation


@lru_cache(maxsize=1)
def _shown(work: Work) -> Shown:
    model, style = work.model, work.style
    weights, names, parts = _with_names(work, style.weights(model.logs))
    terms = [*(w * sp.log(f) for f, w in weights.items()), *sp.Add.make_args(model.rest)]
    own = []
    for part in parts:
        q, solution = sp.Add(*(t for t in terms if t.has(*part.parameters))), part.solution
        if style.plain.decimals and len(solution) == 1:
            root = own_root(q, part.parameters[0])
            solution = solution if root is None else (root,)
        own.append(replace(part, q=q, solution=solution))
    letters = {symbol: style.letter(f"W_{{{row}}}") for row, symbol in enumerate(names, 1)}
    whole = sp.Add(*(term for term in terms if term.has(*work.parameters)))
    return Shown(whole, own, names, style.hatted.renamed(letters))


def _with_names(work: Work, weights: Formulas) -> tuple[Formulas, Formulas, Sequence[Maximisation]]:
    """If the weights are long sums: each factor's weight by name, the names, and the M-step."""
    parts, names, short = work.maximisations, dict[sp.Expr, sp.Symbol](), {}
    is_long = any(len(weight.free_symbols) > MOST_COUNTS for weight in weights.values())
    if not (is_long and work.model.counts and work.closed_forms):
        return weights, {}, parts
    for factor in sorted(weights, key=lambda f: (sorted(map(str, f.free_symbols)), f.is_Add)):
        sign = -1 if weights[factor].could_extract_minus_sign() else 1
        symbol = sp.Symbol(f"sw{len(names):03}")
        short[factor] = sign * names.setdefault(sign * weights[factor], symbol)
    logs = tuple((weight, factor) for factor, weight in short.items())
    model = replace(work.model, statistics=tuple(names.values()), logs=logs)
    again = [closed_form(model, part.parameters, several=False) for part in parts]
    # A solution may need to know which counts two weights share.
    if any(one.solution and not other.solution for one, other in zip(parts, again, strict=True)):
        return weights, {}, parts
    return short, {symbol: weight for weight, symbol in names.items()}, again


def _seen(work: Work) -> Mapping[sp.Symbol, sp.Expr]:
    return {TOTAL: sp.Integer(int(work.model.data.size)), **work.model.seen_counts}


def _names(work: Work, block: Maximisation) -> str:
    return words([work.name(symbol) for symbol in block.parameters])


def _following(work: Work, symbol: sp.Symbol) -> str:
    return work.style.at(symbol, f"{work.style.k}+1")


def q_step(work: Work, explanations: Sequence[Explanation]) -> Step:
    shown, style = _shown(work), work.style
    left = rf"Q({style.theta} \mid {style.theta}^{{[{style.k}]}})"

    def written(data: Mapping[sp.Symbol, sp.Expr]) -> Pieces:
        return (*chain(left, shown.write.pieces(shown.q.xreplace(data))), CONSTANT)

    working = [lines for explanation in explanations for lines in explanation.to_q()]
    formulas, remarks = [both_ways(map(written, ({}, _seen(work))))], []
    if shown.weights:
        remarks.append("Each W adds up the expected counts of the cells that have its factor.")
        working.append(lines := Lines("each weight written out", "", shown.write))
        for symbol, value in shown.weights.items():
            lines.add(
                "Each cell counts as often as it has the factor.", "given", symbol, "=", value
            )
    return step(
        "Q is the complete log-likelihood with the E-step's expected values put in. The "
        "probabilities are factored, and terms free of the parameters are left out.",
        formulas,
        remarks,
        working=working,
    )


def score_step(work: Work) -> Step:
    shown = _shown(work)
    return step(
        "The slope of Q along each parameter. At a maximum inside the valid range it is 0.",
        condensed(
            equation(
                partial(shown.write, symbol), shown.write, score_of(part.q, symbol), _seen(work)
            )
            for part in shown.parts
            for symbol in part.parameters
        ),
    )


def m_step(work: Work) -> Step:
    shown, seen = _shown(work), _seen(work)
    numbers = shown.write.renamed({symbol: str(count) for symbol, count in seen.items()})
    formulas: list[Formula] = []
    remarks, working = [], list[Lines]()
    for part in shown.parts:
        solution = solutions([part])
        for symbol, value in solution.items():
            formula = equation(
                _following(work, symbol), shown.write, _with_total(work, value), seen
            )
            formulas.append(_clipped(work, symbol, formula))
        if not solution:
            formulas += _equations(work, part)
            remarks.append(work.note(_how_it_is_solved(work, part)))
        if work.closed_forms:
            names = {symbol: work.name(symbol) for symbol in part.parameters}
            working += solved(Problem(part.q, names, solution, shown.write, numbers), part.route)
    remarks += (
        f"Where these formulas leave the valid range of {_names(work, part)}, the "
        "maximum within it is found numerically."
        for part in work.maximisations
        if part.method == "guarded"
    )
    return step(
        "The next parameters are those that maximise Q.",
        condensed(formulas),
        remarks,
        _m_step_claims(work),
        working=working,
    )


def _clipped(work: Work, symbol: sp.Symbol, formula: Formula) -> Formula:
    """With the ends that the user's range adds, if the parameter is maximised by itself."""
    region = work.model.region
    if not any(block.parameters == (symbol,) for block in work.maximisations):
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
    write = _shown(work).write
    sides = [score_of(block.q, symbol) for symbol in block.parameters]
    sides = [_polynomial(block)] if block.polynomial else sides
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
        blocks = [block for block in work.maximisations if block.route == route]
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


def map_step(work: Work, explanations: Sequence[Explanation]) -> Step:
    general, with_data = work.general_map or {}, work.data_map or {}
    solved = solutions(_shown(work).parts)
    sums = {s: NamedSum(text) for own in explanations for s, text in own.definitions.items()}
    write = work.style.current.renamed({s: _shown(work).write(s) for s in _shown(work).weights})
    formulas, abridged = [], False
    for symbol in (s for s in work.parameters if s in solved):
        left, filled = _following(work, symbol), with_data.get(symbol)
        if filled is not None and is_longer(filled, LONGEST_MAP):
            filled = None
        shown = general.get(symbol, solved[symbol])
        shown = _with_total(work, solved[symbol] if is_longer(shown, LONGEST_MAP) else shown)
        abridged |= bool(general) and shown.has(*work.model.statistics, *_shown(work).weights)
        formulas.append(_clipped(work, symbol, equation(left, write, shown.xreplace(sums), filled)))
    for block in (block for block in work.maximisations if not block.solution):
        unknowns = ", ".join(map(work.style.plain, block.parameters))
        lefts = listed([_following(work, symbol) for symbol in block.parameters])
        given = f"{work.style.theta}^{{[{work.style.k}]}}"
        formulas.append(
            Formula((*lefts, rf"= \arg\max_{{{unknowns}}} Q({work.style.theta} \mid {given})"))
        )
    work.report(em_map=tuple(_map_text(work, symbol) for symbol in work.parameters))
    return step(
        "The E-step put into the M-step: one iteration, from the current parameters to the next.",
        condensed(formulas),
        ["The expected values here are the E-step's, at the current parameters."] * abridged,
    )


def _with_total(work: Work, value: sp.Expr) -> sp.Expr:
    """With n for the sum of all the counts, observed or expected."""
    totals = work.model.totals
    return value.xreplace({total * k: TOTAL * k for total in totals for k in range(1, 5)})


def _map_text(work: Work, symbol: sp.Symbol) -> str:
    block = next(block for block in work.maximisations if symbol in block.parameters)
    if block.solution:
        return work.text((work.data_map or {}).get(symbol, solutions([block])[symbol]))
    unknowns = {s: sp.Symbol(f"{work.name(s)}_next") for s in block.parameters}
    known = work.model.expected_with_data if work.model.counts else {}
    q = block.plain_q.xreplace(unknowns).xreplace(known)
    return f"argmax({work.text(q)}, {', '.join(map(str, unknowns.values()))})"
