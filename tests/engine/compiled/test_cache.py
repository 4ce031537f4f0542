import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core import event

from engine.compiled import background, cache, processors, shipping
from engine.compiled.jit import entry
from engine.compiled.signatures import Floats1
from engine.work import finish

ROOT = Path(__file__).parents[3]


def scaled(values: Floats1, factor: float) -> float:
    return values[0] * factor


def compilations(*arguments):
    with event.install_recorder("numba:compile") as recorded:
        assert entry(scaled)(*arguments) == 6.0
    return len(recorded.buffer) // 2


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "FOLDER", tmp_path / "kernels")
    assert compilations(np.array([3.0]), 2.0) == 1
    (path,) = cache.FOLDER.iterdir()
    return path


def test_a_stored_kernel_is_not_compiled_again_even_for_a_whole_number(stored):
    assert compilations(np.array([2.0]), 3.0) == compilations(np.array([2.0]), 3) == 0


def test_one_kernel_can_call_another_that_was_loaded_from_its_file(stored):
    called = entry(scaled)
    called.load()

    def doubled(values: Floats1) -> float:
        return called(values, 2.0)

    assert entry(doubled)(np.array([3.0])) == 6.0


def test_an_undeclared_type_still_works_but_warns(stored):
    with pytest.warns(cache.SignatureWarning):
        assert compilations(np.full(4, 2.0)[::2], 3.0) == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:900] + bytes(200) + content[1100:],
    ],
    ids=["empty", "truncated", "zeroed"],
)
def test_a_damaged_file_is_compiled_and_stored_again(stored, damage):
    stored.write_bytes(damage(stored.read_bytes()))
    assert [compilations(np.array([3.0]), 2.0) for _ in range(2)] == [1, 0]


def test_kernels_run_with_nowhere_to_store_them(stored, monkeypatch):
    monkeypatch.setattr(cache, "FOLDER", stored / "below a file")
    assert compilations(np.array([3.0]), 2.0) == 1
    assert cache.modules_to_compile() == []


def test_a_shipped_kernel_is_only_read(stored, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "SHIPPED", tmp_path / "shipped")
    moved = Path(shutil.move(cache.FOLDER, cache.SHIPPED / processors.PROCESSOR)) / stored.name
    os.utime(moved, (1e9, 1e9))
    assert compilations(np.array([3.0]), 2.0) == 0
    assert not cache.FOLDER.exists() and moved.stat().st_mtime == 1e9


def test_the_files_longest_unused_make_room(stored, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 2.5 * stored.stat().st_size)
    for name, seconds in (("older", 1e9), ("newer", 1.1e9)):
        os.utime(shutil.copy(stored, cache.FOLDER / name), (seconds, seconds))
    stored.unlink()
    compilations(np.array([3.0]), 2.0)
    assert {path.name for path in cache.FOLDER.iterdir()} == {"newer", stored.name}


def test_a_kernel_depends_on_what_its_module_imports_and_no_more():
    found = cache.dependencies("engine.families.categorical.compiled")
    assert {"engine.families.discrete.lookup", "engine.compiled.lanes"} <= set(found)
    assert not [name for name in found if "gaussian" in name or "continuous" in name]


def test_every_kernel_in_the_source_is_one_that_bundles_carry():
    sources = {path: path.read_text("utf-8") for path in (ROOT / "engine").rglob("*.py")}
    written = sum(len(re.findall(r"(?m)^@(entry|.*\.plug)$", text)) for text in sources.values())
    script = "from engine.compiled import cache; print(len(cache.all_kernels()))"
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert int(done.stdout) == written > 20
    compiling = [path.name for path, text in sources.items() if re.search(r"\bn?jit\b[(\n]", text)]
    assert not compiling


@pytest.mark.skipif(processors.ARCHITECTURE != "x86_64", reason="the others have one level")
@pytest.mark.parametrize(
    ("shipped", "lacking", "level"),
    [
        ("v2 v3 v4", "", "x86-64-v4"),
        ("v2 v3", "", "x86-64-v3"),
        ("v2 v3 v4", "avx512vl", "x86-64-v3"),
        ("v2 v3 v4", "fma", "x86-64-v2"),
        ("v2 v3 v4", "popcnt", ""),
        ("", "", ""),
    ],
)
def test_the_best_level_that_is_shipped_and_supported_is_taken(tmp_path, shipped, lacking, level):
    for name in shipped.split():
        (tmp_path / f"x86-64-{name}").mkdir()
    supported = {name: name != lacking for name in processors._supported()}
    assert processors.best_level(tmp_path, supported) == level


def copy_kernels(folder, without=""):
    finish(background.get_ready())
    folder.mkdir()
    for kernel in cache.all_kernels():
        if kernel.__name__ != without:
            shutil.copy(cache.FOLDER / kernel.file_name, folder)


@pytest.mark.slow
def test_a_folder_to_ship_keeps_every_kernel_and_nothing_stale(tmp_path, monkeypatch):
    copy_kernels(tmp_path / "level")
    (tmp_path / "level" / "stale").touch()
    for name in ("FOLDER", "SHIPPED"):
        monkeypatch.setattr(cache, name, getattr(cache, name))
    shipping.fill(str(tmp_path / "level"))
    assert {*cache.FOLDER.iterdir()} == {cache.FOLDER / k.file_name for k in cache.all_kernels()}


@pytest.mark.slow
def test_a_missing_kernel_is_compiled_in_another_process_with_progress(tmp_path):
    copy_kernels(tmp_path / "kernels", without="standardize")
    script = """
import main
from numba.core import event
with event.install_recorder("numba:compile") as recorded:
    status = main.main(["cluster", "table.csv", "--k", "1"])
raise SystemExit(status or len(recorded.buffer))
"""
    np.savetxt(tmp_path / "table.csv", np.random.default_rng(0).normal(size=(40, 2)), delimiter=",")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True
    )
    assert done.returncode == 0 and b"part 1 of 1" in done.stderr
