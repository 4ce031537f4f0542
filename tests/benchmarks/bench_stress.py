"""5,000 seeded random actions on the whole window: crashes, stale results, leaks."""

import logging
import multiprocessing
import os
import sys
import tempfile
import threading
from pathlib import Path

from tests.benchmarks.measure import Figure
from tests.benchmarks.windows import shown_window
from tests.gui.impatient import ImpatientUser, wait_for

ROUNDS, ACTIONS = 10, 500


class Faults(logging.Handler):
    count = 0

    def emit(self, record):
        self.count += 1
        print(self.format(record), file=sys.stderr)


def megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def figures(seed=0, rounds=ROUNDS):
    faults = Faults(logging.ERROR)
    logging.getLogger().addHandler(faults)
    sys.excepthook = lambda *error: logging.error("Uncaught", exc_info=error)
    with shown_window() as window, tempfile.TemporaryDirectory() as folder:
        wait_for(window.settled)
        user, uses = ImpatientUser(window, Path(folder), seed, setattr), []
        for _ in range(rounds):
            for _ in range(ACTIONS):
                user.act()
            user.calm_down()
            workers = threading.active_count() + len(multiprocessing.active_children())
            uses.append((megabytes(), workers))
    yield Figure(f"Errors in {rounds * ACTIONS:,} actions", faults.count, "", target="0")
    for done in sorted({1, (rounds + 1) // 2, rounds}):
        memory, workers = uses[done - 1]
        yield Figure(f"Memory after {done * ACTIONS:,} actions", memory, "MB")
        yield Figure(f"Threads and children after {done * ACTIONS:,} actions", workers, "")
