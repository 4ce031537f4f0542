"""What `run` does: keep .venv in step with pyproject.toml, then start a task in it.

run [FILE | COMMAND ...]   the window, or a command of em-workbench
run test [PYTEST ARGS]     the tests, on all cores and with no display
run test quick             the same, without the slow ones
run check                  ruff, mypy and the import contracts
run benchmark [NAME ...]   timings beside the peers'
run pictures               the manual's screenshots
run bundle                 the self-contained folder, in dist/
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
LINT_IMPORTS = "from importlinter.cli import lint_imports_command as lint; lint()"
PYTEST = ["-m", "pytest", "--numprocesses=auto", "--dist=worksteal"]
# Task -> the extra it needs, and the arguments of each Python it runs.
TASKS = {
    "test": ("test", [PYTEST]),
    "test quick": ("test", [[*PYTEST, "-m", "not slow"]]),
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
    "bundle": (
        "bundle",
        [["-m", "PyInstaller", "--noconfirm", "resources/packaging/em-workbench.spec"]],
    ),
}


def main(words: list[str]) -> int:
    if sys.hexversion < 0x030B0000:
        sys.exit("EM Workbench needs Python 3.11 or newer.")
    if " ".join(words[:2]) in TASKS:
        words = [" ".join(words[:2]), *words[2:]]
    if words and words[0] in TASKS:
        extra, commands = TASKS[words[0]]
        install_packages(extra)
        install_system_libraries(window=words[0] == "bundle")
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
    wanted = f"{ROOT}\n".encode() + (ROOT / "pyproject.toml").read_bytes()
    stamp = ENVIRONMENT / f"installed-{extra or 'base'}"
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Installing Python packages into .venv; this needs the network once.", file=sys.stderr)
    create = [sys.executable, "-m", "venv", str(ENVIRONMENT)]
    if subprocess.call(create, stdout=sys.stderr):
        # Debian ships Python without the part that puts pip into an environment.
        as_administrator("apt-get update && apt-get install -y python3-venv")
        require(create)
    project = f"{ROOT}[{extra}]" if extra else str(ROOT)
    require([str(PYTHON), "-m", "pip", "install", "--quiet", "--editable", project])
    # Where Python is told not to store bytecode, every start would otherwise compile our source.
    subprocess.call([PYTHON, "-m", "compileall", "-q", "engine", "gui"], cwd=ROOT)
    for done in (stamp, ENVIRONMENT / "installed-base"):
        done.write_bytes(wanted)


def install_system_libraries(window: bool) -> None:
    sys.path.insert(0, str(ROOT))
    from gui import system

    if missing := system.missing_libraries(window):
        if command := system.install_command(missing, sudo=""):
            as_administrator(command)
        if system.missing_libraries(window):
            sys.exit(system.obstacle(window))


def as_administrator(command: str) -> None:
    """Run `command` if that takes no password."""
    if os.name == "posix" and (os.geteuid() == 0 or shutil.which("sudo")):
        shell = ["env", "DEBIAN_FRONTEND=noninteractive", "sh", "-c", command]
        subprocess.call(["sudo", "-n", *shell] if os.geteuid() else shell, stdout=sys.stderr)


def require(command: list[str]) -> None:
    if subprocess.call(command, stdout=sys.stderr):
        sys.exit(f"Set-up failed at: {' '.join(command)}")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
