"""Version 1 kept only the scene of the current problem."""

from typing import Any


def _scenes(sections: dict[str, Any]) -> dict[str, Any]:
    if sections["iteration"] is None:
        return sections
    scenes = {"model": None, "table": None, sections["window"]["problem"]: sections["iteration"]}
    return sections | {"iteration": scenes}


FROM_1 = {"window.Sections": _scenes}
