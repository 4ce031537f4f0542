"""Add EM Workbench to the desktop's menu and let it open project files; or remove both."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from platformdirs import user_data_path

import resources
from engine.cli import Answer
from engine.errors import InputError
from engine.files import write_bytes
from engine.project import SUFFIX

NAME = "em-workbench"
MEDIA_TYPE = "application/x-em-workbench-project"
FILE_TYPE = f"""<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="{MEDIA_TYPE}">
    <comment>EM Workbench project</comment>
    <sub-class-of type="application/zip"/>
    <icon name="{NAME}"/>
    <glob pattern="*{SUFFIX}"/>
  </mime-type>
</mime-info>
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--remove", action="store_true", help="remove the entry and the file type")


def run(arguments: argparse.Namespace) -> Answer:
    if sys.platform == "darwin":
        raise InputError("On macOS, move EM Workbench.app (from ./run bundle) to Applications.")
    try:
        files = (_on_windows if sys.platform == "win32" else _on_linux)(arguments.remove)
    except OSError as error:
        raise InputError(f"Cannot change {error.filename}: {error.strerror}.") from error
    done = "Removed" if arguments.remove else "Added"
    summary = f"{done} the menu entry and the {SUFFIX} file type:"
    return Answer({"files": list(map(str, files))}, "\n  ".join([summary, *map(str, files)]))


def _command() -> list[str]:
    """A bundle's own launcher, which stands beside its Python's folder; or Python and main.py."""
    windows, python, home = sys.platform == "win32", Path(sys.executable), Path(sys.prefix)
    launcher = home.parent / ("EM Workbench.exe" if windows else NAME)
    if home.name == "runtime" and launcher.is_file():
        return [str(launcher)]
    python = python.with_name("pythonw.exe") if windows else python
    return [str(python), str(resources.FOLDER.parent / "main.py")]


def desktop_argument(word: str) -> str:
    """Quoted for an Exec line, whose backslashes are then escaped again as in any value."""
    quoted = "".join(f"\\{letter}" if letter in '"`$\\' else letter for letter in word)
    return '"' + quoted.replace("\\", "\\\\").replace("%", "%%") + '"'


def _on_linux(remove: bool) -> list[Path]:
    data = user_data_path()
    entry = (
        "[Desktop Entry]\nType=Application\nName=EM Workbench\n"
        "Comment=Derive the EM algorithm of a model, or cluster a table\n"
        f"Exec={' '.join(map(desktop_argument, _command()))} %f\n"
        f"Icon={NAME}\nStartupWMClass={NAME}\nMimeType={MEDIA_TYPE};\nCategories=Science;Math;\n"
    )
    files = {
        data / "applications" / f"{NAME}.desktop": entry.encode(),
        data / "mime/packages" / f"{NAME}.xml": FILE_TYPE.encode(),
        data / "icons/hicolor/scalable/apps" / f"{NAME}.svg": (
            resources.FOLDER / "icon.svg"
        ).read_bytes(),
    }
    for path, content in files.items():
        if remove:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_bytes(path, content)
    indexes = {"update-mime-database": "mime", "update-desktop-database": "applications"}
    for tool, folder in indexes.items():
        if shutil.which(tool):
            subprocess.run([tool, data / folder], capture_output=True)
    return list(files)


def _on_windows(remove: bool) -> list[Path]:
    if sys.platform != "win32":
        raise NotImplementedError
    import os
    import winreg

    shortcut = Path(os.environ["APPDATA"], "Microsoft/Windows/Start Menu/Programs/EM Workbench.lnk")
    program, *words = _command()
    icon, kind = str(resources.FOLDER / "icon.ico"), "EMWorkbench.Project"
    classes = {
        SUFFIX: kind,
        kind: "EM Workbench project",
        rf"{kind}\DefaultIcon": icon,
        rf"{kind}\shell\open\command": subprocess.list2cmdline(_command()) + ' "%1"',
    }
    if remove:
        shortcut.unlink(missing_ok=True)
        for key in (SUFFIX, kind):
            delete = ["reg", "delete", rf"HKCU\Software\Classes\{key}", "/f"]
            subprocess.run(delete, capture_output=True)
        return [shortcut]
    for key, value in classes.items():
        winreg.SetValue(winreg.HKEY_CURRENT_USER, rf"Software\Classes\{key}", winreg.REG_SZ, value)
    # Paths travel in the environment, so that PowerShell never reads them as code.
    script = (
        "$link = (New-Object -ComObject WScript.Shell).CreateShortcut($env:LINK);"
        "$link.TargetPath = $env:PROGRAM; $link.Arguments = [string]$env:WORDS;"
        "$link.IconLocation = $env:ICON; $link.Save()"
    )
    values = {
        "LINK": str(shortcut),
        "PROGRAM": program,
        "WORDS": subprocess.list2cmdline(words),
        "ICON": icon,
    }
    powershell = ["powershell", "-NoProfile", "-Command", script]
    if subprocess.run(powershell, env=os.environ | values).returncode:
        raise InputError(f"PowerShell could not write {shortcut}.")
    return [shortcut]
