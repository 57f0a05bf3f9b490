"""Descriptions of the table."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from ihml.core.binning import span
from ihml.core.errors import NotApplicable, require_choice, require_count
from ihml.core.intervals import mean
from ihml.core.rows import Floats, Ints
from ihml.core.thresholds import DRIFTED, drifted_features
from ihml.core.wording import counted, listed, number, percent, two_decimals
from ihml.plots.correlation import dendrogram
from ihml.results.base import Part, Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


PANELS = 12
MOST_PAIRS_EXPORTED = 5000


@dataclass(frozen=True, kw_only=True)
class DataPart(Part):
    features: Mapping[str, pd.DataFrame]  # each one's distribution
    target: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # the same, if there is one
    target_range: str = ""
    target_mean: float = math.nan
    classes: int = 0
    unlabelled: int = 0

    def about_target(self) -> str:
        (shape,), subject = self.target.values(), self.subject
        labels, target = subject.labels, subject.target or ""
        if self.classes > 5:
            about = f"has {self.classes} classes"
        elif self.classes:
            ranked = shape.sort_values("share", ascending=False, kind="stable").itertuples()
            shares = [f"“{labels.value(target, one.level)}” in {percent(one.share)}" for one in ranked]
            about = f"is {listed(shares)} of {labels.plural}"
        elif len(shape) > 1:
            about = (
                f"runs from {self.target_range}, with a mean of "
                f"{number(self.target_mean, labels.unit(target))}"
            )
        else:
            about = f"is always {self.target_range}"
        if self.unlabelled:
            about += f"; it is missing in {labels.counted(self.unlabelled)}"
        return f"The target, {subject.target_name}, {about}." if target else f"The target {about}."

    def about_privacy(self) -> str:
        labels, measures = self.subject.labels, []
        if private := labels.privacy.private:
            measures.append(f"no value of {listed(map(labels.name, sorted(private)))} is shown")
        if pooled := labels.privacy.pooled:
            least = labels.counted(labels.privacy.smallest_group)
            measures.append(f"levels of {listed(map(labels.name, pooled), 4)} with under {least} are pooled")
        if labels.privacy.smallest_group > 1:
            measures.append("ranges are widened to round numbers")
        return f"So that no {labels.noun} can be singled out, {'; '.join(measures)}." if measures else ""


class DataDescription(Result[DataPart]):
    """What `describe_data` returns."""

    title = "The data"

    def _describe(self, part: DataPart) -> str:
        table, labels = part.table, part.subject.labels
        gaps = table[table["missing"] > 0].sort_values("missing", ascending=False, kind="stable")
        named = [f"{labels.name(one.feature)} ({percent(one.missing)})" for one in gaps.itertuples()]
        told = [
            f"The table has {labels.counted(part.rows_used)} and {counted(len(table), 'feature')}.",
            f"Values are missing in {listed(named, 4)}." if named else "No value is missing.",
            part.about_target() if part.target else "",
            part.about_privacy(),
        ]
        return " ".join(filter(None, told))

    def _distributions(self, kind: str, features: Sequence[str] | str | None) -> dict[str, pd.DataFrame]:
        require_choice("figure", kind, ("features", "target"))
        # Models that are compared share their table, though each may use other columns of it.
        known = {
            name: table
            for part in self.parts
            for name, table in (part.target if kind == "target" else part.features).items()
        }
        if not known:
            raise NotApplicable("No target was given, so its distribution cannot be shown.")
        if features is None or kind == "target":
            return known
        names = [features] if isinstance(features, str) else [str(name) for name in features]
        for name in names:
            require_choice("feature", name, known)
        return {name: known[name] for name in names}

    def details(
        self, kind: Literal["features", "target"] = "features", features: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """Give the numbers behind the figure.

        Parameters
        ----------
        kind : {"features", "target"}, default "features"
            Whose distributions to list.
        features : list of str, optional
            By default, all.

        Returns
        -------
        pandas.DataFrame
            The share of rows in each bin or level.
        """
        tables = self._distributions(kind, features)
        return pd.concat(tables, names=["feature"]).reset_index("feature").reset_index(drop=True)

    def plot(
        self,
        ax: Axes | None = None,
        kind: Literal["features", "target"] = "features",
        features: Sequence[str] | None = None,
    ) -> Axes:
        """Draw distributions as small panels.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        kind : {"features", "target"}, default "features"
            Whose distributions to draw.
        features : list of str, optional
            By default, the first twelve.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.data import distributions
        from ihml.plots.look import say_left_out

        tables = list(self._distributions(kind, features).items())
        shown = dict(tables if features else tables[:PANELS])
        return say_left_out(
            distributions(ax, shown, self.subject.labels), len(shown), len(tables), "features"
        )


@dataclass(frozen=True, kw_only=True)
class SeriesPart(Part):
    time: str  # the column
    drawn: Mapping[str, pd.DataFrame]  # by table, in finer periods than the result's own
    is_forecast: bool = False  # whether no test row comes before a training row


class TargetOverTime(Result[SeriesPart]):
    """What `target_over_time` returns."""

    title = "The target over time"

    @property
    def points(self) -> pd.DataFrame:
        """The table in the finer periods that the figure draws."""
        part = self.parts[0]
        drawn = pd.concat([table.assign(data=name) for name, table in part.drawn.items()])
        return self._stacked([drawn[part.table.columns]])

    def _describe(self, part: SeriesPart) -> str:
        subject, told = part.subject, []
        for name, table in part.drawn.items():
            average = mean(table["value"], table["weight"])
            level = f"{subject.target_name} averages {subject.amount(average)}"
            if subject.classifier:
                level = f"{percent(average)} of its {subject.labels.plural} {subject.is_in_class}"
            period = span(subject.labels, part.time, table["time"].iloc[0], table["until"].iloc[-1])
            told.append(f"The {name.lower()} covers {period}, and {level}.")
        if part.is_forecast:
            told.append("No test row comes before a training row, so the test is one of forecasting.")
        return " ".join(told)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the mean target along time, with a line for each table.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.data import split_series

        part, subject = self.parts[0], self.subject
        quantity = f"Share of {subject.class_name}" if subject.classifier else subject.target_name
        return split_series(ax, part.drawn, subject.labels.axis(part.time), quantity, subject.unit)


