"""Check a report against its manifest and a rebuild. Nothing that the folder holds or names is run."""

import csv
import math
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ihml.core.errors import IhmlError, quoted
from ihml.report.chapters import BUILT_IN, COMPARING
from ihml.report.folder.manifest import MANIFEST, is_unchanged, read_manifest, sealed
from ihml.report.folder.sources import IN_MEMORY
from ihml.report.settings import Settings, merged, nested, read_yaml, validated

# Of the largest number in the column: sums differ by this much between machines, and float32 models by more.
TOLERANCE = 1e-6


# What could name code, a file or a machine is never taken from the folder.
UNSAFE = (
    *("models", "predict", "prepare", "templates", "chapters", "scheduler"),
    *("teaching", "statements", "formats", "fail_on", "previous", "document"),
)

# These name files, settings and chapters, which a rebuild need not share.
ABOUT_THE_BUILD = {f"tables/{name}.csv" for name in ("inputs", "settings", "samples", "sign-off", "methods")}


class Given(NamedTuple):
    """The verifier's own files. For a comparison, the old model's come first."""

    models: Sequence[str]
    data: Sequence[str]
    test: Sequence[str]
    predict: Sequence[str]
    prepare: Sequence[str]


def verified(folder: Path, given: Given, quiet: bool) -> tuple[list[str], list[str]]:
    """What is wrong, and what else to say."""
    manifest = read_manifest(folder)
    outputs = manifest["outputs"]
    problems = [] if sealed(manifest) == (folder / MANIFEST).read_bytes() else [f"Changed: {MANIFEST}"]
    problems += [
        f"{'Changed' if (folder / name).exists() else 'Missing'}: {name}"
        for name, recorded in outputs.items()
        if not is_unchanged(folder, name, recorded)
    ]
    remarks = [] if problems else [f"All {len(outputs)} files match the manifest."]
    present = {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}
    if added := sorted(present - {MANIFEST, *outputs}):
        remarks.append(f"Not part of the report: {quoted(added)}.")
    if not any(given):
        return problems, remarks

    from ihml.report.run.build import build

    settings, own = rebuild_settings(read_yaml(folder / "report.yml"), given)
    with tempfile.TemporaryDirectory(prefix="ihml-") as scratch:
        again = build(settings, Path(scratch), quiet=quiet).parent
        rebuilt = read_manifest(again)
        old, new = (
            {name for name in one["outputs"] if name.startswith("tables/")} - ABOUT_THE_BUILD
            for one in (manifest, rebuilt)
        )
        compared = sorted(old & new & present)
        differences = [line for name in compared for line in differing(name, folder / name, again / name)]
    if not own:
        differences += [
            f"{name} is only in the {'report' if name in old else 'rebuild'}." for name in sorted(old ^ new)
        ]
    elif old - new:
        remarks.append(
            f"Not rebuilt, since they come from the author's own chapters: {quoted(sorted(old - new))}."
        )
    inputs = list(changed_inputs(manifest, rebuilt))
    if differences:
        remarks.append(f"Likely cause: {likely_cause(manifest, rebuilt, bool(inputs), problems)}")
    else:
        remarks.append(
            f"A rebuild gives the same numbers in all {len(compared)} tables, to within {TOLERANCE:g}."
        )
    return [*problems, *inputs, *differences], remarks


