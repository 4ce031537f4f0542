"""Every example in the README and the manual runs, page by page, in an empty folder."""

import re
import shlex
from pathlib import Path

import pytest
from sklearn.datasets import load_iris

import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def write_measurements(path):
    iris = load_iris()
    rows = [
        f"S{number},{flower[2]},{flower[3]},{iris.target_names[kind]}"
        for number, (flower, kind) in enumerate(zip(iris.data, iris.target, strict=True), 1)
    ]
    path.write_text("\n".join(["sample,length,width,species", *rows]))


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch, qapp):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    write_measurements(tmp_path / "measurements.csv")
    names = {}
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(code, names)
        elif language == "toml":
            Path("model.toml").write_text(code, encoding="utf-8")
            assert main.main(["derive", "model.toml"]) == 0, code
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                if line.startswith("em-workbench "):
                    assert main.main(shlex.split(line, comments=True)[1:]) == 0, line
