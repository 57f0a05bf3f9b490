"""The files that a report is made from: the names they go by in its folder, and their hashes."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from ihml.core.errors import IhmlError
from ihml.report.settings import VERSION, Settings, place_of

PRIVATE_SETTINGS = (
    "n_jobs",
    "scheduler",
    "teaching",
)  # a report never says where it ran, or where its key is
SHIPPED = "explainers.cloudpickle"  # stands for the file of explainers that `build_report` was given
NOT_KEPT = "A book holds its inputs only if it was built with --keep-inputs. Give your own report.yml."
IN_MEMORY = "(in memory)"  # ends the name of an input that had no file


def file_of(source: str) -> Path | None:
    """The file or folder behind a setting. ``module:name`` has none, nor has a built-in chapter."""
    path = Path(place_of(source)[0])
    return path if path.is_absolute() else None


def files(settings: Settings) -> list[tuple[str, Path]]:
    """Each input's role and place."""
    named = [("model", source) for source in settings.models.values()]
    steps = settings.prepare.values() if isinstance(settings.prepare, dict) else [settings.prepare]
    named += [("step", source) for own in steps for source in own]
    named += [("predict", settings.predict or ""), ("data", settings.data.train or "")]
    named += [("test", source) for source in settings.data.tests.values()]
    named += [("Word template", settings.document.word_template or "")]
    named += [("chapter", name) for name in settings.chapters]
    older = [(f"old {role}", file) for role, file in files(settings.previous)] if settings.previous else []
    return older + [(role, file) for role, source in named if (file := file_of(source))]


def require_inputs(settings: Settings) -> None:
    if not settings.models or not settings.data.train:
        raise IhmlError(
            "A report needs a model and a table: `ihml report MODEL DATA`, or --config report.yml."
        )
    if settings.previous:
        require_inputs(settings.previous)
    for role, file in files(settings):
        if role != "chapter" and file.name != SHIPPED and not file.exists():
            left_out = file.parent.name == "inputs" and not file.parent.exists()
            raise IhmlError(f"There is no {role} file {file}. {NOT_KEPT if left_out else 'Check the path.'}")


def public_names(settings: Settings) -> dict[Path, str]:
    """A distinct name for each input, under which a report may keep it in ``inputs/``."""
    names: dict[Path, str] = {}
    for _, file in files(settings):
        taken = file.name.casefold() in map(str.casefold, names.values())  # a disk may ignore case
        names.setdefault(file, f"{len(names)}/{file.name}" if taken else file.name)
    return names


def relocated(settings: Settings, place: Callable[[Path], str]) -> dict[str, Any]:
    """The settings that were given, as plain values, with every input's path put through ``place``."""

    def moved(source: Any) -> Any:
        if isinstance(source, dict):
            return {name: moved(one) for name, one in source.items()}
        if isinstance(source, list):
            return [moved(one) for one in source]
        file = file_of(source)
        return source if file is None else place(file) + source.removeprefix(str(file))

    tree = settings.model_dump(mode="json", exclude_unset=True, exclude_none=True, exclude={"templates"})
    for section, keys in (
        (tree, ("models", "predict", "prepare", "chapters")),
        (tree.get("data", {}), ("train", "test")),
        (tree.get("document", {}), ("word_template",)),
    ):
        section.update({key: moved(section[key]) for key in keys if key in section})
    return tree | ({"previous": relocated(settings.previous, place)} if settings.previous else {})


def public_settings(settings: Settings, folder: str = "inputs") -> dict[str, Any]:
    """The settings as the report states them."""
    names = public_names(settings)
    tree = relocated(settings, lambda file: f"{folder}/{names[file]}")
    if list(tree["models"]) == [""]:
        tree["models"] = tree["models"][""]
    return {"version": VERSION, **{key: tree[key] for key in tree if key not in PRIVATE_SETTINGS}}


def settings_text(settings: Settings) -> str:
    return yaml.safe_dump(public_settings(settings), sort_keys=False, allow_unicode=True)


def sha256(path: Path) -> str:
    """Of a file's bytes; for a folder, of its files' names and hashes."""
    if path.is_dir():
        inside = sorted(file for file in path.rglob("*") if file.is_file() and file.suffix != ".pyc")
        listing = "".join(f"{sha256(file)}  {file.relative_to(path).as_posix()}\n" for file in inside)
        return hashlib.sha256(listing.encode()).hexdigest()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