def rebuild_settings(stated: Mapping[str, Any], given: Given) -> tuple[Settings, bool]:
    """The report's settings with the verifier's own files, and whether it had chapters of the author's."""
    sides = [stated["previous"], stated] if "previous" in stated else [stated]
    names = [list(side["models"]) if isinstance(side.get("models"), dict) else [""] for side in sides]
    tables = stated.get("data", {}).get("test")
    named = list(tables) if isinstance(tables, dict) else []
    counts = (
        sum(map(len, names)),
        len(sides),
        len(named) or bool(tables),
        sum("predict" in side for side in sides),
        sum(len(own) for side in sides for own in steps_of(side).values()),
    )
    needed = [
        flag + f", {count:d} in all" * (count != 1 or flag == "--model")
        for flag, count, files in zip(
            ("--model", "--data", "--test", "--predict", "--prepare"), counts, given, strict=True
        )
        if len(files) != count
    ]
    if needed:
        raise IhmlError(f"A rebuild of this report needs {' and '.join(needed)}.")
    models, data, _, predict, prepare = map(iter, given)
    trees = []
    for side, own in zip(sides, names, strict=True):
        kept = {key: value for key, value in side.items() if key not in UNSAFE}
        kept["data"] = {**kept.get("data", {}), "test": None, "train": next(data)}
        kept |= {"predict": next(predict)} if "predict" in side else {}
        steps = {name: [next(prepare) for _ in stated] for name, stated in steps_of(side).items()}
        kept["prepare"] = steps.get(None, steps)
        trees.append(kept | {"models": {name: next(models) for name in own}})
    chapters, ours = stated.get("chapters", []), (*BUILT_IN, *COMPARING)
    mine = {
        "previous": trees[0] if trees[1:] else None,
        "test": dict(zip(named, given.test, strict=True)) if named else next(iter(given.test), None),
        "keep_inputs": False,
        "chapters": [Path(name).stem for name in chapters if Path(name).stem in ours] or None,
        "statements": as_stated(stated.get("statements", {})),
    }
    return validated(merged(trees[-1], nested(mine))), any(name not in ours for name in chapters)


def steps_of(side: Mapping[str, Any]) -> Mapping[Any, Any]:
    """By model; under None, those of every model."""
    steps = side.get("prepare", [])
    return steps if isinstance(steps, dict) else {None: steps}


def differing(name: str, old: Path, new: Path) -> Iterator[str]:
    """The first cell that differs between two tables, and how many do."""
    csv.field_size_limit(2**31 - 1)
    tables = []
    for file in (old, new):
        with file.open(encoding="utf-8", errors="replace", newline="") as stream:
            tables.append(list(csv.reader(stream)))
    before, after = tables
    if list(map(len, before)) != list(map(len, after)):
        yield f"{name} has another shape in the rebuild: {len(after)} lines for {len(before)}."
        return
    found = []
    for was, now in zip(zip(*before, strict=False), zip(*after, strict=False), strict=True):
        slack = TOLERANCE * max((abs(x) for x in map(as_number, was) if math.isfinite(x)), default=0)
        found += [
            (line, was[0], a, b)
            for line, (a, b) in enumerate(zip(was, now, strict=True), start=1)
            if a != b and not abs(as_number(a) - as_number(b)) <= slack
        ]
    if found:
        line, column, a, b = min(found)
        more = f" ({len(found) - 1:,} more cells differ)" if len(found) > 1 else ""
        yield f"{name}, line {line}, column {column!r}: {a!r} in the report, {b!r} in the rebuild{more}."


def as_number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan


def changed_inputs(manifest: Mapping[str, Any], rebuilt: Mapping[str, Any]) -> Iterator[str]:
    """Objects that came from Python had no file to hash, so only their numbers can be compared."""
    for role in dict.fromkeys(
        one["role"] for one in manifest["inputs"] if one["role"] not in ("chapter", "Word template")
    ):
        old, new = ([one for one in each["inputs"] if one["role"] == role] for each in (manifest, rebuilt))
        for was, now in zip(old, new, strict=False):
            if was["sha256"] != now["sha256"] and not was["name"].endswith(IN_MEMORY):
                yield f"The {role} file {now['name']!r} is not the one that the report was made from."


def likely_cause(
    manifest: Mapping[str, Any], rebuilt: Mapping[str, Any], inputs: bool, edits: list[str]
) -> str:
    old, new = manifest["versions"], rebuilt["versions"]
    versions = [
        f"{name} {old[name]} then, {new[name]} now" for name in old if old[name] != new.get(name, old[name])
    ]
    causes = {
        "an input has changed": inputs,
        "a setting in report.yml has changed": "Changed: report.yml" in edits,
        "a table was edited": any("tables/" in edit for edit in edits),
        f"library versions differ ({'; '.join(versions)})": versions,
    }
    others = "the model or the table in memory was another" if IN_MEMORY in str(manifest["inputs"]) else ""
    return (
        "; ".join(filter(causes.get, causes)) or others or "the model gives other predictions on this machine"
    )


def as_stated(statements: Mapping[str, Any]) -> dict[str, Any]:
    """A statement may name a file, which a rebuild must not read."""
    return {
        key: as_stated(text) if isinstance(text, Mapping) else "As stated."
        for key, text in statements.items()
    }
