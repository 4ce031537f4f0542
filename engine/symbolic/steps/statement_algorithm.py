"""From a model's statements to its E-step and M-step."""

from collections.abc import Iterator
from functools import partial

import sympy as sp

from engine.numerals import counted
from engine.symbolic.algebra.em_map import solutions
from engine.symbolic.algebra.notation import Pieces
from engine.symbolic.proofs import m_step, statements
from engine.symbolic.results import Claim, Formula, Step
from engine.symbolic.statements.collecting import CONJUGATE
from engine.symbolic.statements.generating import normal_equations
from engine.symbolic.statements.laws import Call
from engine.symbolic.statements.maximising import Phase
from engine.symbolic.statements.model import Piece
from engine.symbolic.statements.writing import indexed
from engine.symbolic.steps.statement_work import StatementWork
from engine.symbolic.steps.style import chain, claim, listed, step, words
from engine.symbolic.steps.valid_range import within

INTERVALS = {
    "Normal": "Given its interval, {} is a truncated normal. Its mean and variance are below, "
    "where a and b are the interval's ends in standard units.",
    "LogNormal": "Given its interval, the logarithm of {} is a truncated normal, whose mean and "
    "variance are below.",
    "Exponential": "Given its interval, {} is a truncated exponential, whose mean is below.",
}
NORMAL_MOMENTS = (
    Formula(
        (r"\mathrm{E}[Z]", r"= \frac{\phi(a) - \phi(b)}{\Phi(b) - \Phi(a)}"),
        caption="For a standard normal Z between a and b, since the derivative of φ(z) is −z φ(z):",
    ),
    Formula((r"\mathrm{E}[Z^{2}]", r"= 1 + \frac{a \, \phi(a) - b \, \phi(b)}{\Phi(b) - \Phi(a)}")),
)
EXPONENTIAL_MEAN = Formula(
    (r"\mathrm{E}[X]", r"= a + \frac{1}{\lambda} - \frac{b - a}{\exp(\lambda (b - a)) - 1}"),
    caption="For an exponential X of rate λ between a and b:",
)


def model_step(work: StatementWork) -> Step:
    model, writer = work.model, work.writer
    lines = [line for line in model.lines if line.statement]
    formulas = [formula for line in lines for formula in writer.statement(line)]

    def prior(value: sp.Expr, call: Call, j: int | None) -> Formula:
        write = writer.notation(j)
        return Formula((write(value), rf"\sim {writer.call(call, write)}"), caption="Prior:")

    formulas += writer.formulas(partial(prior, *pair) for pair in model.parameters.priors)
    hidden = [line.name for line in lines if line.column is None]
    remarks = (
        [f"There is no column for {words(hidden)}, which is therefore hidden."] if hidden else []
    )
    for line in model.lines:
        pairs = zip(line.values, line.levels, strict=False)
        remarks += (
            [f"For {line.name}, {words([f'{v} stands for “{w}”' for v, w in pairs])}."]
            if line.levels
            else []
        )
        remarks += [
            f"g(i) is the {line.per} of row i, and {line.name} is drawn once for each."
        ] * bool(line.per)
    if model.cut and model.cut.statement:
        low, high = model.cut.statement.truncated
        remarks.append(f"Rows with {model.cut.name} outside [{low}, {high}] were never seen.")
    if weights := model.spec.table.weights:
        remarks.append(f"Row i was seen cᵢ times, as the column {weights} says.")
    rows = counted(len(model.columns.numbers), "row")
    return step(f"Each of the {rows}, numbered i, follows these statements.", formulas, remarks)


def range_step(work: StatementWork) -> Step:
    region, writer = work.model.region, work.writer
    formulas = writer.formulas(
        partial(lambda s, j: Formula((within(writer.notation(j), s, region.intervals[s]),)), symbol)
        for symbol, ends in region.intervals.items()
        if any(end.is_finite for end in ends)
    )
    write = writer.notation()
    formulas += [Formula((*write.pieces(joint), r"\ge 0")) for joint in region.joint]
    starts = [f"{write(s)} = {write(value)}" for s, value in work.model.parameters.start.items()]
    return step(
        "Here no probability, rate or spread is negative. A parameter not listed can be any "
        "number.",
        [*formulas, Formula(listed(starts), caption="EM starts from:")],
    )


