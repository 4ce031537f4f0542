"""Compile or load the kernels ahead of need."""

from engine.compiled.background import get_ready
from engine.work import finish


def warm_up() -> None:
    finish(get_ready())
