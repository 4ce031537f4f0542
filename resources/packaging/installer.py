"""Build the set-up program and the portable zip for Windows: ./run installer."""

import sys
from pathlib import Path, PureWindowsPath

import engine
from resources.packaging import bundle, conda
from resources.packaging.targets import WINDOWS
from resources.packaging.tools import HERE, install_programs, require, say

FOLDER = WINDOWS.work / bundle.TITLE


def main() -> None:
    if sys.platform == "darwin":
        sys.exit("The installer is built on Linux or Windows.")
    compiler = makensis()
    bundle.assemble(WINDOWS, FOLDER)
    say("Packing the set-up program and the zip.")
    setup = bundle.release(WINDOWS, "-setup.exe")
    pack(compiler, FOLDER, setup)
    say(f"Built {setup} and {bundle.archive(WINDOWS, FOLDER)}")


def makensis() -> str:
    if sys.platform == "win32":
        say("About to download NSIS (conda-forge).")
        (folder,) = conda.unpack(WINDOWS, ["nsis"], ["nsis"])
        return str(next(folder.rglob("makensis.exe")))
    install_programs({"makensis": "nsis"})
    return "makensis"


def pack(compiler: str, folder: Path, setup: Path) -> None:
    listing = folder.with_name("installed.txt")
    listing.write_bytes(contents(folder).encode("utf-16-le"))
    kilobytes = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) // 1024
    values = {
        "FOLDER": folder,
        "LISTING": listing,
        "SETUP": setup,
        "VERSION": engine.__version__,
        "KILOBYTES": kilobytes,
    }
    defined = [f"-D{name}={value}" for name, value in values.items()]
    require(compiler, "-V2", "-WX", *defined, HERE / "installer.nsi")


def contents(folder: Path) -> str:
    """What an upgrade or the uninstaller may delete: a path a line, each before its folder."""
    paths = sorted(folder.rglob("*"), reverse=True)
    return "".join(f"{PureWindowsPath(path.relative_to(folder))}\r\n" for path in paths)


if __name__ == "__main__":
    main()