def _pieces(work: StatementWork) -> Iterator[tuple[Piece, list[int]]]:
    """Each variable's terms, with the configurations in which they apply."""
    for piece, number in sorted(work.model.pieces.items(), key=lambda pair: pair[0].line or 0):
        if piece.line is not None:
            yield piece, [i for i, c in enumerate(work.model.configurations) if number in c.terms]


def complete_step(work: StatementWork) -> Step:
    writer = work.writer

    def render(piece: Piece, where: list[int], j: int | None) -> Formula:
        assert piece.line is not None
        line, condition = work.model.lines[piece.line], writer.given(where, j)
        left = writer.variable(line)
        if line.role == "finite":
            left = condition or left
        elif condition:
            left += rf" \mid {condition}"
        return Formula(
            chain(rf"\log p({left})", writer.notation(j, piece.line).pieces(piece.density))
        )

    return step(
        "If nothing were hidden, each row would add these terms to the log-likelihood.",
        writer.formulas(partial(render, *pair) for pair in _pieces(work)),
    )


def conditional_step(work: StatementWork) -> Step:
    model, writer, formulas, remarks = work.model, work.writer, [], []
    unseen = [line for line in model.lines if line.role == "finite" and model.is_unseen(line)]
    if unseen:
        names = ", ".join(map(writer.variable, unseen))
        bayes = (
            rf"= \frac{{p({names}, \text{{data}})}}{{\sum_{{{names}}} p({names}, \text{{data}})}}"
        )
        caption = "By Bayes' rule, r is the chance of the hidden values given what was seen:"
        formulas.append(Formula((f"r({names})", bayes), caption=caption))
    if model.chain:
        formulas += _forward_backward(model.chain.name)
    if model.continuous and work.built.naturals:
        formulas += _posterior(work)
    elif model.continuous:
        remarks.append(
            f"Given the data, {model.continuous.name} has no distribution of a known family. Its "
            "expected values are found numerically, by quadrature around each one's own mode."
        )
    for index, line in enumerate(model.lines):
        calls = [p.call for p in model.pieces if p.line == index and p.call]
        for call in (
            {c.name: c for c in calls}.values()
            if line.role == "leaf" and model.is_vague(line)
            else ()
        ):
            how = "summed over the values there" if call.law.whole else "found by quadrature"
            told = INTERVALS.get(
                call.name,
                f"Where {{}} is known only to lie in an interval, its expected values are {how}.",
            )
            remarks += [told.format(line.name)] * (call.name != "PointMass")
            formulas += NORMAL_MOMENTS * call.name.endswith("Normal") + (EXPONENTIAL_MEAN,) * (
                call.name == "Exponential"
            )
    if model.cut:
        caption = (
            "For each row that was seen, so many are expected that were not; they join the sums:"
        )
        formulas.append(Formula((r"\frac{1 - P(\text{seen})}{P(\text{seen})}",), caption=caption))
    if work.has_dropped_cells:
        remarks.append("A missing cell that nothing seen depends on is left out of its sums.")
    hidden = bool(formulas or remarks)
    sentence = "The distribution of what is hidden, given the data and the current parameters."
    return step(
        sentence if hidden else "Nothing is hidden.",
        dict.fromkeys(formulas),
        remarks,
        _conjugacy(work),
    )


