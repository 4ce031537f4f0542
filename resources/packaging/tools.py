"""What the build steps share. Standard library only: set-up uses it before all else."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = ROOT / "build"
DIST = ROOT / "dist"
LOCK = HERE / "lock.txt"
# Nothing is compiled from source. FlowIO has no wheel, but is pure Python.
WHEELS_ONLY = ["--only-binary=:all:", "--no-binary=flowio"]


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def require(
    *words: str | Path, cwd: Path = ROOT, variables: Mapping[str, str] | None = None
) -> None:
    command = list(map(str, words))
    environment = {**os.environ, **(variables or {})}
    if subprocess.call(command, stdout=sys.stderr, cwd=cwd, env=environment):
        sys.exit(f"This step failed: {' '.join(command)}")


def as_administrator(command: str) -> None:
    """Say what `command` is, and run it if that takes no password."""
    if sys.platform != "win32" and (os.geteuid() == 0 or shutil.which("sudo")):
        say(f"About to install system packages, if that needs no password:\n  {command}")
        shell = ["env", "DEBIAN_FRONTEND=noninteractive", "sh", "-c", command]
        subprocess.call(["sudo", "-n", *shell] if os.geteuid() else shell, stdout=sys.stderr)


def install_programs(packages: Mapping[str, str]) -> None:
    """`packages` gives the Debian package of each program that is needed."""

    def missing() -> str:
        return " ".join(name for program, name in packages.items() if not shutil.which(program))

    if missing() and shutil.which("apt-get"):
        as_administrator(
            f"apt-get update && apt-get install -y --no-install-recommends {missing()}"
        )
    if missing():
        sys.exit(f"Install these system packages, then try again: {missing()}")


def remove(paths: Iterable[Path]) -> None:
    for path in list(paths):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
