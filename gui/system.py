"""The system libraries Qt needs on Linux. Standard library only: set-up uses it before all else."""

import ctypes
import os
import shutil
import sys

# Library -> its Debian package.
QT = {
    "libGL.so.1": "libgl1",
    "libEGL.so.1": "libegl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libxkbcommon.so.0": "libxkbcommon0",
}
X11 = {
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
}


def missing_libraries(window: bool) -> list[str]:
    """Those that drawing needs, and with `window` also those that showing a window needs."""
    if sys.platform != "linux":
        return []
    uses_x11 = window and not {"WAYLAND_DISPLAY", "QT_QPA_PLATFORM"} & os.environ.keys()
    return [library for library in (QT | X11 if uses_x11 else QT) if not _loads(library)]


def install_command(libraries: list[str], sudo: str = "sudo ") -> str | None:
    if shutil.which("apt-get"):
        packages = " ".join((QT | X11)[library] for library in libraries)
        return f"{sudo}apt-get update && {sudo}apt-get install -y {packages}"
    for manager in ("dnf", "zypper"):
        if shutil.which(manager):
            provided = " ".join(f"'{library}()(64bit)'" for library in libraries)
            return f"{sudo}{manager} install -y {provided}"
    return None


def obstacle(window: bool) -> str | None:
    """Why Qt cannot start here and what to do about it, if there is a reason."""
    if missing := missing_libraries(window):
        command = install_command(missing)
        remedy = f"Install them with:\n  {command}" if command else ", ".join(missing)
        return f"Qt needs system libraries that are missing. {remedy}"
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if window and sys.platform == "linux" and not any(map(os.environ.get, screens)):
        return "There is no display to open the window on. The commands in --help need none."
    return None


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
