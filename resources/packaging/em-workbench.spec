# PyInstaller's recipe for the self-contained folder, on Linux, Windows and macOS: ./run bundle
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files

ROOT = Path(SPECPATH).parents[1]
sys.path.insert(0, str(ROOT))

import engine
from engine.project import SUFFIX
from resources.packaging.notices import third_party_notices

NAME = "em-workbench"
ICON = str(ROOT / "resources" / ("icon.icns" if sys.platform == "darwin" else "icon.ico"))

# Commands, tabs and child-process tasks are imported by name.
own_modules = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in ("engine", "gui")
    for path in (ROOT / package).rglob("*.py")
]
analysis = Analysis(
    [str(ROOT / "main.py")],
    pathex=[str(ROOT)],
    hiddenimports=own_modules,
    datas=[
        (str(ROOT / "docs"), "docs"),
        *collect_data_files("resources", excludes=["packaging"]),
        *collect_data_files("ziamath"),
        *collect_data_files("ziafont"),
        *collect_data_files("latex2mathml"),
    ],
    # Readline is GPL; the others are optional imports of our libraries.
    excludes=["readline", "tkinter", "pytest", "hypothesis", "mypy", "openpyxl", "setuptools"],
    # Numba finds its cache by the source file; without one it would go by the working directory.
    module_collection_mode={"engine": "py"},
)
modules = PYZ(analysis.pure)


def program(name, console):
    icon = None if sys.platform == "linux" else ICON
    return EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon)


# Outside Linux a program has a console or has none, so double-clicking gets one of its own.
programs = [program(NAME, console=True)]
if sys.platform != "linux":
    programs.append(program("EM Workbench", console=False))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name=NAME)

notices = Path(folder.name) / "THIRD-PARTY-NOTICES.txt"
libraries = [Path(source) for _, source, _ in analysis.binaries]
notices.write_text(third_party_notices(libraries), encoding="utf-8")

if sys.platform == "darwin":
    BUNDLE(
        folder,
        [(notices.name, str(notices), "DATA")],
        name="EM Workbench.app",
        icon=ICON,
        version=engine.__version__,
        info_plist={
            "CFBundleExecutable": "EM Workbench",
            "CFBundleDocumentTypes": [
                {"CFBundleTypeExtensions": [SUFFIX[1:]], "CFBundleTypeRole": "Editor"}
            ],
        },
    )
