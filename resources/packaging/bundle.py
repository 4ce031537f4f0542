"""Build the folder that runs without Python or a network, and an archive of it: ./run bundle."""

import ast
import os
import plistlib
import shutil
import sys
import tarfile
from pathlib import Path

import engine
import resources
from engine.project import SUFFIX
from resources.packaging import notices, runtime
from resources.packaging.targets import Target, this_computer
from resources.packaging.tools import DIST, HERE, ROOT, remove, require, say

NAME = "em-workbench"
TITLE = "EM Workbench"
SHIPPED = ["engine", "gui", "resources", "docs"]


def main() -> None:
    target = this_computer()
    folder = DIST / NAME
    assemble(target, folder)
    if target.system == "macos":
        folder = _application(folder)
    say(f"Built {folder} and {archive(target, folder)}")


def assemble(target: Target, folder: Path) -> None:
    source, copy = runtime.build(target), folder / "runtime"
    remove([folder])
    shutil.copytree(source, copy, symlinks=True, copy_function=os.link)
    (copy / notices.NAME).rename(folder / notices.NAME)
    packages = target.packages(copy)
    shutil.copy(ROOT / "main.py", packages)
    # Our own source stays: an exported script is made from it, and kernels are found by it.
    for name in SHIPPED:
        left_out = shutil.ignore_patterns("__pycache__", HERE.name)
        shutil.copytree(ROOT / name, packages / name, ignore=left_out)
    runtime.store_bytecode(target, copy, packages)
    _check_imports(target, copy)
    _add_launchers(target, folder)
    say("Compiling the kernels for common processors. This takes minutes the first time.")
    require(*target.python(copy), "-m", "engine.compiled.shipping", "kernels", cwd=target.work)
    shutil.copytree(target.work / "kernels", packages / "engine/compiled/shipped")


def release(target: Target, ending: str) -> Path:
    DIST.mkdir(exist_ok=True)
    return DIST / f"{NAME}-{engine.__version__}-{target.name}{ending}"


def archive(target: Target, folder: Path) -> Path:
    if target.system == "windows":
        return Path(
            shutil.make_archive(str(release(target, "")), "zip", folder.parent, folder.name)
        )

    def unowned(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    path = release(target, ".tar.gz")
    with tarfile.open(path, "w:gz", compresslevel=6) as packed:
        packed.add(folder, folder.name, filter=unowned)
    return path


def _check_imports(target: Target, copy: Path) -> None:
    """Run every import of our source, even those inside functions, in what was left by trimming."""
    sources = [path for name in ("engine", "gui") for path in (ROOT / name).rglob("*.py")]
    nodes = (node for path in sources for node in ast.walk(ast.parse(path.read_bytes())))
    lines = {ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)}
    standard = sys.stdlib_module_names
    others = sorted(line for line in lines if line.split()[1].partition(".")[0] not in standard)
    (target.work / "imports.py").write_text("\n".join(others))
    require(*target.python(copy), "imports.py", cwd=target.work)


def _add_launchers(target: Target, folder: Path) -> None:
    zig = [sys.executable, "-m", "ziglang"]
    compiler = [*zig, "cc", "-target", target.zig, "-Os", "-s", str(HERE / "launcher.c")]
    if target.system != "windows":
        require(*compiler, "-o", folder / NAME)
        return
    version, details = engine.__version__, target.work / "launcher.res"
    defined = ["/d", f'VERSION="{version}"', "/d", f"VERSION_NUMBERS={version.replace('.', ',')},0"]
    require(*zig, "rc", *defined, "/:auto-includes", "none", "--", HERE / "launcher.rc", details)
    # A Windows program always has a console or never has one, so there are two.
    for name, subsystem in ((TITLE, "windows"), (NAME, "console")):
        options = ["-municode", f"-Wl,--subsystem,{subsystem}"]
        require(*compiler, details, *options, "-o", folder / f"{name}.exe")


def _application(folder: Path) -> Path:
    """The folder, wrapped as macOS wants it."""
    application = DIST / f"{TITLE}.app"
    contents = application / "Contents"
    remove([application])
    shutil.copytree(folder, contents / "MacOS", symlinks=True, copy_function=os.link)
    (contents / "Resources").mkdir()
    shutil.copy(resources.FOLDER / "icon.icns", contents / "Resources")
    details = {
        "CFBundleName": TITLE,
        "CFBundleIdentifier": NAME,
        "CFBundleExecutable": NAME,
        "CFBundlePackageType": "APPL",
        "CFBundleIconFile": "icon.icns",
        "CFBundleShortVersionString": engine.__version__,
        "CFBundleDocumentTypes": [
            {"CFBundleTypeExtensions": [SUFFIX[1:]], "CFBundleTypeRole": "Editor"}
        ],
    }
    (contents / "Info.plist").write_bytes(plistlib.dumps(details))
    return application


if __name__ == "__main__":
    main()
