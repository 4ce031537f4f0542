import shutil
import subprocess
import sys
from os import environ
from pathlib import Path

import pytest

from engine.compiled import cache
from engine.mixture.warming import warm_up

SCRIPT = """
from numba.core import event
from gui import warming
if __name__ == "__main__":
    with event.install_recorder("numba:compile") as compiled:
        print(warming.is_compiled())
        for _ in warming.compile_kernels():
            pass
        print(warming.is_compiled(), len(compiled.buffer))
"""


@pytest.mark.slow
def test_the_window_has_a_damaged_kernel_compiled_again_in_another_process(tmp_path):
    warm_up()
    shutil.copytree(cache.FOLDER, tmp_path / "kernels")
    for damaged in (tmp_path / "kernels").glob("standardize-*"):
        damaged.write_bytes(damaged.read_bytes()[:100])
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        cwd=Path(__file__).parents[2],
        env=environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.stdout.split() == ["False", "True", "0"], done.stderr