def _forward_backward(name: str) -> list[Formula]:
    now, after = indexed(name, "i"), indexed(name, ["i+1"])
    move, row = rf"p({after} = l \mid {now} = j)", rf"p(\text{{row }} i+1 \mid {after} = l)"
    caption = "Along the chain those sums are taken one row at a time, forward and backward:"
    return [
        Formula(
            (r"\alpha_{i+1}(l)", r"= \sum_{j} \alpha_{i}(j) \,", rf"{move} \,", row),
            caption=caption,
        ),
        Formula((r"\beta_{i}(j)", rf"= \sum_{{l}} {move} \,", rf"{row} \,", r"\beta_{i+1}(l)")),
        Formula((f"r({now} = j)", r"\propto \alpha_{i}(j) \, \beta_{i}(j)")),
        Formula(
            (
                rf"r({now} = j,\, {after} = l)",
                r"\propto \alpha_{i}(j) \,",
                rf"{move} \,",
                rf"{row} \,",
                r"\beta_{i+1}(l)",
            )
        ),
    ]


def _posterior(work: StatementWork) -> list[Formula]:
    model, writer, family, line = work.model, work.writer, work.built.hidden, work.model.continuous
    assert line is not None
    pieces, u = list(model.pieces), writer.variable(line)
    first, second = (writer.notation()(statistic) for statistic in CONJUGATE[family])

    def render(index: int, side: int, j: int | None) -> Formula:
        write, own, rows = writer.notation(j), sp.S.Zero, sp.S.Zero
        for number in set(model.configurations[index].terms) & work.built.naturals.keys():
            value, each = work.built.naturals[number][side], pieces[number].line
            if line.per and each is not None and not model.lines[each].per:
                rows += value
            else:
                own += value
        value_pieces: Pieces = write.pieces(own)
        if rows != 0:
            value_pieces += (rf"+ \sum_{{i \in g}} {write.bracketed(rows)}",)
        condition = writer.given([index], j)
        return Formula(
            chain(rf"\eta_{{{side + 1}}}" + f"({condition})" * bool(condition), value_pieces)
        )

    one, two = r"\eta_{1}", r"\eta_{2}"
    law, means = {
        "Normal": (
            rf"-\frac{{{one}}}{{2 {two}}},\, \sqrt{{-\frac{{1}}{{2 {two}}}}}",
            (rf"-\frac{{{one}}}{{2 {two}}}", rf"\mathrm{{E}}[{u}]^{{2}} - \frac{{1}}{{2 {two}}}"),
        ),
        "Gamma": (
            rf"{one} + 1,\, -{two}",
            (rf"\psi({one} + 1) - \log(-{two})", rf"-\frac{{{one} + 1}}{{{two}}}"),
        ),
        "Beta": (
            rf"{one} + 1,\, {two} + 1",
            tuple(rf"\psi({e} + 1) - \psi({one} + {two} + 2)" for e in (one, two)),
        ),
    }[family]
    collected = (
        rf"\log p({u}, \text{{data}})",
        rf"= {one} \, {first} + {two} \, {second} + \mathrm{{const}}",
    )
    return [
        Formula(collected, caption=f"The complete log-density, collected in {line.name}:"),
        *writer.formulas(
            partial(render, i, side) for side in (0, 1) for i in range(len(model.configurations))
        ),
        Formula(
            (rf"{u} \mid \text{{data}}", rf"\sim \mathrm{{{family}}}\left({law}\right)"),
            caption="That is the form of:",
        ),
        *(
            Formula((rf"\mathrm{{E}}[{name}]", f"= {mean}"))
            for name, mean in zip((first, second), means, strict=True)
        ),
    ]


def _conjugacy(work: StatementWork) -> Iterator[Claim]:
    if work.built.naturals and work.model.continuous:
        name = work.model.continuous.name
        yield claim(
            f"Given the data, {name} has this {work.built.hidden} distribution.",
            statements.is_conjugate(work.model, work.built.hidden, work.built.naturals),
            "Each term of the log-density, less its two collected parts, has a derivative "
            f"in {name} "
            "that is identically 0.",
        )


def e_step(work: StatementWork) -> Step:
    if not work.built.m_step.sums:
        return step(
            "Q depends on the data through no short list of sums, so the E-step keeps each "
            "row's distribution."
        )
    return step(
        "The complete data enter Q only through these sums. Their expected values, r and E, are "
        "at the current parameters; any parameter inside a sum has its newest value.",
        work.writer.sums(),
    )


