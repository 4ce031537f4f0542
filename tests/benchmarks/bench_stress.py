"""5,000 seeded random actions on the whole window: crashes, stale results, leaks."""

import gc
import logging
import multiprocessing
import os
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject

from tests.benchmarks.measure import Figure
from tests.benchmarks.windows import shown_window
from tests.gui.impatient import ImpatientUser, wait_for

ROUNDS, ACTIONS = 10, 500


class Faults(logging.Handler):
    count = 0

    def emit(self, record):
        self.count += 1
        print(self.format(record), file=sys.stderr)


def megabytes(pid):
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def holdings(window):
    """What the window holds, by name and unit."""
    gc.collect()
    children = multiprocessing.active_children()
    return {
        ("Memory of the window", "MB"): megabytes(os.getpid()),
        ("Memory of its child processes", "MB"): sum(megabytes(child.pid) for child in children),
        ("Python's blocks of memory", "thousand"): sys.getallocatedblocks() / 1000,
        ("Qt's objects", ""): len(window.findChildren(QObject)),
        ("Threads and child processes", ""): threading.active_count() + len(children),
    }


def figures(seed=0, rounds=ROUNDS):
    """Each round ends on a new project, so that what is held does not depend on the last table."""
    faults = Faults(logging.ERROR)
    logging.getLogger().addHandler(faults)
    sys.excepthook = lambda *error: logging.error("Uncaught", exc_info=error)
    with shown_window() as window, tempfile.TemporaryDirectory() as folder:
        wait_for(window.settled)
        user, held = ImpatientUser(window, Path(folder), seed, setattr), []
        for _ in range(rounds):
            for _ in range(ACTIONS):
                user.act()
            user.calm_down()
            user.start_afresh()
            held.append(holdings(window))
    yield Figure(f"Errors in {rounds * ACTIONS:,} actions", faults.count, "", target="0")
    for name, unit in held[0]:
        values = [each[name, unit] for each in held]
        later = values[(rounds - 1) // 2 :]
        yield Figure(f"{name} after {ACTIONS} actions", values[0], unit)
        yield Figure(f"{name} after {rounds * ACTIONS:,} actions", values[-1], unit)
        growth = np.polyfit(np.arange(len(later)) * ACTIONS / 1000, later, 1)[0]
        name = f"{name}: growth in 1,000 actions, over the second half"
        yield Figure(name, growth, unit, target="about 0")
