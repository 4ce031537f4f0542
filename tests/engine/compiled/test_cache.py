import pytest

from engine.compiled import cache
from engine.compiled.jit import entry


def doubled(x):
    return 2 * x


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "FOLDER", tmp_path)
    assert entry(doubled)(2.0) == 4.0
    (path,) = tmp_path.iterdir()
    return path


def test_a_stored_kernel_is_not_compiled_again(stored):
    with cache.stored_only():
        assert entry(doubled)(3.0) == 6.0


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
    with cache.stored_only(), pytest.raises(cache.NotStoredError):
        entry(doubled)(3.0)
    assert entry(doubled)(3.0) == 6.0
    with cache.stored_only():
        assert entry(doubled)(4.0) == 8.0


def test_kernels_run_with_nowhere_to_store_them(stored, monkeypatch):
    monkeypatch.setattr(cache, "FOLDER", stored / "below a file")
    assert entry(doubled)(3.0) == 6.0


def test_a_kernel_depends_on_what_its_module_imports_and_no_more():
    found = cache.dependencies("engine.families.categorical.compiled")
    assert {"engine.families.discrete.lookup", "engine.compiled.lanes"} <= set(found)
    assert not [name for name in found if "gaussian" in name or "continuous" in name]
