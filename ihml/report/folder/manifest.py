"""``manifest.json``: what a report was made from, and the hash of every file in it."""

import hashlib
import json
import platform
import sys
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from ihml import __version__
from ihml.core.errors import IhmlError
from ihml.report.folder.sources import sha256

MANIFEST = "manifest.json"
FORMAT = 1
LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "xgboost", "numba", "matplotlib", "jupyter-book")
IF_LOADED = ("lightgbm", "catboost", "onnxruntime", "statsmodels", "skops")


def versions() -> dict[str, str]:
    """Of what decides a report's numbers and looks."""
    names = [*LIBRARIES, *(name for name in IF_LOADED if name in sys.modules)]
    found = {}
    for name in names:
        module = sys.modules.get(name)
        found[name] = getattr(module, "__version__", None) or metadata.version(name)
    return {"ihml": __version__, "python": platform.python_version(), **found}


def sealed(facts: Mapping[str, Any]) -> bytes:
    """The manifest's bytes, which end in a hash of the rest, so that a change to it shows too."""
    body = {key: value for key, value in facts.items() if key != "sha256"}
    seal = hashlib.sha256(json.dumps(body).encode()).hexdigest()
    return (json.dumps({**body, "sha256": seal}, indent=1, ensure_ascii=False) + "\n").encode()


def write_manifest(folder: Path, facts: Mapping[str, Any]) -> None:
    files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}
    outputs = {name: sha256(files[name]) for name in sorted(files)}
    (folder / MANIFEST).write_bytes(sealed({"format": FORMAT, **facts, "outputs": outputs}))


def read_manifest(folder: Path) -> dict[str, Any]:
    file = folder / MANIFEST
    try:
        manifest = json.loads(file.read_bytes())
        if manifest["format"] > FORMAT:
            raise IhmlError(f"{file} was written by a newer ihml. Upgrade ihml.")
        if "ihml" in manifest["versions"] and all(map(stays_inside, manifest["outputs"].keys())):
            return manifest
    except FileNotFoundError:
        raise IhmlError(f"{folder} has no {MANIFEST}, so it is not the folder of a report.") from None
    except IhmlError:
        raise
    except ValueError, KeyError, TypeError, AttributeError:
        pass
    raise IhmlError(f"{file} is damaged, or ihml did not write it. Restore it, or use another folder.")


def stays_inside(name: str) -> bool:
    return not any(path.anchor or ".." in path.parts for path in (PurePosixPath(name), PureWindowsPath(name)))


def is_unchanged(folder: Path, name: str, recorded: str) -> bool:
    """A link is never a file of ours, wherever it leads."""
    file = folder.resolve() / name
    return file.resolve() == file and file.is_file() and sha256(file) == recorded
