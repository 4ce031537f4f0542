"""Which processor the kernels are compiled for.

A bundle carries them for a few common levels, and takes the highest that this computer supports.
Anywhere else they are compiled for the very processor at hand.
"""

from collections.abc import Mapping
from pathlib import Path

from llvmlite import binding
from numba import config
from numba.core.registry import cpu_target

SHIPPED = Path(__file__).with_name("shipped")  # Only a bundle has it, with a folder for each level.
ARCHITECTURE = binding.get_process_triple().partition("-")[0]

_V2 = ("cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3")
_V3 = (*_V2, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave")
_V4 = (*_V3, "avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl")
# LLVM's names, best first, with the features beyond those that every such processor has.
LEVELS: Mapping[str, tuple[str, ...]] = (
    {"x86-64-v4": _V4, "x86-64-v3": _V3, "x86-64-v2": _V2}
    if ARCHITECTURE == "x86_64"
    else {"generic": ()}
)


def best_level(shipped: Path, supported: Mapping[str, bool]) -> str:
    """Empty if none will do."""
    for level, features in LEVELS.items():
        if (shipped / level).is_dir() and all(map(supported.get, features)):
            return level
    return ""


def _supported() -> Mapping[str, bool]:
    """LLVM leaves out the features whose registers the operating system does not save."""
    return binding.get_host_cpu_features() if ARCHITECTURE == "x86_64" else {}


def _aim_compiler() -> tuple[str, list[str]]:
    level = config.CPU_NAME or best_level(SHIPPED, _supported())
    if level in LEVELS:
        config.CPU_NAME = level
        config.CPU_FEATURES = ",".join(f"+{feature}" for feature in LEVELS[level])
    _, name, features = cpu_target.target_context.codegen().magic_tuple()
    return name, [feature[1:] for feature in features.split(",") if feature.startswith("+")]


PROCESSOR, FEATURES = _aim_compiler()
