import json
import os

import pytest

import main

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture
def command(capsys):
    """Run a subcommand with --json and return the object it printed."""

    def run(*words):
        status = main.main([*map(str, words), "--json"])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return json.loads(printed.out)

    return run


@pytest.fixture
def refusal(capsys):
    """Run a subcommand on bad input and return its message."""

    def run(*words):
        status = main.main([*map(str, words)])
        printed = capsys.readouterr()
        assert (status, printed.out) == (2, "")
        return printed.err

    return run
