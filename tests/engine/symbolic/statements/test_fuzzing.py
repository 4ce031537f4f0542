"""Whatever is typed as statements or cells, only an InputError comes out, and nothing is run."""

import random
from contextlib import suppress

import numpy as np
import pytest

from engine.errors import InputError
from engine.symbolic.spec import ModelSpec, ParameterSpec, StatementSpec, TableSpec
from engine.symbolic.statements.build import build
from engine.symbolic.statements.laws import LAWS

ATOMS = [*"aaabbbxxyzzuu", "v[z]", "v[1]", "v[g]", "0", "1", "2", "1/2", "-1", "1e99", "previous"]
FORMS = ["{} + {}", "{}*{}", "{}/{}", "{} - {}", "({})^2", "exp({})", "log({})", "sqrt({})"]
FORMS += ["logistic({})", "({})^({})", "v[{}]"]
NOISE = [*"()[],^*'\"\\\n\x00é²", "inf", "pi", "w", "G[previous]", "__import__('os')", "9" * 400]
CELLS = ["", "0", "1", "2", "0.5", "-1", "<1", ">=2", "1 to 2", "2 to 1", "1e99", "1e999", "inf"]
CELLS += ["-inf to inf", ">inf", "<-inf", "nan", "yes", "1_0", "٣", "1/0", "<", "1e-320", "=1+1"]
STARTS = {"a": "0.5", "b": "1", "v": "[0.2, 0.7]", "w": "[0.5, 0.5]", "G": "[[0.5, 0.5], [0, 1]]"}


def formula(draw, depth):
    if not depth or draw.random() < 0.45:
        return draw.choice(ATOMS)
    return draw.choice(FORMS).format(formula(draw, depth - 1), formula(draw, depth - 1))


def distribution(draw, allowed):
    """It uses only the `allowed` variables, unless it is damaged."""
    name = draw.choice(list(LAWS))
    for _ in range(20):
        arguments = [formula(draw, 2) for _ in LAWS[name][1]]
        if name == "Categorical":
            arguments = [
                draw.choice(["w", "G[z]", "G[previous]", f"[{arguments[0]}, 1 - ({arguments[0]})]"])
            ]
        text = f"{name}({', '.join(arguments)})"
        if not {*"zuy", "previous"}.intersection(words(text)) - set(allowed):
            break
    if draw.random() < 0.08:
        place = draw.randrange(len(text))
        text = text[:place] + draw.choice(NOISE) + text[place + draw.randrange(3) :]
    return text


def words(text):
    return "".join(c if c.isalnum() else " " for c in text).split()


def fuzzed(seed):
    draw, statements = random.Random(seed), []
    for name in [*(name for name in "zux" if draw.random() < 0.3), "y"]:
        above = [row.name for row in statements]
        options = {
            "per": draw.choice(["g", "x"]),
            "first": draw.choice(["Categorical(w)", distribution(draw, above)]),
            "truncated": (draw.choice(["0", "x", "-inf", "1"]), draw.choice(["inf", "3", "a"])),
            "by": draw.choice(["z", "g"]),
        }
        options = {key: value for key, value in options.items() if draw.random() < 0.1}
        above += ["previous"] * ("first" in options)
        texts = tuple(distribution(draw, above) for _ in range(1 + ("by" in options)))
        if name == "z" and draw.random() < 0.7 and "by" not in options:
            texts = ("Categorical(G[previous])" if "first" in options else "Categorical(w)",)
        statements.append(StatementSpec(name, texts, **options))
    used = words(" ".join(text for row in statements for text in (*row.distributions, row.first)))
    statements = [row for row in statements if row.name in (*used, "x", "y")]
    parameters = [
        ParameterSpec(name, start, prior=distribution(draw, "") * (draw.random() < 0.05))
        for name, start in STARTS.items()
        if name in used
    ]
    columns = {
        "x": ["1", "1", "2", "0.5"],
        "y": draw.choice([[*"1012"], [*"1212"], ["0.3", "0.6"] * 2]),
    }
    columns |= {"g": [*"1122"], "n": [*"1213"]}
    for _ in range(draw.choice([0, 0, 1, 2])):
        columns[draw.choice("xyyygn")][draw.randrange(4)] = draw.choice(CELLS)
    table = TableSpec(tuple(columns), tuple(map(tuple, columns.values())), draw.choice(["", "n"]))
    return ModelSpec("", tuple(parameters), statements=tuple(statements), table=table)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_a_fuzzed_model_is_refused_or_takes_a_step():
    stepped = 0
    for seed in range(400):
        with suppress(InputError):
            problem = build(fuzzed(seed), True).numeric.problem()
            assert np.isfinite(problem.log_likelihood(problem.start))
            problem.update(problem.start)
            stepped += 1
    assert stepped > 10


def test_no_text_of_the_users_reaches_the_code():
    name, word = "exit(1) #", "');exit(2)#"
    table = TableSpec((name, "import"), (("1", "2"), (word, "plain")))
    lines = (StatementSpec("exit_1", ("Normal(exec[import], 1)",)),)
    spec = ModelSpec(word, (ParameterSpec("exec", "[0, 0]"),), statements=lines, table=table)
    numeric = build(spec, True).numeric
    assert "exit(" not in numeric.source
    assert numeric.problem().update(np.zeros(2)) == pytest.approx([1, 2])
