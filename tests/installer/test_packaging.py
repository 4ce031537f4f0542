import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from resources.packaging import installer, runtime, tools
from resources.packaging.tools import LOCK, ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
LOCKED = [Requirement(line) for line in LOCK.read_text().splitlines() if line[:1].isalpha()]


def applying(requirements, **system):
    return [one for one in requirements if not one.marker or one.marker.evaluate(system)]


@pytest.mark.parametrize(
    ("name", "machine"),
    [("win32", "AMD64"), ("linux", "x86_64"), ("darwin", "x86_64"), ("darwin", "arm64")],
)
def test_each_declared_package_is_locked_once_and_within_its_bounds(name, machine):
    system = {"sys_platform": name, "platform_machine": machine}
    extras = PROJECT["optional-dependencies"].values()
    lines = [*PROJECT["dependencies"], *(line for extra in extras for line in extra)]
    for declared in applying(map(Requirement, lines), **system):
        wanted = canonicalize_name(declared.name)
        (locked,) = (one for one in applying(LOCKED, **system) if one.name == wanted)
        assert all(end.version in declared.specifier for end in locked.specifier), declared


def test_the_bundles_qt_is_an_end_of_the_locked_range():
    (locked,) = (one for one in LOCKED if one.name == "pyside6-essentials")
    assert runtime.QT.split("==")[1] in {end.version for end in locked.specifier}


def test_the_uninstallers_list_has_each_folder_after_its_contents(tmp_path):
    for name in ("a/b/c.pyc", "a/b.pyc", "a b/d", "a-1/e"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for line in installer.contents(tmp_path).splitlines():
        path = tmp_path.joinpath(*line.split("\\"))
        path.rmdir() if path.is_dir() else path.unlink()
    assert not list(tmp_path.iterdir())


def test_system_packages_are_named_before_they_are_installed(monkeypatch, capsys):
    said = []
    monkeypatch.setattr(tools.sys, "platform", "linux")
    monkeypatch.setattr(tools.os, "geteuid", lambda: 0, raising=False)
    monkeypatch.setattr(tools.subprocess, "call", lambda *_, **__: said.append(capsys.readouterr()))
    tools.as_administrator("apt-get install -y libegl1")
    assert "libegl1" in said[0].err
