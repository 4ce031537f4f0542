"""From version 1 of the project format to version 2.

Each module here serves one area of the schema. Its `FROM_1` maps the version-1 name of a record
that has changed to a function. That takes the record as a dict, whose own records have already
been migrated, and returns what version 2 has in its place: a dict with exactly the new fields, or
an instance of the new class.
"""

import pkgutil
from importlib import import_module
from typing import Any

from engine.project.schema import conform, declared


def from_version_1(sections: Any) -> Any:
    areas = [import_module(f"{__name__}.{area.name}") for area in pkgutil.iter_modules(__path__)]

    def migrate(name: str, record: Any) -> Any:
        for area in areas:
            if name in area.FROM_1:
                record = area.FROM_1[name](record)
        return record

    return conform(sections, declared(1), migrate)
