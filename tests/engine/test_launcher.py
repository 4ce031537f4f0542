import configparser
import shlex
import subprocess
import sys

import pytest

import engine
from engine.cli.install_launcher import desktop_argument

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="writes a Linux menu entry")


def test_the_entry_starts_the_application_and_can_be_removed(command, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "my data"))
    written = command("install-launcher")["files"]
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(written[0])
    words = shlex.split(entry["Desktop Entry"]["Exec"].replace("%f", "--version"))
    assert subprocess.check_output(words, cwd=tmp_path, text=True).strip() == engine.__version__
    assert len(list(tmp_path.rglob("em-workbench.*"))) == 3
    command("install-launcher", "--remove")
    assert not list(tmp_path.rglob("em-workbench.*"))


def test_reserved_characters_in_a_path_are_escaped():
    assert desktop_argument('/a b/$x 5% "q"') == r'"/a b/\\$x 5%% \\"q\\""'
