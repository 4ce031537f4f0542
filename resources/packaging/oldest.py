"""The quick tests, with each dependency at its declared lower bound: ./run test oldest."""

import sys
import tomllib

from resources.packaging.tools import BUILD, LOCK, ROOT, WHEELS_ONLY, require


def main(words: list[str]) -> None:
    folder = BUILD / "oldest"
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    uv = [sys.executable, "-m", "uv"]
    require(*uv, "venv", "--clear", "--python=3.11", folder)
    install = [*uv, "pip", "install", "--python", str(python), *WHEELS_ONLY]
    require(*install, "--requirements=pyproject.toml", "--resolution=lowest-direct")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    test_tools = project["optional-dependencies"]["test"]
    require(*install, "--constraints", LOCK.relative_to(ROOT), *test_tools)
    require(python, "-m", "pytest", "-m", "not slow", *words)


if __name__ == "__main__":
    main(sys.argv[1:])
