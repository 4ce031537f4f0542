"""Derive a model's EM algorithm, and print its limit, rate and estimate."""

import argparse
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from textwrap import indent
from typing import Any

from engine.cli import Answer, plain
from engine.cli.model_argument import add_model_argument, nested
from engine.cli.text import aligned, whole_number
from engine.errors import InputError
from engine.files import replacing
from engine.numerals import shortened
from engine.symbolic import jobs
from engine.symbolic.answer import CHECKS, p_text
from engine.symbolic.document import latex_document
from engine.symbolic.gallery import load_model, table_file
from engine.symbolic.readable import readable
from engine.symbolic.results import Derivation, Formula, Step
from engine.work import finish

LONGEST_FORMULA = 300


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument(
        "--bits",
        metavar="B",
        type=whole_number(1, jobs.MOST_BITS),
        default=24,
        help="count the iterations for an error of at most 2^-B (default: 24)",
    )
    parser.add_argument(
        "--digits",
        metavar="D",
        type=whole_number(1, jobs.MOST_DIGITS),
        default=6,
        help="count the iterations for an error of at most 10^-D (default: 6)",
    )
    parser.add_argument("--steps", action="store_true", help="print every step with its working")
    parser.add_argument("--latex", metavar="F", type=Path, help="write every step as LaTeX")
    parser.add_argument("--code", metavar="F", type=Path, help="write a stand-alone Python script")


def run(arguments: argparse.Namespace) -> Answer:
    service, spec = jobs.shared_service(), load_model(arguments.model, arguments.data)
    paths = [
        Path(path).resolve() for path in (arguments.model, arguments.latex, arguments.code) if path
    ]
    paths = paths[not Path(arguments.model).is_file() :]
    if len(set(paths)) < len(paths):
        raise InputError("MODEL, --latex and --code must be different files.")
    if (table := table_file(arguments.model, arguments.data)) and table.resolve() in paths:
        raise InputError(f"{table.name} holds the model's data; write to another file.")
    derivation = finish(jobs.derive(service, spec, arguments.bits, arguments.digits))
    if arguments.latex:
        _write(arguments.latex, latex_document(derivation))
    if arguments.code:
        _write(arguments.code, finish(jobs.python_script(service, spec, derivation)))
    fields, lines = _fields(derivation), list(_summary(derivation))
    if arguments.steps:
        fields["steps"] = list(map(asdict, derivation.steps))
        lines += (line for pair in enumerate(derivation.steps, 1) for line in _step(*pair))
    return Answer(fields, "\n".join(lines))


