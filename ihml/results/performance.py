"""How well a model predicts: overall, against another, by group and by segment."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import pandas as pd

from ihml.core.errors import IhmlError, require_choice
from ihml.core.intervals import Estimate
from ihml.core.metrics import Metric
from ihml.results.base import Part, Result
from ihml.text.performance import (
    describe_comparison,
    describe_groups,
    describe_performance,
    describe_segments,
    score,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


FigureKind = Literal["fit", "errors", "time", "roc", "precision_recall", "calibration", "confusion"]


class Decision(NamedTuple):
    """How a classifier's probabilities become a class."""

    classes: Sequence[Any]
    covered: Any  # the class of which precision and recall speak
    commonest: Any  # the constant's choice
    threshold: float | None
    by_vote: bool


@dataclass(frozen=True, kw_only=True)
class PerformancePart(Part):
    estimates: Mapping[Metric, Estimate]
    baseline: Mapping[Metric, float]  # a constant's scores
    skill: Estimate  # the share of the constant's squared error that the model removes
    slope: Estimate  # of actual on predicted values
    details: Mapping[str, pd.DataFrame]  # the aggregates behind each figure
    drawn: Mapping[str, pd.DataFrame]  # finer points, for the figures that have them
    time: str | None
    unlabelled: int
    decision: Decision | None


class Performance(Result[PerformancePart]):
    """What `performance` returns."""

    title = "Performance"

    @property
    def kinds(self) -> tuple[str, ...]:
        """The figures that ``plot`` can draw and ``details`` can list."""
        return tuple(self.parts[0].details)

    def details(self, kind: FigureKind) -> pd.DataFrame:
        """Give the numbers behind a figure.

        Parameters
        ----------
        kind : str
            One of ``kinds``.

        Returns
        -------
        pandas.DataFrame
            Aggregates, without any single row.
        """
        return self._stacked(self._details(kind))

    def _details(self, kind: str) -> list[pd.DataFrame]:
        if kind == "time" and "fit" in self.kinds and kind not in self.kinds:
            raise IhmlError("A figure over time needs the time column: call performance(ex, time=COLUMN).")
        for part in self.parts:
            require_choice("figure", kind, part.details)
        return [part.details[kind] for part in self.parts]

    def plot(self, ax: "Axes | None" = None, kind: FigureKind | Sequence[FigureKind] | None = None) -> "Axes":
        """Draw one figure of the fit, or several as panels.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        kind : str or list of str, optional
            For a regressor "fit", "errors" or "time". For a classifier "roc", "precision_recall",
            "calibration" or "confusion". By default, the first of ``kinds``.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.performance import performance_panels

        figures = {}
        for one in [kind] if isinstance(kind, str) else kind or self.kinds[:1]:
            tables = zip(self.part_names, self.parts, self._details(one), strict=True)
            figures[one] = {name: part.drawn.get(one, table) for name, part, table in tables}
        return performance_panels(ax, figures, self.subject, self.parts[0].time)

    def _describe(self, part: PerformancePart) -> str:
        return describe_performance(part)

    def worded(self, intervals: bool = True) -> pd.DataFrame:
        """Write the scores as text, for a table on a page.

        Parameters
        ----------
        intervals : bool, default True
            Whether each score is followed by its interval.

        Returns
        -------
        pandas.DataFrame
            A line for each metric, and a column for each model and for the baseline.
        """
        first = self.parts[0]

        def cell(metric: Metric, value: float, low: float = math.nan, high: float = math.nan) -> str:
            def shown(one: float) -> str:
                return f"{one:.1%}" if metric.is_share else score(first.subject, metric, one)

            return (
                "–"
                if math.isnan(value)
                else shown(value) + f" ({shown(low)} to {shown(high)})" * (intervals and low < high)
            )

        baselines = {metric: part.baseline[metric] for part in self.parts for metric in part.estimates}
        lines = [
            [
                metric.name,
                *(cell(metric, *part.estimates.get(metric, Estimate(math.nan))) for part in self.parts),
                cell(metric, baseline),
            ]
            for metric, baseline in baselines.items()
        ]
        return pd.DataFrame(lines, columns=["Measure", *self.part_names, "Baseline"])


@dataclass(frozen=True, kw_only=True)
class ComparisonPart(Part):
    other: str  # the second model's name
    metric: Metric
    gap: Estimate


class ScoreComparison(Result[ComparisonPart]):
    """What `compare_scores` returns."""

    title = "Difference in score"

    def _describe(self, part: ComparisonPart) -> str:
        return describe_comparison(part)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a bar for each difference, with its 95% interval.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.bars import ranked_bars

        first, table = self.parts[0], self.table
        bars = {"": table.assign(name=table["model"] + " less " + table["other"])}
        unit = first.subject.unit * first.metric.in_target_units
        return ranked_bars(ax, bars, f"Difference in {first.metric.name}", unit=unit, signed=True)


@dataclass(frozen=True, kw_only=True)
class GroupsPart(Part):
    column: str
    compared: Sequence[Metric]  # those of which the sentences speak
    withheld: int  # rows in groups too small to be shown

    def extremes(self, metric: Metric) -> tuple[pd.Series, pd.Series] | None:
        """The lowest and the highest group in one metric, of those whose intervals lie apart."""
        table = self.table
        groups = table[(table["metric"] == metric.name) & ~table["small"]].sort_values("value", kind="stable")
        groups = groups.fillna({"low": groups["value"], "high": groups["value"]})  # errors that are all alike
        lows, highs = (
            groups[groups["high"] < groups["low"].max()],
            groups[groups["low"] > groups["high"].min()],
        )
        if not len(lows):
            return None
        return lows.iloc[0], highs[highs["low"] > lows["high"].iloc[0]].iloc[-1]


class GroupPerformance(Result[GroupsPart]):
    """What `group_performance` returns."""

    title = "Performance by group"

    def _describe(self, part: GroupsPart) -> str:
        return describe_groups(part)

    def plot(self, ax: "Axes | None" = None, metrics: Sequence[str] | None = None) -> "Axes":
        """Draw a panel for each metric. Small groups get hollow marks.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        metrics : list of str, optional
            Names from the table's column metric. By default, the first three.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.groups import group_intervals

        first = self.parts[0]
        known = list(first.table["metric"].unique())
        for metric in metrics or ():
            require_choice("metric", metric, known)
        tables = {name: part.table for name, part in zip(self.part_names, self.parts, strict=True)}
        return group_intervals(ax, tables, list(metrics or known[:3]), first.subject, first.column)


@dataclass(frozen=True, kw_only=True)
class SegmentsPart(Part):
    tried: int


class WeakSegments(Result[SegmentsPart]):
    """What `weak_segments` returns."""

    title = "Weak segments"

    def _describe(self, part: SegmentsPart) -> str:
        return describe_segments(part)

    def plot(self, ax: "Axes | None" = None, top: int = 10) -> "Axes":
        """Draw each segment's error ratio as a bar.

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

        series = {
            name: part.table.assign(name=part.table["segment"], value=part.table["ratio"])
            for name, part in zip(self.part_names, self.parts, strict=True)
        }
        label = "Error, as a multiple of that of other rows with similar predictions"
        return ranked_bars(ax, series, label, top=top, origin=1.0)