def _names(work: StatementWork, phases: list[Phase]) -> str:
    names = [
        work.model.parameters.names[s].partition("[")[0] for phase in phases for s in phase.unknowns
    ]
    return words(list(dict.fromkeys(names)))


def q_step(work: StatementWork) -> Step:
    writer, pieces, where = work.writer, list(work.model.pieces), dict(_pieces(work))

    def render(phase: Phase, j: int | None) -> Formula:
        write = writer.notation(j)
        left = f"Q({', '.join(map(write, phase.unknowns))})"
        if phase.method != "numerical":
            return Formula(chain(left, write.pieces(phase.q)))
        parts: list[str] = []
        for number, value in phase.terms.items():
            piece = pieces[number]
            if piece.line is not None:
                first, *rest = writer.expectation(value, where[piece], piece.line, j)
            else:
                count = f"M_{{{piece.move[0]},{piece.move[1]}}} " if piece.move else ""
                first, rest = count + write.bracketed(value), []
            parts += [f"{'+' if parts else '='} {first}", *rest]
        return Formula((left, *parts))

    return step(
        "Q is the expected complete log-likelihood"
        + ", plus the log prior" * bool(work.model.priors)
        + ". Here is the part of it that each parameter appears in, up to a positive factor.",
        writer.formulas(partial(render, phase) for phase in work.built.m_step.phases),
    )


def m_step_step(work: StatementWork) -> Step:
    writer, phases = work.writer, work.built.m_step.phases

    def render(phase: Phase, row: int, j: int | None) -> Formula:
        write, symbol = writer.notation(j), phase.unknowns[row]
        if phase.block:
            return Formula(chain(write(symbol), write.pieces(solutions([phase.block])[symbol])))
        unknowns = ", ".join(map(write, phase.unknowns))
        if phase.method == "numerical":
            return Formula((unknowns, rf"= \arg\max Q({unknowns})"))
        matrix, vector = normal_equations(phase)
        left = sp.Add(*(entry * s for entry, s in zip(matrix[row], phase.unknowns, strict=True)))
        caption = "" if row else "Q is quadratic in these, so its slope is 0 where:"
        first, *rest = write.pieces(vector[row])
        return Formula((*write.pieces(left), f"= {first}", *rest), caption=caption)

    remarks = []
    if numerical := [phase for phase in phases if phase.method == "numerical"]:
        remarks.append(
            work.note(
                f"No closed form was found for the M-step of {_names(work, numerical)}, so "
                "it is solved numerically, by Newton's method within the valid range."
            )
        )
    if conditional := [phase for phase in phases if phase.conditional]:
        remarks.append(
            work.note(
                f"The step for {_names(work, conditional)} holds later parameters at their "
                "current values: it is a conditional step (ECM), which raises Q but need "
                "not maximise it."
            )
        )
    if clipped := [phase for phase in phases if phase.block and not phase.block.in_range]:
        remarks.append(f"The result for {_names(work, clipped)} is clipped to the valid range.")
    return step(
        "The next parameters maximise Q, in this order.",
        writer.formulas(
            partial(render, phase, row) for phase in phases for row in range(len(phase.unknowns))
        ),
        remarks,
        _m_step_claims(work),
    )


def _m_step_claims(work: StatementWork) -> Iterator[Claim]:
    phases = work.built.m_step.phases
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
                f"Each step for {_names(work, own)} gives Q's global maximum, with the rest held.",
                holds,
                collected + reason,
            )
    if own := [phase for phase in phases if phase.method == "linear"]:
        holds = all(
            statements.is_collected(s) and statements.is_level_there(s, *normal_equations(s))
            for s in own
        )
        evidence = collected + "The equations' two sides differ identically by the score."
        yield claim(
            f"The score in {_names(work, own)} is 0 where these equations hold.", holds, evidence
        )
