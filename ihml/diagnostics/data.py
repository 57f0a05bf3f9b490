"""The table itself: each column's kind, range and distribution, and the target over time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ihml.core.errors import NotApplicable, require_choice
from ihml.explainer import Explainer
from ihml.core.features import kind_of
from ihml.core.privacy import RARE, is_id_like
from ihml.core.rows import Floats
from ihml.core.wording import MISSING, Labels, counted, listed, number, percent
from ihml.methods.effects.grids import as_numbers, from_numbers
from ihml.core.binning import OTHER, over_time, span
from ihml.results.base import Part, Result, method
from ihml.diagnostics.outcomes import mean, whole_subject

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BINS = 24
LEVELS = 12
PANELS = 12
KINDS = {"float": "numeric", "integer": "numeric", "date": "date", "categorical": "categorical"}


class DataDescription(Result):
    title = "The data"

    def _distributions(self, kind: str, features: Sequence[str] | str | None) -> dict[str, pd.DataFrame]:
        require_choice("figure", kind, ("features", "target"))
        # Models that are compared share their table, though each may use other columns of it.
        known = {name: table for part in self.parts for name, table in part.facts[kind].items()}
        if not known:
            raise NotApplicable("No target was given, so its distribution cannot be shown.")
        if features is None or kind == "target":
            return known
        names = [features] if isinstance(features, str) else [str(name) for name in features]
        for name in names:
            require_choice("feature", name, known)
        return {name: known[name] for name in names}

    def details(self, kind: str = "features", features: Sequence[str] | None = None) -> pd.DataFrame:
        """The share of rows in each bin or level, of ``features`` (default: all) or of the "target"."""
        tables = self._distributions(kind, features)
        return pd.concat(tables, names=["feature"]).reset_index("feature").reset_index(drop=True)

    def plot(
        self, ax: "Axes | None" = None, kind: str = "features", features: Sequence[str] | None = None
    ) -> "Axes":
        """Distributions as small panels: of ``features`` (default: the first twelve), or of the "target"."""
        from ihml.plots.data import distributions

        tables = list(self._distributions(kind, features).items())
        return distributions(ax, dict(tables if features else tables[:PANELS]), self.parts[0].subject.labels)

    def describe(self, part: Part) -> str:
        table, name = part.table, part.subject.labels.name
        kinds = table["kind"].map(KINDS).value_counts()
        mix = (
            listed(f"{count:,} {kind}" for kind, count in kinds.items()) if len(kinds) > 1 else kinds.index[0]
        )
        sentences = [
            f"The table has {counted(part.rows_used, 'row')} and {counted(len(table), 'feature')} ({mix})."
        ]
        gaps = table[table["missing"] > 0].sort_values("missing", ascending=False, kind="stable")
        named = [f"{name(row.feature)} ({percent(row.missing)})" for row in gaps.itertuples()]
        sentences.append(f"Values are missing in {listed(named, 4)}." if named else "No value is missing.")
        return " ".join([*sentences, *part.facts["about_target"], *withheld(part.subject.labels)])


def withheld(labels: Labels) -> list[str]:
    """A sentence on what is not shown, if anything."""
    privacy, measures = labels.privacy, []
    if privacy.private:
        measures.append(f"no value of {listed(map(labels.name, sorted(privacy.private)))} is shown")
    if privacy.pooled:
        columns = listed(map(labels.name, privacy.pooled), 4)
        measures.append(f"levels of {columns} with fewer than {privacy.smallest_group} rows are pooled")
    if privacy.smallest_group > 1:
        measures.append("ranges are rounded outwards")
    return [f"So that no row can be singled out, {'; '.join(measures)}."] if measures else []


@method
def describe_data(ex: Explainer) -> DataDescription:
    """One line for each feature: its kind, its range or levels, and the share of rows that lack it.

    The values of a text column that looks like an id or a name are never listed.
    """
    lines, shapes = [], {}
    for name in ex.features:
        column = ex.X[name]
        values, shapes[name] = _profile(column, ex.rows.shares, ex.labels)
        missing = mean(column.isna().to_numpy(dtype=float), ex.rows.weights)
        lines.append({"feature": name, "kind": kind_of(column), "values": values, "missing": missing})
    facts: dict[str, Any] = {"features": shapes, "target": {}, "about_target": []}
    if ex.y is not None and (known := ~np.isnan(ex.y)).any():
        y, shares = ex.y[known], ex.rows.weights[known] / ex.rows.weights[known].sum()
        target = pd.Series(
            pd.Categorical.from_codes(y.astype(np.intp), list(ex.classes)) if ex.classes else y,
            name=ex.target or "Target",
        )
        values, shape = _profile(target, shares, ex.labels)
        if ex.classes:
            ranked = shape.sort_values("share", ascending=False, kind="stable").itertuples()
            parts = [f"“{row.level}” in {percent(row.share)}" for row in ranked]
            about = f"is {listed(parts, 5)} of rows" if len(parts) <= 5 else f"has {len(ex.classes)} classes"
        else:
            average = number(mean(y, shares), ex.labels.unit(str(target.name)))
            about = f"runs from {values}, with a mean of {average}" if np.ptp(y) else f"is always {values}"
        gaps = "" if known.all() else f"; it is missing in {counted(int((~known).sum()), 'row')}"
        called = f"The target, {ex.labels.name(ex.target)}," if ex.target else "The target"
        facts |= {"target": {target.name: shape}, "about_target": [f"{called} {about}{gaps}."]}
    return DataDescription(
        (Part(whole_subject(ex), pd.DataFrame(lines), len(ex.rows), ex.seed, facts=facts),)
    )


def _profile(column: pd.Series, shares: Floats, labels: Labels) -> tuple[str, pd.DataFrame]:
    """A column's range or levels in words, and the ``share`` in each ``level`` or bin."""
    present = column.notna().to_numpy()
    known, gap = column[present], {} if present.all() else {MISSING: shares[~present].sum()}
    name, privacy = str(column.name), labels.privacy
    if len(known) and kind_of(column) != "categorical" and name not in privacy.private:
        ends = privacy.bounds(known)
        return span(labels, name, *ends), _histogram(known, shares[present], ends)
    levels = pd.Categorical(known).remove_unused_categories()
    sizes = pd.Series(np.bincount(levels.codes, shares[present]), [str(one) for one in levels.categories])
    if name in privacy.private or is_id_like(np.bincount(levels.codes)):
        words, shown = f"{len(sizes):,} distinct values, not listed", {"(not listed)": sizes.sum()}
    else:
        rare = privacy.is_rare(name, pd.Series(levels.categories))
        ranked = sizes[~rare] if levels.ordered else sizes[~rare].sort_values(ascending=False, kind="stable")
        words = ", ".join([*ranked.index, *[RARE] * int(rare.any())][:4]) or "always missing"
        words = (
            f"{len(sizes):,} levels{':' if levels.ordered else ', led by'} {words}, …"
            if len(sizes) > 4
            else words
        )
        kept = ranked.index.isin(sizes[~rare].nlargest(LEVELS - (len(sizes) > LEVELS)).index)
        shown, rest = dict(ranked[kept]), ranked[~kept].sum() + sizes[rare].sum()
        shown |= {} if kept.sum() == len(sizes) else {RARE if kept.all() else OTHER: rest}
    return words, pd.DataFrame((shown | gap).items(), columns=["level", "share"])


