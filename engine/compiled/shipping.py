"""Compile the kernels that a bundle carries: python -m engine.compiled.shipping FOLDER [LEVEL ...]

Run it with the bundle's own Python and libraries, and ship FOLDER as engine/compiled/shipped. No
kernel is run, so this computer need not support every level.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from engine.compiled import cache
from engine.compiled.processors import LEVELS
from engine.work.threads import thread_count


def build(folder: Path, levels: Sequence[str] = ()) -> None:
    """Files that are still right stay, and stale ones are deleted."""
    with ThreadPoolExecutor(thread_count()) as pool:
        list(pool.map(partial(_build_level, folder.resolve()), levels or LEVELS))


def _build_level(folder: Path, level: str) -> None:
    """Numba compiles for one processor in each process."""
    plain = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    code = "import sys; from engine.compiled.shipping import fill; fill(sys.argv[1])"
    subprocess.run(
        [sys.executable, "-c", code, str(folder / level)],
        cwd=Path(__file__).parents[2],
        env=plain | {"NUMBA_CPU_NAME": level, "NUMBA_DISABLE_INTEL_SVML": "1"},
        check=True,
    )


def fill(folder: str) -> None:
    cache.FOLDER = Path(folder)
    cache.SHIPPED = cache.FOLDER.parent
    kernels = cache.all_kernels()
    for stale in set(cache.FOLDER.glob("*")) - {cache.FOLDER / k.file_name for k in kernels}:
        stale.unlink()
    for kernel in kernels:
        kernel.load()
        if not kernel.is_stored():
            raise OSError(f"Cannot write {cache.FOLDER / kernel.file_name}")


if __name__ == "__main__":
    build(Path(sys.argv[1]), sys.argv[2:])
