"""The systems that a bundle can be built for."""

import platform
import sys
from dataclasses import dataclass
from pathlib import Path

from resources.packaging import wine
from resources.packaging.tools import BUILD


@dataclass(frozen=True)
class Target:
    """A system and processor, under the name that each tool has for them."""

    name: str
    conda: str
    uv: str
    zig: str

    @property
    def system(self) -> str:
        return self.name.partition("-")[0]

    @property
    def work(self) -> Path:
        """Where the steps that are slow to repeat are kept."""
        return BUILD / self.name

    def library(self, runtime: Path) -> Path:
        return runtime / ("Lib" if self.system == "windows" else "lib/python3.11")

    def packages(self, runtime: Path) -> Path:
        return self.library(runtime) / "site-packages"

    def python(self, runtime: Path) -> list[str]:
        """The command that starts the Python in `runtime`, on this computer."""
        program = runtime / ("python.exe" if self.system == "windows" else "bin/python3.11")
        foreign = self.system == "windows" and sys.platform != "win32"
        return [*(wine.command(self.work / "wine") if foreign else []), str(program), "-I", "-B"]


WINDOWS = Target("windows-x64", "win-64", "x86_64-pc-windows-msvc", "x86_64-windows-gnu")
_BY_PLATFORM = {
    ("win32", "AMD64"): WINDOWS,
    ("linux", "x86_64"): Target(
        "linux-x64", "linux-64", "x86_64-manylinux_2_28", "x86_64-linux-gnu.2.28"
    ),
    ("linux", "aarch64"): Target(
        "linux-arm64", "linux-aarch64", "aarch64-manylinux_2_39", "aarch64-linux-gnu.2.28"
    ),
    ("darwin", "x86_64"): Target("macos-x64", "osx-64", "x86_64-apple-darwin", "x86_64-macos.13.0"),
    ("darwin", "arm64"): Target(
        "macos-arm64", "osx-arm64", "aarch64-apple-darwin", "aarch64-macos.13.0"
    ),
}


def this_computer() -> Target:
    if target := _BY_PLATFORM.get((sys.platform, platform.machine())):
        return target
    sys.exit(f"No bundle can be built for {sys.platform} on {platform.machine()}.")
