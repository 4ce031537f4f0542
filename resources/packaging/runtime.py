"""A bundle's Python and locked wheels, less what is never loaded."""

import hashlib
import os
import shutil
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from resources.packaging import conda, notices, wine
from resources.packaging.targets import Target
from resources.packaging.tools import (
    HERE,
    LOCK,
    ROOT,
    WHEELS_ONLY,
    install_programs,
    remove,
    require,
    say,
)

PYTHON = "python ==3.11.16"
# Later ones need glibc 2.34, and a library of Windows that Wine lacks.
QT = "PySide6-Essentials==6.9.3"
# Qt needs these under X11, and many desktops lack them.
X11 = ["xcb-util-cursor", "xcb-util-keysyms", "xcb-util-wm"]
# Of Python's dependencies, those that are used. Readline, for one, is not, and is GPL.
CONDA_PACKAGES = {
    "python", "bzip2", "libexpat", "libffi", "liblzma", "libzlib", "openssl", "vc14_runtime",
    "vcomp14", "xcb-util", "xcb-util-image", "xcb-util-renderutil", *X11,
}  # fmt: skip
CONDA_FILES = {
    "windows": ["python.exe", "*.dll", "Library/bin/*.dll", "DLLs/*.pyd", "Lib"],
    "linux": ["bin/python3.11", "lib/*.so.*", "lib/python3.11"],
    "macos": ["bin/python3.11", "lib/*.dylib", "lib/python3.11"],
}
UNUSED_ANYWHERE = """
    test tests __pycache__ *.pyi *.pyx *.pxd *.pxi *.tp *.c *.cpp *.h *.hpp *.lib *.a
    _test*.so _test*.pyd _tkinter.* _sqlite3.* _curses* readline.*.so _crypt.* nis.* _uuid.*.so
    vcamp140.dll vccorlib140.dll concrt140.dll tbbpool.* _msi.pyd
"""
UNUSED_LIBRARY = """
    config-3* curses distutils ensurepip idlelib lib2to3 pydoc_data sqlite3 tkinter turtle* venv
"""
UNUSED_PACKAGES = """
    bin share .lock isympy.py numpy/_core/include numpy/_core/lib pyqtgraph/examples
    pyqtgraph/opengl scipy/cluster scipy/datasets scipy/fftpack scipy/odr scipy/signal
    sklearn/ensemble sklearn/feature_selection sklearn/gaussian_process sklearn/inspection
    sklearn/neural_network sympy/benchmarks sympy/parsing/autolev sympy/physics/quantum
    sympy/physics/*mechanics sympy/stats shiboken6/msvcp140*.dll shiboken6/vc*140*.dll
"""
# Linux programs that come with their debugging symbols.
UNSTRIPPED = """
    bin/python3.11 **/lib-dynload/*.so **/libllvmlite.so **/pyreadstat/*.so **/numba/**/*.so
"""
# Of Qt, only what is listed is kept. pyqtgraph imports the last three modules.
QT_MODULES = ["Core", "Gui", "Widgets", "Svg", "OpenGL", "OpenGLWidgets", "Test"]
QT_LIBRARIES = [*QT_MODULES, "DBus", "XcbQpa", "WaylandClient"]
QT_PLUGINS = """
    iconengines/* imageformats/*qsvg.* imageformats/*qico.* imageformats/*qjpeg.* styles/*
    platforms/*qwindows.* platforms/*qcocoa.* platforms/*qxcb.* platforms/*qwayland-generic.*
    platforms/*qoffscreen.* platformthemes/* platforminputcontexts/*compose*
    platforminputcontexts/*ibus* wayland-decoration-client/* wayland-shell-integration/*xdg*
"""


