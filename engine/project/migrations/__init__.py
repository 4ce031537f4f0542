"""From each version of the project format to the next.

Each module here serves one area of the schema. Its `FROM_1` maps the version-1 name of a record
that has changed to a function, and `FROM_2` does the same for version 2. The function takes the
record as a dict, whose own records have already been migrated. It returns what the next version has
in its place: a dict with exactly the new fields, or an instance of today's class.
"""

import pkgutil
from importlib import import_module
from typing import Any

from engine.project.schema import conform, declared


def upgrade(sections: Any, version: int) -> Any:
    """Sections of this version, as the next version stores them."""
    areas = [import_module(f"{__name__}.{area.name}") for area in pkgutil.iter_modules(__path__)]
    tables = [getattr(area, f"FROM_{version}", {}) for area in areas]

    def migrate(name: str, record: Any) -> Any:
        for table in tables:
            if name in table:
                record = table[name](record)
        return record

    return conform(sections, declared(version), migrate)
