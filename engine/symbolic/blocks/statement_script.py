"""A statement model's script: the engine's own E-step and M-step files, around its formulas."""

import inspect
import re
from types import ModuleType

import numpy as np

from engine.symbolic.blocks.interface import Script
from engine.symbolic.numeric import (
    chains,
    conditional,
    expectation,
    intervals,
    latent,
    layout,
    updates,
)
from engine.symbolic.numeric.sheets import with_unseen
from engine.symbolic.script.code import wrapped
from engine.symbolic.statements.build import BuiltStatements

IMPORTS = (
    "from collections import defaultdict",
    "from dataclasses import dataclass, replace",
    "from functools import cached_property, reduce",
    "from typing import Any, Callable, Sequence",
    "import numpy as np",
    "from scipy import special",
)
STEPS = """
np.seterr(all="ignore")
expect = EStep(STRUCTURE, SHEET, np.array(STARTS[0]))


def e_step(*point):
    return [expect(np.array([point]))]


def m_step(completed, *point):
    return maximise(UPDATES, completed, np.array([point]))[0][0].tolist()


def log_likelihood(*point):
    return expect(np.array([point])).log_likelihood[0]


def log_prior(point):
    return sum(TERMS[term].density(point, None, None, None)[0] for term in STRUCTURE.priors)
"""


def script(built: BuiltStatements) -> Script:
    problem = built.numeric.problem()
    sheet = with_unseen(problem.fitted, problem.truncation)
    arrays = ", ".join(
        f"{name}={_array(values)}" for name, values in vars(sheet).items() if values is not None
    )
    head = [
        "# Each reported number, from the free parameters and a 1.",
        wrapped(f"ENTRIES = {_array(built.numeric.entry_matrix)}", 0),
    ]
    modules = [latent, layout, conditional, *[intervals] * bool((sheet.low < sheet.high).any())]
    modules += [*[chains] * bool(built.model.chain), expectation, updates]
    parts = [
        *map(_body, modules),
        "# The model's own formulas, and how they fit together.\n" + built.numeric.source.strip(),
        "# The data: the ends of each cell, by column. The columns are "
        + ", ".join(re.sub(r"\W", "_", name, flags=re.ASCII) for name in built.model.column_names)
        + ".\nnan = math.nan\n"
        + wrapped(f"SHEET = Sheet({arrays})", 0),
        STEPS.strip(),
    ]
    return Script(head, parts, problem.work, IMPORTS, "ENTRIES @ [*best, 1]", "log_prior(best)")


def _array(values: np.ndarray) -> str:
    return f"np.array({values.tolist()})"


def _body(module: ModuleType) -> str:
    """Its text after the imports."""
    source = inspect.getsource(module)
    end = max(
        match.end()
        for match in re.finditer(r"^from \S+ import (\([^)]*\)|.*)$", source, re.MULTILINE)
    )
    return source[end:].strip()
