"""The licences of everything that the self-contained folder carries."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

import resources

LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice|authors", re.IGNORECASE)
PREFACE = """EM Workbench carries the software below, each under its own licence.

Qt and PySide6 are used under the GNU Lesser General Public License, version 3. They are separate
shared libraries in this folder, which you may replace; their source is at https://download.qt.io.
"""


def third_party_notices(libraries: Sequence[Path] = ()) -> str:
    """`libraries` are the shared libraries collected, some of which come from the system."""
    python = Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix)
    sections = {
        "Python": "".join(_read(path) for home in python for path in home.glob("LICENSE.txt")),
        "Inter": _read(resources.FOLDER / "fonts" / "LICENCE.txt"),
        **{f"{package.name} {package.version}": _licence(package) for package in _dependencies()},
        **dict(_system_packages(libraries)),
        **{path.name: _read(path) for path in sorted(Path(__file__).parent.glob("*GPL*"))},
    }
    rule = "=" * 79
    return PREFACE + "".join(
        f"\n{rule}\n{name}\n{rule}\n{text}\n" for name, text in sections.items()
    )


def _dependencies() -> list[metadata.Distribution]:
    found: dict[str, metadata.Distribution] = {}
    waiting = list(metadata.requires("em-workbench") or [])
    while waiting:
        requirement = Requirement(waiting.pop())
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            package = metadata.distribution(requirement.name)
            if found.setdefault(package.name.lower(), package) is package:
                waiting += package.requires or []
    return [found[name] for name in sorted(found)]


def _licence(package: metadata.Distribution) -> str:
    facts = package.metadata.json
    name = str(facts.get("license_expression") or facts.get("license", ""))
    files = [file for file in package.files or [] if LICENCE_FILE.search(file.name)]
    texts = [_read(Path(file.locate())) for file in files if file.suffix not in (".py", ".pyc")]
    return "\n\n".join([name, *texts]).strip()


def _system_packages(libraries: Sequence[Path]) -> Iterator[tuple[str, str]]:
    if not libraries or not shutil.which("dpkg"):
        return
    patterns = [f"*/{path.name}" for path in libraries if path.parts[1] in ("lib", "usr")]
    owners = subprocess.run(["dpkg", "--search", *patterns], capture_output=True, text=True).stdout
    for package in sorted({line.split(":")[0] for line in owners.splitlines()}):
        if (path := Path("/usr/share/doc", package, "copyright")).exists():
            yield package, _read(path)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")
