"""The licences of everything that a bundle carries."""

import re
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

import resources
from resources.packaging.tools import HERE

NAME = "THIRD-PARTY-NOTICES.txt"
LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice|authors", re.IGNORECASE)
PREFACE = """EM Workbench carries the software below, each under its own licence.

Qt and PySide6 are used under the GNU Lesser General Public License, version 3. They are separate
shared libraries in this folder, which you may replace; their source is at https://download.qt.io.

The font STIX Two Math, which comes with ziamath, is under the SIL Open Font License, as Inter is.
"""


def write(path: Path, conda_packages: Iterable[Path], site_packages: Path) -> None:
    wheels = sorted(metadata.distributions(path=[str(site_packages)]), key=lambda one: one.name)
    mingw = metadata.distribution("ziglang").locate_file("ziglang/lib/libc/mingw/COPYING")
    sections = {
        **{folder.name: _read(folder.glob("info/licenses/**/*")) for folder in conda_packages},
        **{f"{wheel.name} {wheel.version}": _licence(wheel) for wheel in wheels},
        "MinGW-w64, in the launcher for Windows": _read([Path(str(mingw))]),
        "Inter": _read([resources.FOLDER / "fonts" / "LICENCE.txt"]),
        **{text.name: _read([text]) for text in sorted(HERE.glob("*GPL*"))},
    }
    rule = "=" * 79
    body = "".join(f"\n{rule}\n{name}\n{rule}\n{text}\n" for name, text in sections.items())
    path.write_text(PREFACE + body, encoding="utf-8")


def _licence(wheel: metadata.Distribution) -> str:
    facts = wheel.metadata.json
    name = str(facts.get("license_expression") or facts.get("license", ""))
    files = [file for file in wheel.files or [] if LICENCE_FILE.search(file.name)]
    texts = _read(Path(file.locate()) for file in files if file.suffix not in (".py", ".pyc"))
    return f"{name}\n\n{texts}".strip()


def _read(paths: Iterable[Path]) -> str:
    files = sorted(filter(Path.is_file, paths))
    return "\n\n".join(path.read_text(encoding="utf-8", errors="replace") for path in files)