def build(target: Target) -> Path:
    """Made again only when its recipe has changed."""
    runtime, stamp = target.work / "runtime", target.work / "runtime.stamp"
    recipe = [LOCK, ROOT / "pyproject.toml", Path(__file__), HERE / "notices.py"]
    wanted = hashlib.sha256(b"".join(path.read_bytes() for path in recipe)).hexdigest()
    if not stamp.exists() or stamp.read_text() != wanted:
        say(f"About to download {PYTHON} (conda-forge) and the packages in {LOCK.name} (PyPI).")
        remove([stamp, runtime])
        sources = _add_python(target, runtime)
        _add_wheels(target, runtime)
        notices.write(runtime / notices.NAME, sources, target.packages(runtime))
        remove(_unused(target, runtime))
        _adapt(target, runtime)
        # Bytecode alone halves the number of files.
        store_bytecode(target, runtime, target.library(runtime), "-b")
        remove(path for path in runtime.rglob("*.py") if path.with_suffix(".pyc").exists())
        stamp.write_text(wanted)
    return runtime


def store_bytecode(target: Target, runtime: Path, folder: Path, *options: str) -> None:
    """Valid whatever dates the files get when they are unpacked."""
    options += ("-q", "-f", "--invalidation-mode=unchecked-hash")
    require(*target.python(runtime), "-m", "compileall", *options, ".", cwd=folder)


def _add_python(target: Target, runtime: Path) -> list[Path]:
    specs = [PYTHON, *(X11 if target.system == "linux" else [])]
    sources = conda.unpack(target, specs, CONDA_PACKAGES)
    for source in sources:
        for path in (path for glob in CONDA_FILES[target.system] for path in source.glob(glob)):
            # Windows looks for a library beside Python's own.
            copy = runtime / (path.name if path.suffix == ".dll" else path.relative_to(source))
            copy.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                shutil.copytree(path, copy, dirs_exist_ok=True)
            else:
                shutil.copy(path, copy, follow_symlinks=False)
    return sources


def _add_wheels(target: Target, runtime: Path) -> None:
    require(
        *(sys.executable, "-m", "uv", "pip", "install", "--quiet", "--link-mode=copy", QT),
        *("--requirements=pyproject.toml", f"--constraints={LOCK.relative_to(ROOT)}", *WHEELS_ONLY),
        *("--python-version=3.11", "--python-platform", target.uv),
        f"--target={target.packages(runtime)}",
    )


def _unused(target: Target, runtime: Path) -> Iterator[Path]:
    for folder, globs in (
        (target.library(runtime), UNUSED_LIBRARY),
        (target.packages(runtime), UNUSED_PACKAGES),
    ):
        for glob in globs.split():
            yield from folder.glob(glob)
    for path in runtime.rglob("*"):
        if any(fnmatch(path.name, glob) for glob in UNUSED_ANYWHERE.split()):
            yield path
    yield from _unused_qt(target.packages(runtime) / "PySide6")


def _unused_qt(folder: Path) -> Iterator[Path]:
    globs = ["*.py", "support/*.py", "*pyside6.abi3*", "Qt/lib/libicu*"]
    globs += [f"Qt{name}.*" for name in QT_MODULES]
    globs += [f"**/*Qt6{name}.*" for name in QT_LIBRARIES]
    globs += [f"Qt/lib/Qt{name}.framework/**/*" for name in QT_LIBRARIES]
    globs += [f"**/plugins/{glob}" for glob in QT_PLUGINS.split()]
    used = {path for glob in globs for path in folder.glob(glob)}
    used |= {parent for path in used for parent in path.parents}
    return (path for path in folder.rglob("*") if path not in used)


def _adapt(target: Target, runtime: Path) -> None:
    if target.system == "windows":
        # With this file, Python ignores the registry and every other Python on the computer.
        (runtime / "python311._pth").write_text("DLLs\nLib\nLib/site-packages\nimport site\n")
        prepare_wine(target, target.work / "wine")
    if target.system == "linux":
        install_programs({"strip": "binutils"})
        require("strip", *(path for glob in UNSTRIPPED.split() for path in runtime.glob(glob)))
        qt = target.packages(runtime) / "PySide6/Qt/lib"
        for library in runtime.glob("lib/libxcb-*"):
            (qt / library.name).symlink_to(os.path.relpath(library, qt))


def prepare_wine(target: Target, prefix: Path) -> None:
    if sys.platform != "win32":
        (ucrt,) = conda.unpack(target, ["ucrt"], ["ucrt"])
        wine.prepare(prefix, ucrt / "ucrtbase.dll")
