"""Descriptions of the table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from ihml.core.errors import NotApplicable, require_choice, require_count
from ihml.core.rows import Floats, Ints
from ihml.plots.correlation import dendrogram
from ihml.results.base import Part, Result
from ihml.text.data import describe_correlation, describe_drift, describe_table, describe_target_over_time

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


class DataDescription(Result[DataPart]):
    """What `describe_data` returns."""

    title = "The data"

    def _describe(self, part: DataPart) -> str:
        return describe_table(part)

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

    def _describe(self, part: SeriesPart) -> str:
        return describe_target_over_time(part)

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
        quantity = f"Share of “{subject.output}”" if subject.classifier else subject.target_name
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
        return describe_correlation(part)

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


class Drift(Result[Part]):
    """What `drift` returns."""

    title = "Drift from training to test data"

    def _describe(self, part: Part) -> str:
        return describe_drift(part)

    def plot(self, ax: Axes | None = None, top: int = 10) -> Axes:
        """Draw each feature's population stability index as a bar.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        top : int
            How many to show, largest first.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.bars import ranked_bars

        table = self.table  # models that are compared share their data, so one bar serves all
        bars = pd.DataFrame({"name": table["feature"].map(self.subject.labels.name), "value": table["psi"]})
        return ranked_bars(
            ax, {"": bars}, "Population stability index, from training to test data", top=top, neutral=True
        )