@dataclass(frozen=True, kw_only=True)
class CorrelationPart(Part):
    features: Sequence[str]
    matrix: Floats
    tree: Floats  # SciPy's linkage
    threshold: float
    clusters: Ints  # each feature's
    groups: Mapping[str, Sequence[str]]


class Correlation(Result[CorrelationPart]):
    """What `correlation` returns."""

    title = "Correlation between features"

    def _describe(self, part: CorrelationPart) -> str:
        table, name, limit = part.table, part.subject.labels.name, f"{part.threshold:g}"
        closest = [f"{name(a)} with {name(b)} ({two_decimals(r)})" for a, b, r in table[:3].to_numpy()]
        if strong := int((table["correlation"].abs() >= part.threshold).sum()):
            pairs = f"{counted(strong, 'pair')} of features{', led by' if strong > 3 else ':'}"
            return f"The correlation is {limit} or stronger in {pairs} {listed(closest[:strong])}."
        nearest = f"; the closest is {closest[0]}" if table["correlation"].iloc[0] else ""
        return f"No pair of features has a correlation of {limit} or stronger{nearest}."

    @property
    def groups(self) -> dict[str, list[str]]:
        """The groups of correlated features by name, ready for `permutation_importance`."""
        return {name: list(members) for name, members in self.parts[0].groups.items()}

    def aggregates(self) -> pd.DataFrame:
        """Give the table, cut short for export.

        Returns
        -------
        pandas.DataFrame
            The 5,000 closest pairs.
        """
        return self._stacked([part.table[:MOST_PAIRS_EXPORTED] for part in self.parts])

    def plot(
        self, ax: Axes | None = None, *, kind: Literal["dendrogram", "matrix"] = "dendrogram", top: int = 25
    ) -> Axes:
        """Draw the features that are closest to another, with their groups.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        kind : {"dendrogram", "matrix"}, default "dendrogram"
            The figure.
        top : int, default 25
            How many features to show. Up to twice as many are shown to keep a group whole.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from scipy.cluster.hierarchy import leaves_list

        from ihml.plots.axes import say_cut
        from ihml.plots.correlation import correlation_matrix

        require_choice("kind of plot", kind, ("dendrogram", "matrix"))
        require_count("top", top, least=2)
        part = self.parts[0]
        matrix, tree = part.matrix, part.tree
        closest = np.abs(matrix - np.eye(len(matrix))).max(axis=1)
        group = part.clusters
        ranked = np.lexsort((group, -pd.Series(closest).groupby(group).transform("max")))
        shown = ranked[np.isin(group[ranked], group[ranked[:top]])][: 2 * top]  # a group stays whole
        order = leaves_list(tree)[np.isin(leaves_list(tree), shown)]
        names = [part.subject.labels.name(part.features[index]) for index in order]
        if kind == "matrix":
            drawn = correlation_matrix(ax, matrix[np.ix_(order, order)], names)
        else:
            drawn = dendrogram(ax, tree, order, names, part.threshold)
        say_cut(drawn, len(order), len(matrix))
        return drawn


def describe_drift(part: Part, limit: float = DRIFTED) -> str:
    table, name = part.table, part.subject.labels.name
    drifted = drifted_features(table, limit)
    if not len(drifted):
        psi, feature = number(table["psi"].iloc[0], digits=2), name(table["feature"].iloc[0])
        reading = (
            f"under {limit:g} is slight"
            if table["psi"].iloc[0] < limit
            else f"over {limit:g} would count as a shift, but with so few rows chance can give that"
        )
        return (
            f"From training to test data, {feature} shifts most, with a population stability index of {psi}; "
            f"{reading}."
        )
    named = [f"{name(row.feature)} ({number(row.psi, digits=2)})" for row in drifted.itertuples()]
    text = (
        f"{len(drifted):,} of {counted(len(table), 'feature')} "
        f"{'differs' if len(drifted) == 1 else 'differ'}"
        f" between training and test data. The population stability index, which is 0 for no shift and "
        f"over 0.25 for a large one, is highest for {listed(named[:3])}."
    )
    furthest = drifted.loc[drifted["outside"].idxmax()]
    if furthest["outside"] >= 0.05:
        text += (
            f" In {percent(furthest['outside'])} of test rows, {name(furthest['feature'])} lies outside"
            " anything in the training data."
        )
    return text


class Drift(Result[Part]):
    """What `drift` returns."""

    title = "Drift from training to test data"

    @property
    def drifted(self) -> list[str]:
        """The features that shift more than slightly, and beyond chance."""
        return drifted_features(self.table, DRIFTED)["feature"].tolist()

    def _describe(self, part: Part) -> str:
        return describe_drift(part)

    def plot(self, ax: Axes | None = None, top: int = 10, *, limit: float | None = DRIFTED) -> Axes:
        """Draw each feature's population stability index as a bar.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        top : int
            How many to show, largest first.
        limit : float, optional
            Where to draw a dashed line.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.bars import ranked_bars

        table = self.table  # models that are compared share their data, so one bar serves all
        bars = pd.DataFrame({"name": table["feature"].map(self.subject.labels.name), "value": table["psi"]})
        return ranked_bars(
            ax, {"": bars}, "Population stability index, from training to test data", top=top, limit=limit
        )