def _histogram(known: pd.Series, shares: Floats, ends: tuple[Any, Any]) -> pd.DataFrame:
    values = as_numbers(known)
    finite = np.append(values, as_numbers(pd.Series(ends)) if kind_of(known) != "date" else ())
    finite = finite[np.isfinite(finite)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    if kind_of(known) != "date" and high - low < 1e6 and (finite == finite.round()).all():
        step = max(1, round((high - low + 1) / BINS))  # each bin holds equally many whole numbers
        edges = np.arange(low - 0.5, high + step, step)
    else:
        edges = np.linspace(low, high, BINS + 1) if high > low else np.array([low - 0.5, low + 0.5])
    bins = ((values.clip(low, high) - edges[0]) / (edges[1] - edges[0] or 1)).astype(np.intp)
    heights = np.bincount(bins.clip(max=len(edges) - 2), shares, len(edges) - 1)
    marks = from_numbers(edges, known).array if kind_of(known) == "date" else edges
    return pd.DataFrame({"low": marks[:-1], "high": marks[1:], "share": heights})


class TargetOverTime(Result):
    title = "The target over time"

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from ihml.plots.data import split_series

        subject, facts = self.parts[0].subject, self.parts[0].facts
        quantity = f"Share of “{subject.output}”" if subject.classifier else subject.target_name
        return split_series(ax, facts["drawn"], subject.labels.axis(facts["time"]), quantity, subject.unit)

    def describe(self, part: Part) -> str:
        subject, facts = part.subject, part.facts
        sentences, ends = [], []
        for name, table in facts["drawn"].items():
            average = mean(table["value"], table["weight"])
            level = (
                f"{percent(average)} of its rows are “{subject.output}”"
                if subject.classifier
                else f"{subject.target_name} averages {subject.amount(average)}"
            )
            ends.append((table["time"].iloc[0], table["until"].iloc[-1]))
            period = span(subject.labels, facts["time"], *ends[-1])
            sentences.append(f"The {name.lower()} covers {period}, and {level}.")
        if len(ends) > 1 and ends[1][0] >= ends[0][1]:
            sentences.append("All test rows come after the training rows, so the test is one of forecasting.")
        return " ".join(sentences)


@method
def target_over_time(ex: Explainer, time: str, test: Explainer | None = None) -> TargetOverTime:
    """The mean target along a column of dates or numbers; for a classifier, the share of the explained class.

    Parameters
    ----------
    time : a column of ``ex.table``. The model need not use it.
    test : the model on its test table, ``ex.on(X_test, y_test)``, to show the split.
    """
    ex.require_target("The target over time")
    splits = {"Data": ex} if test is None or test.y is None else {"Training data": ex, "Test data": test}
    drawn, tables = {}, []
    for name, one in splits.items():
        rows = one.sampling.sample(len(one.rows), labelled=True)
        y = one.require_target("The target over time")[rows.positions]
        values = (y == ex.outputs[0]) * 1.0 if ex.classes else y
        drawn[name], coarse = over_time(one, time, rows, {"value": values})
        tables.append(coarse.assign(data=name)[["data", "time", "until", "value", "rows"]])
    table = pd.concat(tables, ignore_index=True)
    facts = {"drawn": drawn, "time": str(time)}
    subject = ex.subjects(ex.output())[0]
    return TargetOverTime((Part(subject, table, int(table["rows"].sum()), ex.seed, facts=facts),))
