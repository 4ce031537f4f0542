"""From a model's statements to its likelihood. Two other modules take it on to the M-step."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from engine.arrays import Floats
from engine.numerals import counted
from engine.symbolic.blocks.statements import StatementBlock
from engine.symbolic.results import Formula, Step
from engine.symbolic.statements.line import Line
from engine.symbolic.statements.sheet import number
from engine.symbolic.statements.writing import Writer
from engine.symbolic.steps.densities import tidied
from engine.symbolic.steps.explanation import Explanation
from engine.symbolic.steps.lines import Lines, condensed, words
from engine.symbolic.steps.louis import complete_information
from engine.symbolic.steps.statement_hidden import conditional_step
from engine.symbolic.steps.statement_update import Update
from engine.symbolic.steps.style import chain, step
from engine.symbolic.steps.tallies import Column, Comparison, Rows, compared
from engine.symbolic.steps.valid_range import starts, within
from engine.symbolic.steps.work import Work

# So many like statements are shown as one.
LEAST_LIKEWISE = 9


class StatementsExplained(Explanation):
    def __init__(self, work: Work, block: StatementBlock) -> None:
        self.work, self.block = work, block
        self.writer = Writer(block, work.style.plain.decimals)
        self.stated = [line for line in block.model.lines if line.statement]

    @property
    def steps(self) -> Mapping[str, Callable[[], Step]]:
        update = Update(self.work, self.block, self.writer)
        return {
            "model": self.model,
            "range": self.range,
            "complete": self.complete,
            "conditional": partial(conditional_step, self.block, self.writer),
            "e-step": update.e_step,
            "q": update.q_step,
            "m-step": update.m_step,
        }

    def model(self) -> Step:
        model, writer = self.block.model, self.writer
        formulas = condensed(
            (f for line in self.stated for f in writer.statement(line)), LEAST_LIKEWISE
        )
        formulas += (
            Formula(
                (writer.name(own.name), rf"\sim {writer.typed(own.prior)}"),
                caption="Prior, for each entry:" if "[" in own.start else "Prior:",
            )
            for own in model.spec.parameters
            if own.prior
        )
        rows = counted(len(model.columns.numbers), "row")
        return step(
            f"Each of the {rows}, numbered i, follows these statements.", formulas, self._remarks()
        )

    def _remarks(self) -> Iterator[str]:
        model, writer = self.block.model, self.writer
        if hidden := [line.name for line in self.stated if line.name not in model.columns.cells]:
            yield (
                f"There is no column for {words(hidden)}, so "
                f"{'they are' if hidden[1:] else 'it is'} hidden."
            )
        yield from (f"{short} stands for “{name}”." for name, short in writer.stand_ins.items())
        coded: dict[str, list[str]] = {}
        for line in (line for line in model.lines if line.levels):
            pairs = zip(line.values, line.levels, strict=False)
            coded.setdefault(words([f"{v} stands for “{w}”" for v, w in pairs]), []).append(
                line.name
            )
        yield from (f"For {words(names)}, {codes}." for codes, names in coded.items())
        for per, letter in writer.groups.items():
            if names := [line.name for line in self.stated if line.per == per]:
                yield (
                    f"Rows with the same {per} form a group {letter}, with one draw of "
                    f"{words(names)}."
                )
            else:
                yield f"Each {per} has a chain of its own."
        for cut in model.cuts:
            ends = ", ".join(cut.statement.truncated) if cut.statement else ""
            yield f"Rows with {cut.name} outside [{ends}] were never seen."
        if weights := model.spec.table.weights:
            yield f"Row i was seen {writer.count}ᵢ times, as the column {weights} says."
        elif model.cuts:
            yield f"Row i counts {writer.count}ᵢ times, which is 1 for a row that was seen."

    def range(self) -> Step:
        model, write = self.block.model, self.writer.plain
        region, entries = model.region, model.parameters.entries.values()
        ranges = [
            Formula((within(write, symbol, ends),))
            for symbol, ends in region.intervals.items()
            if any(end.is_finite for end in ends)
        ]
        lasts = [value for value in entries if not value.is_Symbol]
        ranges += (Formula(chain(self.writer.write(value), write.pieces(value))) for value in lasts)
        # That a last probability is at most 1 goes without saying.
        joints = (joint for joint in region.joint if 1 - joint not in lasts)
        ranges += (Formula((*self.writer.write.pieces(joint), r"\ge 0")) for joint in joints)
        return step(
            "Here no probability, rate or spread is negative. A parameter not listed can be any "
            "number.",
            [*condensed(ranges), starts(self.work, {s: write(s) for s in model.parameters.free})],
        )

    def complete(self) -> Step:
        writer = self.writer
        pieces = [
            p for p in writer.pieces if (p.line is not None or p.move) and not p.density.has(-sp.oo)
        ]
        formulas = (
            Formula(
                chain(
                    rf"\log {writer.probability(p)}",
                    writer.write.pieces(tidied(writer.own(p.density, p.line))),
                )
            )
            for p in sorted(pieces, key=lambda piece: piece.line or 0)
        )
        return step(
            "If nothing were hidden, each row would add these terms to the log-likelihood.",
            condensed(formulas),
        )

    def information(self) -> Iterator[Lines]:
        writer, terms = self.writer, []
        for place, piece in enumerate(writer.pieces):
            body, is_prior = (
                writer.own(piece.density, piece.line),
                piece.line is None and not piece.move,
            )
            rows = writer.rows(writer.places[place], piece.line, piece.move)
            terms.append((None if is_prior else partial(writer.sign, rows), body))
        return complete_information(terms, self.block.model.parameters.names, writer.plain)

    def comparison(self, point: Floats) -> Comparison:
        model, problem = self.block.model, self.block.numeric.problem()
        real, lines = len(model.columns.numbers), {line.column: line for line in model.lines}
        columns = [
            self._column(name, lines.get(place)) for place, name in enumerate(model.column_names)
        ]
        dependence = ""
        if model.chain or self.writer.groups:
            dependence = (
                f"the rows {'along a chain' if model.chain else 'of a group'} are not independent"
            )
        sheet = model.sheet

        def chances(low: Floats, high: Floats) -> Floats:
            """Of the part of each row that could have been seen."""
            low, high = low.copy(), high.copy()
            for place, first, last in self._ranges(low):
                low[place], high[place] = np.fmax(low[place], first), np.fmin(high[place], last)
            found, seen = np.zeros(low.shape[1]), ~(low > high).any(0)
            found[seen] = np.exp(problem.log_chances(point, low[:, seen], high[:, seen]))
            return found

        low, high, weights = (own[..., :real] for own in (sheet.low, sheet.high, sheet.weights))
        return compared(Rows(low, high, weights, columns, chances, dependence))

    def _ranges(self, cells: Floats) -> Iterator[tuple[int, Any, Any]]:
        """The columns that are truncated or are angles, each with its ends in those rows."""
        model, names = self.block.model, self.block.model.column_names
        angles = {p.line for p in model.pieces if p.call and p.call.name == "VonMises"}
        for index, line in enumerate(model.lines):
            if line.statement and line.column is not None and line.name in model.columns.cells:
                if ends := line.statement.truncated:
                    first, last = (
                        cells[names.index(e)] if e in names else number(e, "") for e in ends
                    )
                    yield line.column, first, last
                elif index in angles:
                    first = np.nanmin(model.sheet.low[line.column])
                    yield line.column, first, first + 2 * np.pi

    def _column(self, name: str, line: Line | None) -> Column:
        model = self.block.model
        if line is None or not line.statement:
            return Column(
                name, False, values=line.values if line else (), words=line.levels if line else ()
            )
        index = model.lines.index(line)
        calls = [piece.call for piece in model.pieces if piece.line == index and piece.call]
        is_parent = any(index in other.parents for other in model.lines)
        is_whole = all(
            call.law.whole and (call.name != "PointMass" or call.arguments[0].is_Integer)
            for call in calls
        )
        return Column(name, True, is_whole, line.values, line.levels, not is_parent)
