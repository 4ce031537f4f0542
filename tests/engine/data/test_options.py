from argparse import ArgumentParser

import pytest

from engine.cli.table_argument import (
    TABLE_OPTIONS,
    add_table_options,
    chosen_selection,
    chosen_table,
)
from engine.errors import InputError

ROWS = "".join(f"{n + 1},{n * n % 3 % 2},{n * 37 % 41}.5,{n * n % 23}\n" for n in range(40))


@pytest.fixture
def chosen(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(f"n,sex,mass,eggs\n{ROWS}\nLater\nx,y\n" + "1.5,2\n2.5,7\n" * 3)

    def choose(options):
        parser = ArgumentParser()
        add_table_options(parser)
        arguments = parser.parse_args(options.split())
        assert set(vars(arguments)) == set(TABLE_OPTIONS)
        arguments.table = path
        return chosen_selection(arguments, chosen_table(arguments))

    return choose


@pytest.mark.parametrize(
    ("options", "roles"),
    [
        ("", "identifier compare fit fit"),
        ("--compare eggs --ignore sex", "identifier ignore fit compare"),
        ("--columns mass,sex", "identifier fit fit ignore"),
        ("--weights eggs --label sex", "identifier label fit weight"),
        ("--weights eggs --ignore mass,n", "ignore fit ignore weight"),
        ("--id eggs --type sex=count", "identifier fit fit identifier"),
    ],
)
def test_roles(chosen, options, roles):
    assert list(map(chosen(options).role, ["n", "sex", "mass", "eggs"])) == roles.split()


def test_types_scales_and_tables(chosen):
    selection = chosen("--type eggs,sex=category --arcsinh mass=5")
    assert (selection.types, selection.arcsinh) == (
        {"eggs": "category", "sex": "category"},
        {"mass": 5},
    )
    assert chosen("--columns eggs,mass --arcsinh mass").columns == ("eggs", "mass")
    assert chosen("--table 2").columns == ("x", "y")
    assert chosen("--range C1:C20").columns == ("mass",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--type mass=real", "the types are number, count"),
        ("--arcsinh mass=0", "above 0"),
        ("--columns mass --compare mass", "chosen twice"),
        ("--table 3", "2 tables, so no table 3"),
    ],
)
def test_mistakes(chosen, options, message):
    with pytest.raises(InputError, match=message):
        chosen(options)
