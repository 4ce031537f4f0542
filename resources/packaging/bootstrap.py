"""What `run` does: keep .venv in step with the lock, then start a task in it.

run [FILE | COMMAND ...]   the window, or a command of em-workbench
run test [PYTEST ARGS]     the tests, on all cores and with no display
run test quick             the same, without the slow ones
run test oldest            the quick ones, with the oldest versions that pyproject.toml allows
run test installer         install, use, upgrade and uninstall the Windows build, under Wine
run check                  ruff, mypy and the import contracts
run benchmark [NAME ...]   timings beside the peers'
run pictures               the manual's screenshots
run bundle                 the self-contained folder and its archive, in dist/
run installer              the set-up program and portable zip for Windows, in dist/
"""

import os
import subprocess
import sys
from pathlib import Path

if sys.hexversion < 0x030B0000:
    sys.exit("EM Workbench needs Python 3.11 or newer.")
sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from gui import system
from resources.packaging.tools import LOCK, ROOT, WHEELS_ONLY, as_administrator, require, say

ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
LINT_IMPORTS = "from importlinter.cli import lint_imports_command as lint; lint()"
PYTEST = ["-m", "pytest", "--numprocesses=auto", "--dist=worksteal"]
# Task -> the extra it needs, and the arguments of each Python it runs.
TASKS = {
    "test": ("test", [PYTEST]),
    "test quick": ("test", [[*PYTEST, "-m", "not slow"]]),
    "test oldest": ("bundle", [["-m", "resources.packaging.oldest"]]),
    "test installer": ("bundle", [["-m", "tests.installer.walk"]]),
    "check": (
        "lint",
        [
            ["-m", "ruff", "check"],
            ["-m", "ruff", "format", "--check"],
            ["-m", "mypy"],
            ["-c", LINT_IMPORTS],
        ],
    ),
    "benchmark": ("test", [["-m", "tests.benchmarks"]]),
    "pictures": ("", [["-m", "resources.packaging.pictures"]]),
    "bundle": ("bundle", [["-m", "resources.packaging.bundle"]]),
    "installer": ("bundle", [["-m", "resources.packaging.installer"]]),
}
WITHOUT_QT = {"check", "installer", "test installer"}


def main(words: list[str]) -> int:
    if " ".join(words[:2]) in TASKS:
        words = [" ".join(words[:2]), *words[2:]]
    if words and words[0] in TASKS:
        extra, commands = TASKS[words[0]]
        install_packages(extra)
        if words[0] not in WITHOUT_QT:
            install_system_libraries(window=False)
        statuses = [subprocess.call([PYTHON, *line, *words[1:]], cwd=ROOT) for line in commands]
        return next((status for status in statuses if status), 0)
    install_packages("")
    opens_window = not words or Path(words[0]).exists()
    if opens_window or words[0] == "screenshot":
        install_system_libraries(opens_window)
    command = [str(PYTHON), str(ROOT / "main.py"), *words]
    if os.name == "posix":
        os.execv(PYTHON, command)
    return subprocess.call(command)


def install_packages(extra: str) -> None:
    wanted = f"{ROOT}\n".encode() + (ROOT / "pyproject.toml").read_bytes() + LOCK.read_bytes()
    stamp = ENVIRONMENT / f"installed-{extra or 'base'}"
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    say("Installing Python packages into .venv; this needs the network once.")
    create = [sys.executable, "-m", "venv", str(ENVIRONMENT)]
    if subprocess.call(create, stdout=sys.stderr):
        # Debian ships Python without the part that puts pip into an environment.
        as_administrator("apt-get update && apt-get install -y python3-venv")
        require(*create)
    options = ["--quiet", "--constraint", str(LOCK), *WHEELS_ONLY]
    require(PYTHON, "-m", "pip", "install", *options, "--editable", f".[{extra}]" if extra else ".")
    # Where Python is told not to store bytecode, every start would otherwise compile our source.
    subprocess.call([PYTHON, "-m", "compileall", "-q", "engine", "gui"], cwd=ROOT)
    for done in (stamp, ENVIRONMENT / "installed-base"):
        done.write_bytes(wanted)


def install_system_libraries(window: bool) -> None:
    if missing := system.missing_libraries(window):
        if command := system.install_command(missing, sudo=""):
            as_administrator(command)
        if system.missing_libraries(window):
            sys.exit(system.obstacle(window))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
