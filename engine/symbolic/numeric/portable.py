"""The M-step's rules, written once. The engine runs them, and exported scripts copy their text.

A vector is a list, each of whose entries is one number or an array with a number for each run.
So nothing here uses NumPy, branches on a number, or divides by what may be 0.
"""

from dataclasses import dataclass
from math import inf
from typing import Any

from engine.symbolic.numeric.elementwise import anywhere, polynomial_roots, repeat, where


@dataclass(frozen=True)
class Objective:
    """The part of Q that some parameters share, with their range and the numbers' precision.

    `formulas` has q, its derivatives, the constraints (each ≥ 0 in the range) and theirs, and the
    weight that each constraint's logarithm has in Q.
    """

    formulas: Any
    low: Any
    high: Any
    inside: Any
    curved: bool
    epsilon: Any


def scale(value: Any, unit: Any, least: Any) -> Any:
    """What a change is measured against: the value's own size, unless that is small."""
    size = abs(value)
    return where(size > least, size, unit)


def clipped(value: Any, current: Any, low: Any, high: Any) -> Any:
    """0/0 means that no data bear on the parameter, which then keeps its value."""
    value = where(value == value, value, current)
    return where(value < low, low, where(value > high, high, value))


def larger(first: Any, second: Any) -> Any:
    return where(second > first, second, first)


def dot(first: Any, second: Any) -> Any:
    return sum(a * b for a, b in zip(first, second, strict=False))


def choose(condition: Any, chosen: Any, otherwise: Any) -> Any:
    return [where(condition, a, b) for a, b in zip(chosen, otherwise, strict=True)]


def is_allowed(objective: Objective, point: Any) -> Any:
    allowed = True
    for room in objective.formulas["constraints"](point):
        allowed = allowed & (room >= -8 * objective.epsilon)
    for value in point:
        allowed = allowed & (abs(value) < inf)
    return allowed


def height(objective: Objective, sums: Any, point: Any) -> Any:
    """Q, or minus infinity outside the valid range."""
    value = objective.formulas["q"](point, sums)
    return where(is_allowed(objective, point) & (value == value), value, -inf)


def best_root(objective: Objective, sums: Any, current: Any) -> Any:
    """For one parameter: the score's root or the range's end with the highest Q."""
    (low,), (high,), (now,) = objective.low, objective.high, current
    best, top = now, height(objective, sums, current)
    roots = [
        clipped(root, now, low, high)
        for root in polynomial_roots(objective.formulas["score"](sums))
    ]
    for candidate in roots + [end + 0 * now for end in (low, high) if abs(end) < inf]:
        value = height(objective, sums, [candidate])
        tie = 1e-12 * where(abs(value) < inf, abs(value), 0)
        # Of equal maxima the nearest is taken, and the current point is the nearest of all.
        better = (value > top + tie) | (
            (value >= top - tie) & (abs(candidate - now) < abs(best - now))
        )
        best, top = where(better, candidate, best), where(better, value, top)
    return [best]


def climb(objective: Objective, sums: Any, start: Any, most: int = 80) -> Any:
    """The maximum uphill from `start`, by Newton's method within the constraints."""

    def advance(sums: Any, state: Any) -> Any:
        idle, level, *point = state
        step, rooms, goals, units = newton_step(objective, sums, point)
        noise = 8 * objective.epsilon * (abs(level) + sum(abs(value) for value in sums))
        floor = level - noise
        moved, waiting = point, level == level
        for halvings in (0, 1, 2, 3, 5, 7, 10, 14, 19, 24, 29):
            trial = [x + change / 2**halvings for x, change in zip(point, step, strict=True)]
            aims = [a + (b - a) / 2**halvings for a, b in zip(rooms, goals, strict=True)]
            trial = settled(objective, trial, aims)
            value = height(objective, sums, trial)
            good = waiting & (value >= floor) & (value > -inf)
            moved, level, waiting = (
                choose(good, trial, moved),
                where(good, value, level),
                waiting ^ good,
            )
            if not anywhere(waiting):
                break
        going = False
        for new, old, unit in zip(moved, point, units, strict=True):
            least = larger(objective.epsilon**0.57 * unit, 8 * objective.epsilon * abs(new))
            going = going | (abs(new - old) > least)
        # Steps that gain nothing only finish the last digits, and a few of those are enough.
        idle = where(level > floor + 2 * noise, 0, idle + 1)
        return [idle, level, *moved], going & (idle < 3)

    start = settled(
        objective, start, [larger(room, 0) for room in objective.formulas["constraints"](start)]
    )
    start = choose(height(objective, sums, start) > -inf, start, objective.inside)
    return repeat(advance, sums, [0 * start[0], height(objective, sums, start), *start], most)[2:]


