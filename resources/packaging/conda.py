"""Packages from conda-forge, whose Python runs from any folder."""

import asyncio
from collections.abc import Collection, Sequence
from pathlib import Path

from resources.packaging.targets import Target
from resources.packaging.tools import remove

OLDEST_SYSTEMS = {"__win": "10", "__unix": "0", "__glibc": "2.28", "__osx": "13"}


def unpack(target: Target, specs: Sequence[str], names: Collection[str]) -> list[Path]:
    """A folder for each package in `names` that is among `specs` and their dependencies."""
    return asyncio.run(_unpack(target, specs, names))


async def _unpack(target: Target, specs: Sequence[str], names: Collection[str]) -> list[Path]:
    import rattler
    from rattler.package_streaming import download_and_extract

    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in OLDEST_SYSTEMS.items()
    ]
    records = await rattler.solve(
        ["conda-forge"], specs, platforms=[target.conda, "noarch"], virtual_packages=system
    )
    folders = []
    for record in records:
        if (name := record.name.normalized) in names:
            folder = target.work / "conda" / f"{name}-{record.version}-{record.build}"
            if not folder.exists():
                draft = folder.with_name("draft")
                remove([draft])
                await download_and_extract(rattler.Client(), record.url, draft, record.sha256)
                draft.rename(folder)
            folders.append(folder)
    return sorted(folders)
