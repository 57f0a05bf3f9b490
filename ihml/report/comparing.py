"""The settings of a comparison, from those of the two models' own reports."""

from pathlib import Path
from typing import Any

from ihml.core.errors import IhmlError
from ihml.report.folder.manifest import MANIFEST, read_manifest
from ihml.report.folder.sources import SHIPPED
from ihml.report.settings import Settings, overridden, read_settings, validated

# What makes each side's model, table and cut-off. Everything else about the book is the new side's.
OWN = {
    **dict.fromkeys(
        [
            "models",
            "predict",
            "prepare",
            "data",
            "decision",
            "display",
            "privacy",
            "accept_poor_fit",
            "libraries",
        ],
        True,
    ),
    "explain": {"output"},
    "review": {"directions", "limits"},
}


def comparison(old_file: Path, new_file: Path, **flags: Any) -> Settings:
    old, new = map(one_side, (old_file, new_file))
    if not new.data.tests:
        raise IhmlError(
            f"{new_file} names no test table, on which both models would be judged. Set data.test."
        )
    if old.data.target and new.data.target and old.data.target != new.data.target:
        raise IhmlError(
            f"The old model's target is {old.data.target!r}, and the new one's {new.data.target!r}. "
            "Only versions of one model can be compared."
        )
    previous = old.model_dump(exclude_unset=True, include=OWN)  # type: ignore[arg-type]
    previous.get("data", {}).pop("test", None)
    left_out = {"title", "chapters", "statements", "teaching", "fail_on", "previous"}
    own = new.model_dump(exclude_unset=True, exclude=dict.fromkeys(left_out, True) | {"explain": {"rows"}})
    kept = {"keep_inputs": old.keep_inputs and new.keep_inputs, "previous": previous}
    return overridden(validated(own | kept), **flags)


def one_side(file: Path) -> Settings:
    """With its first model alone, and the library versions of a report that the file belongs to."""
    settings = read_settings(file)
    if not settings.models or not settings.data.train:
        raise IhmlError(f"{file} must name a model and a table, as for `ihml report`.")
    name, source = next(iter(settings.models.items()))
    if Path(source).name == SHIPPED:
        raise IhmlError(f"{file} is from a report made in Python. Name the files of its model and its table.")
    tree: dict[str, Any] = settings.model_dump(exclude_unset=True) | {"models": {name: source}}
    if isinstance(settings.prepare, dict):
        tree["prepare"] = settings.prepare.get(name, [])
    data: dict[str, Any] = tree["data"]
    for key in ("predictions", "out_of_fold"):
        if name and isinstance(data.get(key), dict):
            data[key] = data[key].get(name)
    if (file.parent / MANIFEST).exists():
        tree.setdefault("libraries", read_manifest(file.parent)["versions"])
    return validated(tree)