def newton_step(objective: Objective, sums: Any, point: Any) -> Any:
    """The step, each constraint's value now and as foreseen after it, and the natural units."""
    size, formulas = len(point), objective.formulas
    slopes = [where(abs(x) < inf, x, 0) for x in formulas["derivatives"](point, sums)]
    gradient, curvature = slopes[:size], [-x for x in slopes[size:]]
    rooms = [larger(room, 0) for room in formulas["constraints"](point)]
    normals = formulas["normals"](point)
    # Q is minus infinity on a wall whose logarithm has weight, so a step stops short of it.
    nearest = 16 * objective.epsilon * objective.curved
    pairs = zip(rooms, formulas["weights"](sums), strict=True)
    margins = [
        where(weight > 0, clipped(nearest, 0, room / 100, room), 0) for room, weight in pairs
    ]
    # Rounding in a curvature and in a slope, each in natural units.
    noise = 64 * objective.epsilon, 64 * objective.epsilon * sum(map(abs, sums)) ** 0.5
    free = [room - margin for room, margin in zip(rooms, margins, strict=True)]
    step, active, pulls, units = quadratic_maximum(gradient, curvature, normals, free, *noise)
    if objective.curved and any(map(anywhere, active)):
        # Along a curved constraint its own bend counts. Stiffening across it keeps a maximum.
        stiffness = sum(abs(x) for x in curvature)
        for normal, bends, held, pull in zip(
            normals, formulas["bends"](point), active, pulls, strict=True
        ):
            across = held * stiffness / larger(dot(normal, normal), 1e-30)
            curvature = [
                x - pull * bends[i] + across * normal[i // size] * normal[i % size]
                for i, x in enumerate(curvature)
            ]
        better, again, _, _ = quadratic_maximum(gradient, curvature, normals, free, *noise)
        same = sum(before != after for before, after in zip(active, again, strict=True)) == 0
        step = choose(same, better, step)
    ends = zip(normals, rooms, active, margins, strict=True)
    goals = [
        where(held, margin, larger(room + dot(normal, step), margin))
        for normal, room, held, margin in ends
    ]
    return step, rooms, goals, units


def quadratic_maximum(
    gradient: Any, curvature: Any, normals: Any, rooms: Any, flattest: Any, least: Any
) -> Any:
    """Of Q's quadratic model with rooms + normals·step ≥ 0, by Gill and Murray's Cholesky."""
    size = len(gradient)
    units = [where(x != 0, abs(x), 1) ** -0.5 for x in curvature[:: size + 1]]
    factor: Any = [[] for _ in range(size)]
    flat = []
    for j in range(size):
        column = [
            curvature[i * size + j] * units[i] * units[j] - dot(factor[i], factor[j])
            for i in range(j, size)
        ]
        pivot = abs(column[0])
        for entry in column[1:]:
            pivot = larger(pivot, entry * entry)
        flat.append(pivot < flattest)
        root = larger(pivot, flattest) ** 0.5
        for i, entry in enumerate(column[1:], j + 1):
            factor[i].append(entry / root)
        factor[j].append(root)

    def whitened(vector: Any) -> Any:
        result: Any = []
        for value, unit, row in zip(vector, units, factor, strict=True):
            result.append((value * unit - dot(row, result)) / row[-1])
        return result

    def restored(vector: Any) -> Any:
        result = list(vector)
        for j in reversed(range(size)):
            later = sum(factor[i][j] * result[i] for i in range(j + 1, size))
            result[j] = (result[j] - later) / factor[j][j]
        return [value * unit for value, unit in zip(result, units, strict=True)]

    # Along a ridge the slope is only rounding, which must not be magnified into a step.
    pairs = zip(whitened(gradient), flat, strict=True)
    target = [
        where(level & (abs(slope) * flattest**0.5 < least), 0, slope) for slope, level in pairs
    ]
    step = restored(target)
    if not any(anywhere(room + dot(n, step) < 0) for n, room in zip(normals, rooms, strict=True)):
        return step, [False] * len(rooms), [0] * len(rooms), units
    nearest, active, pulls = project(target, [whitened(normal) for normal in normals], rooms)
    return restored(nearest), active, pulls, units


def project(target: Any, normals: Any, rooms: Any) -> Any:
    """The point z nearest `target` with rooms + normals·z ≥ 0, by an active set from z = 0."""
    count = len(rooms)
    point, goal, active, pulls = [0] * len(target), target, [False] * count, [0] * count
    lengths = [dot(normal, normal) ** 0.5 for normal in normals]
    for _ in range(4 * count):
        way = [end - here for end, here in zip(goal, point, strict=True)]
        reach, blocking, weakest, releasing = 1, -1, 0, -1
        noise = 1e-13 * dot(goal, goal) ** 0.5
        for k in range(count):
            approach, left = -dot(normals[k], way), larger(rooms[k] + dot(normals[k], point), 0)
            first = (active[k] ^ True) & (approach > noise * lengths[k]) & (left < reach * approach)
            reach = where(first, left / where(first, approach, 1), reach)
            blocking = where(first, k, blocking)
            loose = pulls[k] * lengths[k] < weakest - noise
            weakest, releasing = (
                where(loose, pulls[k] * lengths[k], weakest),
                where(loose, k, releasing),
            )
        point = [here + reach * change for here, change in zip(point, way, strict=True)]
        releasing = where(blocking < 0, releasing, -1)
        if not anywhere((blocking >= 0) | (releasing >= 0)):
            break
        active = [(held | (blocking == k)) & (releasing != k) for k, held in enumerate(active)]
        gaps = [room + dot(normal, target) for normal, room in zip(normals, rooms, strict=True)]
        correction, pulls = shortest_move(normals, gaps, active)
        goal = [value + change for value, change in zip(target, correction, strict=True)]
    return point, active, pulls


def shortest_move(normals: Any, gaps: Any, held: Any) -> Any:
    """The least z with gap + normal·z = 0 where held, and its multipliers, by Gram-Schmidt."""
    move, pulls = [0] * len(normals[0]), [0] * len(normals)
    basis: Any = []
    for k in (k for k in range(len(normals)) if anywhere(held[k])):
        rest, overlaps = normals[k], []
        for _, axis, _, _, _ in basis:
            overlaps.append(dot(axis, rest))
            rest = [x - overlaps[-1] * y for x, y in zip(rest, axis, strict=True)]
        square = dot(rest, rest)
        new = held[k] & (square > 1e-26 * dot(normals[k], normals[k]))
        inverse = where(new, 1 / where(new, square, 1) ** 0.5, 0)
        axis = [x * inverse for x in rest]
        distance = where(new, -(gaps[k] + dot(normals[k], move)) * inverse, 0)
        move = [x + distance * y for x, y in zip(move, axis, strict=True)]
        basis.append((k, axis, inverse, distance, overlaps))
    for j, (k, _, inverse, distance, _) in reversed(list(enumerate(basis))):
        later = sum(pulls[other] * overlaps[j] for other, _, _, _, overlaps in basis[j + 1 :])
        pulls[k] = (distance - later) * inverse
    return move, pulls


def settled(objective: Objective, point: Any, aims: Any) -> Any:
    """The point moved so that no constraint is far from its aim, which may be exactly 0.

    This lets a step follow a curved wall, on it or just beside it.
    """
    held = [False] * len(aims)
    for _ in range(6 if objective.curved else 1):
        rooms = objective.formulas["constraints"](point)
        gaps = [room - aim for room, aim in zip(rooms, aims, strict=True)]
        off = [
            abs(gap) > aim / 2 + objective.epsilon**2 for gap, aim in zip(gaps, aims, strict=True)
        ]
        if not any(map(anywhere, off)):
            break
        held = [before | now | (aim == 0) for before, now, aim in zip(held, off, aims, strict=True)]
        move, _ = shortest_move(objective.formulas["normals"](point), gaps, held)
        point = [x + change for x, change in zip(point, move, strict=True)]
    ends = zip(point, objective.low, objective.high, strict=True)
    return [clipped(x, x, low, high) for x, low, high in ends]
