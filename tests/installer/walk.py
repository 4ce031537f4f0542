"""Install, use, upgrade and uninstall the Windows build under Wine: ./run test installer.

It takes what `./run installer` left in dist/, and leaves its screenshots in build/walk.
"""

import json
import shutil
import subprocess
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

import pefile
from sklearn.datasets import load_iris

import engine
import resources
from resources.packaging import bundle, runtime, wine
from resources.packaging.targets import WINDOWS
from resources.packaging.tools import BUILD, install_programs, remove, say
from tests.installer.desktop import answer, focus, photograph, press, screen, wait_for, windows

FOLDER = BUILD / "walk"
PREFIX = FOLDER / "wine"
SETUP = bundle.release(WINDOWS, "-setup.exe")
MAIN_WINDOW = ". EM Workbench$"
CLASSES = r"HKCU\Software\Classes"
ENTRY = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\em-workbench"
# What every Windows 10 and 11 has. The C++ run-time libraries are not among them.
IN_WINDOWS = """
    advapi32 authz bcrypt bcryptprimitives cabinet comctl32 comdlg32 crypt32 d3d11 d3d12 d3d9
    dbghelp dwmapi dwrite dxgi gdi32 imm32 iphlpapi kernel32 mpr msi netapi32 ntdll ole32 oleaut32
    psapi rpcrt4 setupapi shcore shell32 shlwapi uiautomationcore user32 userenv uxtheme version
    winmm ws2_32 wtsapi32
"""


def start(*words):
    return subprocess.Popen([*wine.command(PREFIX), *map(str, words)], stdin=subprocess.DEVNULL)


def run(*words):
    command = [*wine.command(PREFIX), *map(str, words)]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)


@contextmanager
def windows_running():
    """Wine's own start must not count as the program's."""
    server = wine.command(PREFIX, "wineserver")
    subprocess.run([*server, "--persistent"], check=True)
    try:
        start("wineboot").wait()
        yield
    except BaseException:
        photograph(FOLDER / "failure.png")
        raise
    finally:
        subprocess.run([*server, "--kill"])


def on_windows(path):
    return str(PureWindowsPath("C:/", path.relative_to(PREFIX / "drive_c")))


def is_registered(key):
    return run("reg", "query", key).returncode == 0


def merge_file_types():
    """Windows merges a user's file types with the computer's, and Wine does not."""
    for key in (".emproject", "EMWorkbench.Project"):
        assert run("reg", "copy", rf"{CLASSES}\{key}", rf"HKCR\{key}", "/s", "/f").returncode == 0


