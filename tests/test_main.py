"""The commands as processes, in the pipes that people really use."""

import os
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "main.py"]


@pytest.mark.slow
def test_a_narrow_encoding_loses_no_result(tmp_path):
    (tmp_path / "t.csv").write_text("µ≤,b\n1.5,2\n2.5,1\n3.1,5\n4.2,3\n", encoding="utf-8")
    narrow = os.environ | {"PYTHONIOENCODING": "ascii"}
    ended = subprocess.run(
        [*COMMAND, "cluster", tmp_path / "t.csv"], env=narrow, capture_output=True
    )
    assert ended.returncode == 0
    assert rb"\xb5\u2264" in ended.stdout


@pytest.mark.slow
def test_a_reader_that_leaves_early_causes_no_traceback():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "iterate", "moon"], **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_an_unknown_word_names_the_commands(refusal):
    assert "derive, iterate" in refusal("derivee")
