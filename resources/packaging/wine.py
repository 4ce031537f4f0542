"""Running Windows programs on Linux, which the Windows Python must do to compile the kernels."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from resources.packaging.tools import BUILD, install_programs, remove, require, say

OLDEST = 10
DEBIAN = BUILD / "debian-13"


def command(prefix: Path, program: str = "wine") -> list[str]:
    """The words to put before a Windows program, to run it on the Windows kept in `prefix`."""
    variables = {
        "WINEPREFIX": prefix,
        "WINEDEBUG": "-all",
        # Microsoft's C library if there is one, and no offer to download .NET or a browser.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe=",
        "XDG_RUNTIME_DIR": prefix,
        "LC_ALL": "C.UTF-8",
    }
    return [*_system(), "env", *(f"{name}={value}" for name, value in variables.items()), program]


def prepare(prefix: Path, c_library: Path) -> None:
    """NumPy needs functions that Wine's ucrtbase.dll lacks, so Microsoft's takes its place."""
    if not (prefix / "prepared").exists():
        require("env", "-u", "DISPLAY", *command(prefix), "wineboot", "--init")
        require(*command(prefix, "wineserver"), "--wait")
        target = prefix / "drive_c/windows/system32" / c_library.name
        target.unlink()
        shutil.copy(c_library, target)
        (prefix / "prepared").touch()


@cache
def _system() -> list[str]:
    """Nothing if this system's Wine will do; otherwise a sandbox that has Debian 13's."""
    if shutil.which("wine"):
        printed = subprocess.run(["wine", "--version"], capture_output=True, text=True).stdout
        if (version := re.search(r"\d+", printed)) and int(version[0]) >= OLDEST:
            return []
    install_programs({"bwrap": "bubblewrap", "mmdebstrap": "mmdebstrap"})
    if not (DEBIAN / "unpacked").exists():
        say(f"About to download Debian 13 with Wine {OLDEST} into {DEBIAN} (1.5 GB).")
        remove([DEBIAN])
        DEBIAN.mkdir(parents=True)
        # Through an archive, because only an administrator could own the folder's files.
        archive = DEBIAN.with_suffix(".tar")
        packages = "--include=wine,wine64,fonts-dejavu-core,fonts-liberation"
        require("mmdebstrap", "--variant=apt", packages, "trixie", archive)
        require("tar", "--extract", "--file", archive, "--directory", DEBIAN, "./usr", "./etc")
        archive.unlink()
        (DEBIAN / "unpacked").touch()
    words = ["bwrap", "--dev-bind", "/", "/"]
    for folder in ("usr", "etc"):
        words += ["--ro-bind", str(DEBIAN / folder), f"/{folder}"]
    return words