def files(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


def write_table(path):
    rows = [",".join(map(str, flower[2:])) for flower in load_iris().data]
    path.write_text("\n".join(["length,width", *rows]))


def check_libraries(folder):
    """Wine has its own C++ libraries, so one that we forgot would be missed only on Windows."""
    binaries = [path for path in files(folder) if path.suffix in (".exe", ".dll", ".pyd")]
    known = {path.stem.lower() for path in binaries} | set(IN_WINDOWS.split())
    missing = {}
    for path in binaries:
        with pefile.PE(path, fast_load=True) as image:
            image.parse_data_directories([1], import_dllnames_only=True)
            needed = [one.dll.decode() for one in getattr(image, "DIRECTORY_ENTRY_IMPORT", [])]
        names = {Path(name).stem.lower() for name in needed} - known
        missing |= {name: path.name for name in names if not name.startswith("api-ms-win-")}
    assert not missing, missing


def time_clustering(program, table):
    seconds = []
    for _ in range(2):
        began = time.perf_counter()
        done = run(program, "cluster", on_windows(table), "--json")
        seconds.append(time.perf_counter() - began)
        assert json.loads(done.stdout)["k"] > 1, done.stderr
    say(f"The first clustering took {seconds[0]:.1f} s, and the second {seconds[1]:.1f} s.")


def save(path, dialog, name_of):
    answer(dialog, name_of(path))
    wait_for(path.exists, path.name)
    focus(MAIN_WINDOW)


def save_report(path, name_of):
    """It is written only when the results are ready."""
    press("ctrl+p")
    answer("Save PDF report")
    save(path, "Save the report", name_of)
    assert path.read_bytes().startswith(b"%PDF")


def use_window(work, name_of):
    """Cluster and derive, with all that can be saved. `name_of` gives a path as it is typed."""
    focus(MAIN_WINDOW)
    photograph(FOLDER / "3-start.png")
    press("ctrl+o")
    answer("^Open$", name_of(work / "flowers.csv"))
    focus("Import a table")
    time.sleep(5)
    press("Return")
    focus(MAIN_WINDOW)
    time.sleep(10)
    save_report(work / "groups.pdf", name_of)
    photograph(FOLDER / "4-clustered.png")
    press("alt+f", "e", "Return")
    save(work / "labelled.csv", "^Save", name_of)
    assert len((work / "labelled.csv").read_bytes().splitlines()) == 151
    press("ctrl+e")
    answer("Save picture")
    save(work / "picture.pdf", "Save the picture", name_of)
    press("ctrl+o")
    answer("^Open$", name_of(work / "linkage.toml"))
    focus(MAIN_WINDOW)
    time.sleep(10)
    save_report(work / "derivation.pdf", name_of)
    photograph(FOLDER / "5-derived.png")
    press("ctrl+s")
    save(work / "flowers.emproject", "^Save", name_of)


def close_window():
    focus(MAIN_WINDOW)
    press("ctrl+q")
    wait_for(lambda: not windows(MAIN_WINDOW), "the window to close")


def main():
    programs = {"Xvfb": "xvfb", "xdotool": "xdotool", "openbox": "openbox", "import": "imagemagick"}
    install_programs(programs)
    assert SETUP.exists(), "Build it first: ./run installer"
    remove([FOLDER])
    FOLDER.mkdir(parents=True)
    runtime.prepare_wine(WINDOWS, PREFIX)
    (user,) = (path.parent for path in PREFIX.glob("drive_c/users/*/AppData"))
    home = user / "AppData/Local/Programs/EM Workbench"
    own_files = user / "AppData/Local/em-workbench"
    shortcut = user / "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/EM Workbench.lnk"
    work = user / "Documents/Trial 1"
    # Wine links Documents to the real one.
    remove([work.parent])
    work.mkdir(parents=True)
    write_table(work / "flowers.csv")
    shutil.copy(resources.FOLDER / "models/linkage.toml", work)

    with screen(), windows_running():
        say("Installing")
        setup = start(SETUP)
        focus("EM Workbench Setup")
        photograph(FOLDER / "1-welcome.png")
        press("Return")
        wait_for(lambda: shortcut.exists() and is_registered(rf"{CLASSES}\.emproject"), "set-up")
        focus("EM Workbench Setup")
        photograph(FOLDER / "2-installed.png")
        press("space", "Return")  # Without “Run EM Workbench”.
        assert setup.wait() == 0 and is_registered(ENTRY)
        installed = files(home)
        check_libraries(home)
        time_clustering(home / "em-workbench.exe", work / "flowers.csv")
        script = on_windows(work / "two_lines.py")
        assert not run(home / "em-workbench.exe", "derive", "two-lines", "--code", script).stderr
        assert run(home / "runtime/python.exe", "-B", script).returncode == 0

        say("Using the window, from the Start menu")
        start("start", on_windows(shortcut))
        use_window(work, on_windows)
        tasks = run("tasklist").stdout
        assert tasks.count("EM Workbench.exe") > 1 and "python" not in tasks, tasks
        assert not windows(r"\.exe"), "A console is showing"
        assert run(SETUP, "/S").returncode == 2, "Set-up must refuse while the program runs"
        close_window()
        assert files(home) == installed, "The program wrote to its own folder"
        assert not list(own_files.rglob("kernels/*")), "A kernel was compiled"
        assert not list(own_files.rglob("errors.log"))

        say("Upgrading")
        kept = {home / "mine.emproject", home / "runtime/Lib/mine.emproject"}
        for path in kept:
            shutil.copy(work / "flowers.emproject", path)
        (home / "runtime/dropped.pyc").touch()
        with (home / "runtime/installed.txt").open("ab") as listing:
            listing.write("runtime\\dropped.pyc\r\n".encode("utf-16-le"))
        assert run(SETUP, "/S").returncode == 0
        assert files(home) == installed | kept

        say("Reopening the project by its file type")
        merge_file_types()
        start("start", on_windows((work / "flowers.emproject").rename(work / "Prov ä群.emproject")))
        focus(f"^Prov.*{MAIN_WINDOW}")
        save_report(work / "reopened.pdf", on_windows)
        photograph(FOLDER / "6-reopened.png")

        say("Uninstalling")
        saved = files(work)
        start(home / "Uninstall.exe")
        answer("EM Workbench Uninstall")
        time.sleep(3)
        photograph(FOLDER / "7-still-running.png")
        assert files(home) == installed | kept
        close_window()
        wait_for(lambda: "EM Workbench.exe" not in run("tasklist").stdout, "the program to end")
        answer("EM Workbench Uninstall")
        wait_for(lambda: not is_registered(rf"{CLASSES}\.emproject"), "the uninstaller")
        answer("EM Workbench Uninstall")
        assert (files(home), files(work)) == (kept, saved)
        assert not shortcut.exists() and not is_registered(ENTRY)

        say("Using the portable zip")
        with zipfile.ZipFile(bundle.release(WINDOWS, ".zip")) as portable:
            portable.extractall(work / "Mätning 群")
        program = work / "Mätning 群/EM Workbench/em-workbench.exe"
        assert run(program, "--version").stdout.strip() == engine.__version__
        time_clustering(program, work / "flowers.csv")
    say(f"Passed. Look at the pictures in {FOLDER}.")


if __name__ == "__main__":
    main()
