"""The files that a report is made from: the names they go by in its folder, and their hashes."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .settings import IN_CODE, Settings

# The folder never says where its inputs were. A build tells its kernel through this variable.
LOCATIONS = "IHML_LOCATIONS"
# Explainers that `build_report` was given travel to the kernel in a file of this name.
SHIPPED = "explainers.cloudpickle"


def file_of(source: str) -> Path | None:
    """The file or folder behind a setting; ``module:name`` has none."""
    code = IN_CODE.fullmatch(source)
    if code:
        return Path(code["file"]) if code["file"] else None
    return Path(source)


def sources(settings: Settings) -> list[tuple[str, str]]:
    """Each input's role, and the setting that names it."""
    found = [("model", source) for source in settings.models.values()]
    others = {"predict": settings.predict, "data": settings.data.train, "test": settings.data.test}
    return found + [(role, source) for role, source in others.items() if source]


def relocated(settings: Settings, place: Callable[[Path], str]) -> dict[str, Any]:
    """The settings that were given, as plain values, with every input's path put through ``place``."""

    def moved(source: str) -> str:
        file = file_of(source)
        return source if file is None else place(file) + source.removeprefix(str(file))

    tree = settings.model_dump(mode="json", exclude_unset=True)
    tree["models"] = {name: moved(source) for name, source in settings.models.items()}
    for section, key in ((tree, "predict"), (tree.get("data", {}), "train"), (tree.get("data", {}), "test")):
        if section.get(key):
            section[key] = moved(section[key])
    return tree


def public_names(settings: Settings) -> dict[Path, str]:
    """A distinct file name for each input."""
    names: dict[Path, str] = {}
    for _, source in sources(settings):
        file = file_of(source)
        if file is not None and file not in names:
            names[file] = f"{len(names) + 1}-{file.name}" if file.name in names.values() else file.name
    return names


def real_place(file: Path) -> str:
    locations = json.loads(os.environ.get(LOCATIONS, "{}"))
    return locations.get(file.name, str(file)) if file.parent.name == "inputs" else str(file)


def sha256(path: Path) -> str:
    """Of a file's bytes; for a folder, of its files' names and hashes."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file() and file.suffix != ".pyc")
        listing = "".join(f"{sha256(file)}  {file.relative_to(path).as_posix()}\n" for file in files)
        return hashlib.sha256(listing.encode()).hexdigest()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
