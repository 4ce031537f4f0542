"""A virtual screen, used by keyboard as a person would."""

import os
import subprocess
import time
from contextlib import contextmanager

PATIENCE = 300


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}"
        time.sleep(0.5)
    return found


def xdotool(*words):
    return subprocess.run(["xdotool", *words], capture_output=True, text=True).stdout.splitlines()


def windows(title):
    return xdotool("search", "--onlyvisible", "--name", title)


def focus(title):
    window = wait_for(lambda: windows(title), f"the window “{title}”")[-1]
    xdotool("windowactivate", "--sync", window)
    time.sleep(2)


def press(*keys):
    for key in keys:
        xdotool("key", key)
        time.sleep(1)


def answer(title, text=""):
    """Type into a dialog, and accept it."""
    focus(title)
    if text:
        press("End", "shift+Home")
        xdotool("type", "--delay", "40", text)
    press("Return")


def photograph(path):
    subprocess.run(["import", "-window", "root", path], check=True)


@contextmanager
def screen():
    quiet = {"stderr": subprocess.DEVNULL}
    # No key repeats (-r): on a busy computer, one press would become several.
    start = ["Xvfb", "-displayfd", "1", "-r", "-screen", "0", "1366x768x24"]
    with subprocess.Popen(start, stdout=subprocess.PIPE, text=True, **quiet) as server:
        os.environ["DISPLAY"] = f":{server.stdout.readline().strip()}"
        with subprocess.Popen(["openbox"], stdout=subprocess.DEVNULL, **quiet):
            try:
                yield
            finally:
                server.terminate()
