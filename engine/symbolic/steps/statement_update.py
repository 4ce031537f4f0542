"""A statement model's expected sums, its Q and its M-step, each with its working."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import sympy as sp

from engine.symbolic.algebra.notation import Over, matrix
from engine.symbolic.blocks.statements import StatementBlock
from engine.symbolic.proofs import lines as checks
from engine.symbolic.proofs import m_step, statements
from engine.symbolic.results import Claim, Formula, Step
from engine.symbolic.statements.generating import normal_equations
from engine.symbolic.statements.maximising import Phase
from engine.symbolic.statements.writing import Writer
from engine.symbolic.steps.densities import plainest, tidied
from engine.symbolic.steps.lines import CONSTANT, Lines, condensed, each_shape, total, words
from engine.symbolic.steps.solving import (
    TITLE,
    Problem,
    cancelled,
    own_root,
    partial,
    score_of,
    solved,
)
from engine.symbolic.steps.style import chain, claim, listed, step
from engine.symbolic.steps.work import Work

MOST_NAMED = 6
LARGEST_MATRIX = 6
# A Q with more terms than this is not worked, since each would only repeat the last.
MOST_WORKED = 8


class Update:
    def __init__(self, work: Work, block: StatementBlock, writer: Writer) -> None:
        self.work, self.model, self.writer = work, block.model, writer
        self.sums, self.phases = block.m_step.sums, block.m_step.phases

    def e_step(self) -> Step:
        if not self.sums:
            return step(
                "Q depends on the data through no short list of sums, so the E-step keeps each "
                "row's distribution."
            )
        write = self.writer.write
        formulas = (
            Formula(chain(write(s), write.pieces(self.writer.sum(key))))
            for key, s in self.sums.items()
        )
        holds = any(key.summand.has(*self.model.parameters.free) for key in self.sums)
        return step(
            "The complete data enter Q only through these sums. The E-step finds them with the "
            "current parameters.",
            condensed(formulas),
            ["A parameter that is written inside a sum has its newest value." * holds],
        )

    def _names(self, phases: Sequence[Phase]) -> str:
        names = self.model.parameters.names
        heads = list(dict.fromkeys(names[s].partition("[")[0] for p in phases for s in p.unknowns))
        return words(heads if len(heads) <= MOST_NAMED else [*heads[:3], f"{len(heads) - 3} more"])

    def _over_rows(self, terms: dict[int, sp.Expr], lines: Lines | None = None) -> sp.Expr:
        """Each piece's term, summed over its rows. `lines` learns what those sums mean."""
        writer, parts = self.writer, []
        for number, value in terms.items():
            piece = writer.pieces[number]
            body = writer.own(value, piece.line)
            if piece.line is not None or piece.move:
                sign = writer.sign(writer.rows(writer.places[number], piece.line, piece.move), body)
                if lines:
                    lines.meanings[sign] = self._weight(
                        writer.places[number], piece.line, piece.move
                    )
                body = Over(sign, body)
            parts.append(body)
        return total(parts)

    def _weight(
        self, places: Sequence[int], line: int | None, move: tuple[int, int] | None
    ) -> sp.Expr:
        """A symbol for each configuration, and for each line that counts in rows of its own."""
        own = line if any(key.line == line for key in self.sums) else None
        return sp.Add(*(sp.Symbol(f"r {place} {own} {move}") for place in places or [-1]))

    def q_step(self) -> Step:
        write = self.writer.write
        formulas = [
            Formula(
                chain(
                    self._q_of(phase),
                    write.pieces(
                        _collected(phase) if phase.q != 0 else self._over_rows(_tidied(phase.terms))
                    ),
                )
            )
            for phase in self.phases
        ]
        return step(
            "Q is the expected complete log-likelihood"
            + ", plus the log prior" * bool(self.model.priors)
            + ". Here is the part of it that each parameter appears in, up to a positive factor.",
            condensed(formulas),
            working=self._worked(self._to_sums),
        )

    def _q_of(self, phase: Phase) -> str:
        names = list(map(self.writer.write, phase.unknowns))
        names = names if len(names) <= MOST_NAMED else [names[0], r"\dots", names[-1]]
        return f"Q({', '.join(names)})"

    def _worked(self, work: Callable[[Phase], Iterator[Lines]]) -> Iterator[Lines]:
        names = self.model.parameters.names
        shapes = (sp.Tuple(p.q, *p.terms.values(), *p.solution.values()) for p in self.phases)
        pairs = zip(self.phases, shapes, strict=True)
        return each_shape([(p, shape, [names[s] for s in p.unknowns]) for p, shape in pairs], work)

    def _to_sums(self, phase: Phase) -> Iterator[Lines]:
        if phase.q == 0 or len(phase.terms) > MOST_WORKED:
            return
        writer, unknowns = self.writer, phase.unknowns
        rows = [*self.model.symbols, *writer.hidden]
        lines = Lines(
            "from the log-densities to Q in {}",
            [self.model.parameters.names[s] for s in unknowns],
            writer.write,
            rows=rows,
        )
        for key, symbol in self.sums.items():
            if symbol in phase.q.free_symbols:
                weight = self._weight(sorted(key.configurations), key.line, key.move)
                lines.meanings[symbol] = Over(weight, writer.own(key.summand, key.line))
        reason = (
            "The terms of the complete log-density that matter here, averaged over what is hidden."
        )
        lines.given(self._q_of(phase), self._over_rows(phase.terms, lines), reason)
        parted = {
            number: sp.Add(
                *(cancelled(term / phase.shared) for term in sp.Add.make_args(sp.S(value)))
            )
            for number, value in phase.collected.items()
        }
        value = self._over_rows(parted, lines)
        check = checks.equal_but_for_a_constant(
            lines.meant(lines.last), phase.shared * lines.meant(value), unknowns
        )
        reason = "Multiply out, and drop what is free of these parameters."
        if phase.shared != 1:
            reason += " A positive factor that all terms share does not move the maximum."
        lines.then(value, reason, check, "=" if phase.shared == 1 else r"\propto", CONSTANT)
        lines.equals_but_for_a_constant(
            _collected(phase),
            "Take the parameters out of the sums, and write those by their names.",
            unknowns,
        )
        yield lines

    def m_step(self) -> Step:
        work, phases, remarks = self.work, self.phases, []
        if numerical := [phase for phase in phases if phase.method == "numerical"]:
            remarks.append(
                work.note(
                    f"No closed form was found for the M-step of {self._names(numerical)}, so "
                    "it is solved numerically, by Newton's method within the valid range."
                )
            )
        if conditional := [phase for phase in phases if phase.conditional]:
            remarks.append(
                work.note(
                    f"The step for {self._names(conditional)} holds later parameters at their "
                    "current values: it is a conditional step (ECM), which raises Q but need "
                    "not maximise it."
                )
            )
        if clipped := [phase for phase in phases if phase.block and not phase.block.in_range]:
            remarks.append(f"The result for {self._names(clipped)} is clipped to the valid range.")
        return step(
            "The next parameters maximise Q, in this order.",
            condensed(formula for phase in phases for formula in self._formulas(phase)),
            remarks,
            self._claims(),
            working=self._worked(self._working),
        )

    def _solution(self, phase: Phase) -> dict[sp.Symbol, sp.Expr]:
        """In the user's decimals, if there are any."""
        (symbol, *others), solution = phase.unknowns, phase.solution
        root = None
        if self.writer.plain.decimals and phase.block and not others:
            root = own_root(_collected(phase), symbol)
        return solution if root is None else {symbol: root}

    def _formulas(self, phase: Phase) -> Iterator[Formula]:
        write, solution = self.writer.plain, self._solution(phase)
        if solution:
            yield from (
                Formula(chain(write(s), write.pieces(value))) for s, value in solution.items()
            )
            for last in self.model.parameters.entries.values():
                if not last.is_Symbol and last.free_symbols == solution.keys():
                    value = sp.together(last.xreplace(solution))
                    yield Formula(chain(self.writer.write(last), write.pieces(value)))
        elif phase.method == "numerical":
            unknowns = listed(list(map(write, phase.unknowns)))
            yield Formula((*unknowns, rf"= \arg\max {self._q_of(phase)}"))
        else:
            rows, rights = normal_equations(phase)
            caption = "Q is quadratic in these, so its slope is 0 where:"
            if len(rows) <= LARGEST_MATRIX:
                left, right = (matrix([write(v)] for v in own) for own in (phase.unknowns, rights))
                pieces = matrix(map(write, row) for row in rows), left, f"= {right}"
                yield Formula(pieces, caption=caption)
                return
            for place, (row, value) in enumerate(zip(rows, rights, strict=True)):
                side = sp.Add(*(entry * s for entry, s in zip(row, phase.unknowns, strict=True)))
                first, *rest = write.pieces(value)
                yield Formula((*write.pieces(side), f"= {first}", *rest), (), caption * (not place))

    def _working(self, phase: Phase) -> Iterator[Lines]:
        names, write = (
            {s: self.model.parameters.names[s] for s in phase.unknowns},
            self.writer.plain,
        )
        if phase.q != 0:
            route = phase.block.route if phase.block else phase.method
            yield from solved(
                Problem(_collected(phase), names, self._solution(phase), write), route
            )
            return
        for symbol in phase.unknowns:
            terms = {number: value for number, value in phase.terms.items() if value.has(symbol)}
            if len(terms) <= MOST_WORKED:
                lines = Lines(TITLE, names[symbol], write)
                lines.given(
                    "Q",
                    self._over_rows(_tidied(terms)),
                    "The terms of Q that matter here.",
                    "=",
                    r"+ \dots",
                )
                scores = {number: score_of(value, symbol) for number, value in terms.items()}
                check = checks.weakest(checks.is_slope(scores[n], terms[n], symbol) for n in terms)
                reason = "Differentiate. Newton's method finds where every such slope is 0."
                lines.add(
                    reason,
                    check,
                    partial(write, symbol),
                    "=",
                    self._over_rows({n: plainest(s) for n, s in scores.items()}),
                    "= 0",
                )
                yield lines

    def _claims(self) -> Iterator[Claim]:
        phases = self.phases
        collected = "Each term of the log-density is identically what these sums add up. "
        for route, checker, reason in (
            (
                "simplex",
                m_step.is_proportional,
                "The factors in Q, suitably scaled, sum to 1, and each is in proportion to its "
                "weight, so by Gibbs' inequality nothing does better.",
            ),
            (
                "sign change",
                m_step.is_only_turn,
                "The score is a positive function times a polynomial of degree 1 or 2, which "
                "falls through 0 once.",
            ),
        ):
            if own := [s for s in phases if s.block and s.block.route == route]:
                holds = all(
                    s.part and s.block and statements.is_collected(s) and checker(s.part, s.block)
                    for s in own
                )
                yield claim(
                    f"Each step for {self._names(own)} gives Q's global maximum, with the rest "
                    "held.",
                    holds,
                    collected + reason,
                )
        if own := [phase for phase in phases if phase.peak is not None]:
            holds = all(statements.is_collected(s) and statements.is_level_at_peak(s) for s in own)
            evidence = collected + "Put into the score, the formula gives identically 0."
            yield claim(f"The score in {self._names(own)} is 0 at this formula.", holds, evidence)
        if own := [phase for phase in phases if phase.method == "linear"]:
            holds = all(
                statements.is_collected(s) and statements.is_level_there(s, *normal_equations(s))
                for s in own
            )
            evidence = collected + "The equations' two sides differ identically by the score."
            yield claim(
                f"The score in {self._names(own)} is 0 where these equations hold.", holds, evidence
            )


def _tidied(terms: dict[int, sp.Expr]) -> dict[int, sp.Expr]:
    return {number: tidied(value) for number, value in terms.items()}


def _collected(phase: Phase) -> sp.Expr:
    """Q with each function of the unknowns once."""
    weights: dict[sp.Expr, sp.Expr] = defaultdict(int)
    for term in sp.Add.make_args(phase.q):
        weight, function = term.as_independent(*phase.unknowns, as_Add=False)
        weights[function] += weight
    return sp.Add(*(weight * function for function, weight in weights.items()))
