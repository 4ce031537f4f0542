"""Today's stored classes against the declared schema.

`python -m tests.schema AREA` announces a change: it rewrites that area's file in resources/schema,
and adds to it the classes that no area lists yet.
"""

import sys
from dataclasses import fields, is_dataclass
from importlib import import_module

import tomli_w

from engine.project import VERSION
from engine.project.schema import CLASS_KEY, FOLDER, ROOT, class_path, declared, schema_of
from gui.pages import TITLES
from gui.sections import section_types


def sections():
    tabs = {name: import_module(f"gui.{name}.tab") for name in TITLES}
    return section_types({name: getattr(tabs[name], f"{TITLES[name]}Tab") for name in TITLES})


def records(value):
    """Every record inside a value, outermost first."""
    if is_dataclass(value):
        yield value
        value = [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from records(item)


def actual(newcomers="unlisted"):
    """Today's schema under the declared names. A class that has moved keeps its record's name."""
    classes = schema_of(sections())
    listed = {record.get(CLASS_KEY, ROOT): name for name, record in declared(VERSION).items()}
    gone = {path.rpartition(".")[2]: name for path, name in listed.items() if path not in classes}
    names = {}
    for path in classes:
        short = path.rpartition(".")[2]
        names[path] = listed.get(path) or gone.pop(short, f"{newcomers}.{short}")
    assert len(set(names.values())) == len(names), "two stored classes of one area share a name"
    schema = schema_of(sections(), lambda record: names[class_path(record)])
    return {
        name: ({} if name == ROOT else {CLASS_KEY: path}) | schema[name]
        for path, name in names.items()
    }


def of_area(schema, area):
    prefix = f"{area}."
    return {name.removeprefix(prefix): schema[name] for name in schema if name.startswith(prefix)}


if __name__ == "__main__":
    (area,) = sys.argv[1:]
    listed = dict(sorted(of_area(actual(area), area).items()))
    (FOLDER / str(VERSION)).mkdir(exist_ok=True)
    (FOLDER / str(VERSION) / f"{area}.toml").write_text(tomli_w.dumps(listed), "utf-8")
