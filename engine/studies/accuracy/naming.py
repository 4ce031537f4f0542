"""A mixture's study goes by the numbers of its groups. Their names and order come on top."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.mixture.parameters import component_names
from engine.studies.accuracy.records import Plan, Results
from engine.studies.subject import FittedTable, Subject

MEAN_OF = "Mean of "


def names_of_components(subject: FittedTable) -> tuple[str, ...]:
    numbered = [f"group {group + 1}" for group in range(subject.mixture.group_count)]
    return component_names(subject.mixture, subject.group_names or numbered)


def field_titles(subject: FittedTable, fields: Sequence[str]) -> tuple[str, ...]:
    """The fields, with "Mean 2" as "Mean of Gentoo"."""
    means = [MEAN_OF + name for name in names_of_components(subject)]
    return (*fields[:2], *means[: len(fields[2:])])


def named(results: Results, subject: Subject | None) -> Results:
    """The results as they are shown."""
    if not isinstance(subject, FittedTable):
        return results
    titled = replace(results, fields=field_titles(subject, results.fields))
    return _calling_groups(titled, subject.group_names) if subject.group_names else titled


def component_order(old: FittedTable, new: FittedTable) -> list[int] | None:
    """Which old component each new one is, if the two subjects differ at most in their groups'
    names, colours and order."""
    before, after = old.mixture, new.mixture
    if before is after:
        return list(range(after.k))
    if (old.variant, before.means.shape) != (new.variant, after.means.shape):
        return None
    order = (after.covariances[:, None] == before.covariances).all((2, 3))
    order = (order & (after.means[:, None] == before.means).all(2)).argmax(1)
    moved, parts = before.take(order), ("weights", "means", "covariances", "groups")
    same = all(np.array_equal(getattr(moved, part), getattr(after, part)) for part in parts)
    return order.tolist() if same and len(set(order)) == after.k else None


def reordered_plan(plan: Plan, order: list[int]) -> Plan:
    """Weights that were mistyped stay as they are."""
    spread, (weights, *means) = (
        (plan.truth[:1], plan.truth[1:]) if len(plan.truth) > 1 else ((), plan.truth)
    )
    if len(parts := numbers_in(weights)) == len(order):
        weights = "; ".join(parts[k] for k in order)
    return replace(plan, truth=(*spread, weights, *(means[k] for k in order if means)))


def reordered(results: Results, old: FittedTable, new: FittedTable, order: list[int]) -> Results:
    """The old subject's results, for the new one."""
    groups = dict(sorted(zip(old.mixture.group_of[order], new.mixture.group_of, strict=True)))
    results = replace(results, plan=reordered_plan(results.plan, order))
    return _calling_groups(results, [f"group {group + 1}" for group in groups.values()])


def numbers_in(text: str) -> list[str]:
    return re.split(r"\s*;\s*|,\s+|\s+", text.strip())


def _calling_groups(results: Results, names: Sequence[str]) -> Results:
    if not (outlook := results.outlook):
        return results
    calls = {f"group {group + 1}": name for group, name in enumerate(names)}
    hardest = tuple(
        re.sub(r"group \d+$", lambda found: calls.get(found[0], found[0]), label)
        for label in outlook.hardest
    )
    return replace(results, outlook=replace(outlook, hardest=hardest))
