"""How one function serves one model or several, and how a book computes each result once."""

import functools
import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Concatenate

import joblib
import numpy as np
import pandas as pd

from ihml.core.choices import Scale
from ihml.core.errors import IhmlError, require_choice
from ihml.core.metrics import Metric
from ihml.core.rows import as_selection
from ihml.core.wording import numbered
from ihml.explainer import Explainer
from ihml.methods.outcomes import own_loss
from ihml.results.base import Result

Explainers = Explainer | Sequence[Explainer]


def method[**P, R: Result[Any]](
    compute: Callable[Concatenate[Explainer, P], R],
) -> Callable[Concatenate[Explainers, P], R]:
    """Let a method of one explainer take a list too, and let a book compute each result once."""
    signature, any_column = inspect.signature(compute), getattr(compute, "takes_any_column", False)

    @functools.wraps(compute)
    def public(ex: Explainers, *args: P.args, **kwargs: P.kwargs) -> R:
        explainers = as_explainers(ex)
        call = signature.bind(None, *args, **kwargs)
        call.apply_defaults()
        if call.arguments.get("scale", "") is None:
            call.arguments["scale"] = shared_scale(explainers)
        if call.arguments.get("loss", "") is None and len({bool(one.classes) for one in explainers}) == 1:
            call.arguments["loss"] = own_loss(explainers[0])  # one figure has one loss
        results = []
        for index, one in enumerate(explainers):
            given = {name: own_of(value, index, len(explainers)) for name, value in call.arguments.items()}
            del given["ex"]
            if "rows" in given:
                given["rows"] = as_selection(given["rows"], one.table.columns)
            lacking = {name for other in explainers for name in other.features}.difference(one.features)
            if lacking and not any_column and not leave_out(given, lacking):
                continue
            if one.labels.rows and np.ndim(given.get("rows", 0)) == 2:  # new rows are not the book's own
                one = one._relabelled(rows={})
            if one.cache is None:
                results.append(compute(one, **given))  # type: ignore[call-arg]
                continue
            known = (
                value if isinstance(value, Explainer | Metric | Result) else joblib.hash(value)
                for value in given.values()
            )
            if (key := (compute.__name__, one.outputs, *known)) not in one.cache:
                one.cache[key] = compute(one, **given)  # type: ignore[call-arg]
            results.append(one.cache[key])
        if not results:
            raise IhmlError("None of the models has all of these features.")
        return combine(results)

    first, *others = signature.parameters.values()
    public.__signature__ = signature.replace(parameters=[first.replace(annotation=Explainers), *others])  # type: ignore[attr-defined]
    return public


def of_any_column[F: Callable[..., Any]](compute: F) -> F:
    """Mark a method whose ``feature`` may be any column of the table, and so suits every model."""
    compute.takes_any_column = True  # type: ignore[attr-defined]
    return compute


def leave_out(given: dict[str, Any], lacking: set[str]) -> bool:
    """Take the features that only other models have out of the arguments. Whether anything is left to ask."""

    def kept(names: Any) -> list[Any]:
        return [name for name in names if str(name) not in lacking]

    for name in ("grid", "directions", "vary"):
        if isinstance(given.get(name), Mapping):
            given[name] = {key: given[name][key] for key in kept(given[name])}
    if isinstance(given.get("groups"), Mapping):
        given["groups"] = {name: kept(members) for name, members in given["groups"].items() if kept(members)}
    if given.get("pairs"):
        given["pairs"] = [pair for pair in given["pairs"] if len(kept(pair)) == len(pair)]
    if (feature := given.get("feature")) is not None:
        names = list(feature) if pd.api.types.is_list_like(feature) else [feature]
        if kept(names) != names:
            given["feature"] = [] if isinstance(feature, tuple) else kept(names)
    asked = (given.get(name) for name in ("feature", "pairs", "directions"))
    return not any(isinstance(one, list | dict) and not one for one in asked)


def as_explainers(ex: Explainers) -> list[Explainer]:
    explainers: list[Any] = list(ex) if isinstance(ex, list | tuple) else [ex]
    if not explainers or not all(isinstance(one, Explainer) for one in explainers):
        raise IhmlError("The first argument must be ihml.Explainer(model, X, y), or a list of them.")
    return explainers


def own_of(value: Any, index: int, count: int) -> Any:
    """An argument for one of ``count`` models: of a list of explainers, such as on test data, its own."""
    if not (isinstance(value, list | tuple) and value and isinstance(value[0], Explainer)):
        return value
    if len(value) != count:
        raise IhmlError(f"Pass one explainer for each model: {count} were expected, not {len(value)}.")
    return value[index]


def counterpart(ex: Explainer, given: Explainers, name: str) -> Explainer:
    """The argument ``name``, which has to be the same model on another table."""
    if not isinstance(given, Explainer) or (given.features, given.classes) != (ex.features, ex.classes):
        raise IhmlError(f"{name} must be the same model on another table, as from ex.on(X, y).")
    return given


def shared_scale(explainers: Sequence[Explainer]) -> Scale:
    """Models in one figure share the response scale, unless all add up on the same link."""
    kinds = {(one.model.additive_scale, one.model.link) for one in explainers}
    return kinds.pop()[0] if len(kinds) == 1 else "response"


def combine[R: Result[Any]](results: Sequence[R]) -> R:
    """Several models' results as one, with a number after any name that repeats."""
    names = numbered(result.parts[0].subject.model for result in results)
    parts = [
        replace(part, subject=replace(part.subject, model=name))
        for name, result in zip(names, results, strict=True)
        for part in result.parts
    ]
    return results[0]._with(parts)


def remembered(ex: Explainer, *key: Hashable) -> dict[Any, Any]:
    """A store that the calls of one book share. Outside a book, each call has its own."""
    return {} if ex.cache is None else ex.cache.setdefault(key, {})


def feature_names(ex: Explainer, feature: Any) -> list[str]:
    """One feature or several, each checked and named once."""
    several = pd.api.types.is_list_like(feature)
    names = list(dict.fromkeys(map(str, feature if several else [feature])))
    if not names:
        raise IhmlError("Name at least one feature.")
    known = set(ex.features)
    for name in names:
        if name not in known:
            require_choice("feature", name, ex.features)
    return names


def feature_groups(ex: Explainer, groups: Mapping[str, Sequence[Any]] | None) -> dict[str, tuple[str, ...]]:
    """The user's groups, then each feature that is in none."""
    if not isinstance(groups, Mapping | None):
        raise IhmlError("groups must be a dict from each group's name to a list of its features.")
    players = {
        str(name): tuple(sorted(feature_names(ex, members))) for name, members in (groups or {}).items()
    }
    grouped = {name for members in players.values() for name in members}
    for name in ex.features:
        if name not in grouped:
            if name in players:
                raise IhmlError(f"The group {name!r} has the name of a feature outside it. Rename the group.")
            players[name] = (name,)
    return players