def _write(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def _fields(derivation: Derivation) -> dict[str, Any]:
    found = derivation.findings

    def by_name(values: Sequence[Any] | None) -> dict[str, Any] | None:
        return nested(zip(derivation.parameters, values, strict=True)) if values else None

    return {
        "title": derivation.title,
        "limit": by_name(found.limit),
        "limit_kind": found.limit_kind,
        "limit_log_likelihood": found.limit_log_likelihood,
        "exact_limit": by_name(found.exact_limit),
        "rate": found.rate,
        "exact_rate": found.exact_rate or None,
        "missing_information": found.missing_information,
        "estimate": by_name(found.estimate),
        "log_likelihood": found.log_likelihood,
        "supremum": found.supremum
        and {
            "kind": found.supremum.kind,
            "log_likelihood": "infinity"
            if found.supremum.kind == "unbounded"
            else found.log_likelihood,
            "at": by_name([_finite(value) for value in found.supremum.at]),
        },
        "standard_errors": by_name(found.standard_errors),
        "intervals": by_name(found.intervals),
        "correlations": found.correlations
        and {"parameters": derivation.parameters, "matrix": found.correlations},
        "goodness_of_fit": found.fit and asdict(found.fit),
        "identifiable": found.identifiable,
        "em_map": by_name(found.em_map),
        "closed_form": by_name(found.closed_form),
        "bits": derivation.bits,
        "iterations_for_bits": found.iterations_for_bits,
        "digits": derivation.digits,
        "iterations_for_digits": found.iterations_for_digits,
        "fixed_points": [asdict(f) | {"point": by_name(f.point)} for f in found.fixed_points],
        "claims": [
            {"statement": claim.statement, "status": claim.status, "evidence": claim.evidence}
            for step in derivation.steps
            for claim in step.claims
        ],
        "notes": found.notes,
        "warnings": found.warnings,
    }


def _finite(value: float) -> float | str:
    """JSON has no number for infinity."""
    return value if math.isfinite(value) else f"{'-' * (value < 0)}infinity"


def _summary(derivation: Derivation) -> Iterator[str]:
    found = derivation.findings

    def lines(heading: str, values: Sequence[Any] | None, form: str = "{} = {}") -> Iterator[str]:
        for row, pair in enumerate(zip(derivation.parameters, values or (), strict=False)):
            line = form.format(*pair)
            if plain(pair[1]) in (None, [None, None]):
                line = f"{pair[0]}: none, on the boundary"
            if len(line) > LONGEST_FORMULA:
                line = f"{line[:LONGEST_FORMULA]} ... (in full with --json)"
            yield f"{'' if row else heading:<26}{line}"

    def line(heading: str, value: float | None, exactly: str = "") -> Iterator[str]:
        if value is not None:
            shown = f"{value:,}" if isinstance(value, int) else f"{value:.12g}"
            yield f"{heading:<26}{shown}{f' = {exactly}' if exactly not in ('', shown) else ''}"

    if derivation.title:
        yield f"{shortened(derivation.title, 200)}\n"
    yield from (f"WARNING: {warning}\n" for warning in found.warnings)
    yield from lines("Estimate", found.estimate, "{} = {:.12g}")
    yield from lines("Standard error", found.standard_errors, "{}: {:.6g}")
    yield from lines("95% interval", found.intervals, "{0}: {1[0]:.6g} to {1[1]:.6g}")
    if found.supremum and found.supremum.kind != "attained":
        heading = "Unbounded as" if found.supremum.kind == "unbounded" else "No maximum; highest as"
        yield from lines(heading, found.supremum.at, "{} -> {:.12g}")
    yield from line("Log-likelihood", found.log_likelihood)
    if test := found.fit:
        yield f"{'Goodness of fit':<26}X^2 = {test.pearson:.6g} on {test.df:,} df, {p_text(test)}"
    yield ""
    yield from lines("EM map", found.em_map, "{} -> {}")
    yield from lines("After k steps", found.closed_form)
    yield from lines("Limit from the start", found.limit, "{} = {:.12g}")
    yield from lines("Exactly", found.exact_limit)
    yield from line("Rate", found.rate, found.exact_rate)
    yield from line(f"Iterations for {derivation.bits} bits", found.iterations_for_bits)
    yield from line(f"Iterations for {derivation.digits} digits", found.iterations_for_digits)
    yield ""
    for step in derivation.steps:
        yield from (f"[{c.status}] {shortened(c.statement, 300)}" for c in step.claims)
    yield from (f"\n{note}" for note in found.notes if note not in found.warnings)


def _step(number: int, step: Step) -> Iterator[str]:
    def shown(formula: Formula) -> str:
        return f"      {readable(formula.latex(False))}"

    yield f"\n{number}. {step.title}\n  {step.sentence}"
    for formula in step.formulas:
        yield from [f"  {formula.caption}"] if formula.caption else []
        yield shown(formula)
    yield from [indent(aligned(step.table.header, *step.table.rows), " " * 6)] if step.table else []
    yield from (f"  {remark}" for remark in step.remarks)
    for working in step.workings:
        yield f"  Working: {working.title}"
        for line in working.lines:
            yield f"    {line.formula.caption} [{CHECKS[line.check]}]\n{shown(line.formula)}"
        yield from [f"    {working.note}"] if working.note else []
    yield from (f"  [{c.status}] {c.statement} {c.evidence}" for c in step.claims)
