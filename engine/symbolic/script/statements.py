"""To be deleted once `jobs` asks `writer` for every script."""

from engine.symbolic.script.writer import python_script

__all__ = ["python_script"]
