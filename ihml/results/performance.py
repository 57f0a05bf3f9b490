"""How well a model predicts: overall, against another, by group and by segment."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import pandas as pd

from ihml.core.errors import IhmlError, require_choice
from ihml.core.intervals import Estimate
from ihml.core.metrics import (
    ACTUAL_RATE,
    ACTUAL_TO_PREDICTED,
    FALSE_POSITIVE_RATE,
    MAE,
    MEAN_ACTUAL,
    MEAN_ERROR,
    MEAN_PREDICTION,
    SELECTION_RATE,
    TRUE_POSITIVE_RATE,
    Metric,
)
from ihml.core.rows import Bools
from ihml.core.thresholds import GAP_LEVEL
from ihml.results.base import Part, Result
from ihml.text.performance import (
    contrast_groups,
    contrast_performance,
    describe_comparison,
    describe_groups,
    describe_performance,
    describe_segments,
    score,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


FigureKind = Literal["fit", "errors", "time", "roc", "precision_recall", "calibration", "confusion", "lorenz"]


SHOWN_FOR_CLASSES = (
    MEAN_PREDICTION,
    ACTUAL_RATE,
    ACTUAL_TO_PREDICTED,
    SELECTION_RATE,
    TRUE_POSITIVE_RATE,
    FALSE_POSITIVE_RATE,
)
SHOWN_FOR_AMOUNTS = MEAN_PREDICTION, MEAN_ACTUAL, ACTUAL_TO_PREDICTED, MEAN_ERROR, MAE


class Decision(NamedTuple):
    """How a classifier's probabilities become a class."""

    classes: Sequence[Any]
    covered: Any  # the class of which precision and recall speak
    commonest: Any  # the constant's choice
    threshold: float | None
    by_vote: bool


@dataclass(frozen=True, kw_only=True)
class PerformancePart(Part):
    main: Metric  # by which the model is judged
    estimates: Mapping[Metric, Estimate]
    baseline: Mapping[Metric, float]  # a constant's scores
    skill: Estimate  # the share of the constant's loss that the model removes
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

    def _contrast(self, part: PerformancePart, other: PerformancePart) -> str:
        return contrast_performance(other)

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
    gap: Estimate  # over all rows
    loss_gap: Estimate  # in the log loss, which also sees the level of probabilities; for amounts, the same
    by: str | None  # the column whose groups the table lists

    @property
    def gain(self) -> Estimate:
        """The gap, above zero where this model is the better."""
        return self.gap if self.metric.higher_is_better else self.gap.negated()


def verdict_of(gain: Estimate) -> Literal["better", "worse", "unclear"]:
    return "better" if gain.low > 0 else "worse" if gain.high < 0 else "unclear"


class ScoreComparison(Result[ComparisonPart]):
    """What `compare_scores` returns."""

    title = "Difference in score"

    @property
    def verdict(self) -> Literal["better", "worse", "unclear"]:
        """How the first model compares over all rows: "unclear" if the 95% interval holds zero."""
        return verdict_of(self.parts[0].gain)

    @property
    def loss_verdict(self) -> Literal["better", "worse", "unclear"]:
        """The same by a classifier's log loss, which also sees probabilities that are too high or too low."""
        return verdict_of(self.parts[0].loss_gap.negated())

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
        names = table["model"] + " less " + table["other"]
        if first.by:
            bars = {name: part.table.assign(name=part.table["group"]) for name, part in self._named.items()}
        else:
            bars = {"": table.assign(name=names)}
        label = f"Difference in {first.metric.name}" + f": {names.iloc[0]}" * bool(first.by)
        unit = first.subject.unit * first.metric.in_target_units
        return ranked_bars(ax, bars, label, unit=unit, top=len(table), ranked=False)


class Gap(NamedTuple):
    """One metric in two groups, the lower first."""

    metric: Metric
    groups: tuple[str, str]
    values: tuple[float, float]
    size: float  # a ratio: 1 for no gap, and smaller for a wider one
    p_value: float  # multiplied by the number of gaps that were tested

    @property
    def is_clear(self) -> bool:
        return self.p_value < GAP_LEVEL


@dataclass(frozen=True, kw_only=True)
class GroupsPart(Part):
    column: str
    gaps: Sequence[Gap]
    threshold: float | None
    exposure: str | None
    withheld: int  # rows in groups too small to be shown

    @property
    def selects_nobody(self) -> bool:
        rates = self.table.loc[self.table["metric"] == SELECTION_RATE.name, "value"]
        return len(rates) > 0 and not rates.any()

    @property
    def widest(self) -> list[Gap]:
        """For each metric, the widest of its clear gaps; or of all, if none is clear."""
        ordered = sorted(self.gaps, key=lambda gap: (not gap.is_clear, gap.size))
        return [
            next(gap for gap in ordered if gap.metric is one)
            for one in dict.fromkeys(g.metric for g in self.gaps)
        ]


class GroupPerformance(Result[GroupsPart]):
    """What `group_performance` returns."""

    title = "Performance by group"

    def _describe(self, part: GroupsPart) -> str:
        return describe_groups(part)

    def _contrast(self, part: GroupsPart, other: GroupsPart) -> str:
        return contrast_groups(part, other)

    def worded(self) -> pd.DataFrame:
        """Word the main scores, for a table.

        Returns
        -------
        pandas.DataFrame
            A line for each group of each model, and a column for each metric.
        """
        table, subject = self.table, self.subject
        metrics = [
            one
            for one in (SHOWN_FOR_CLASSES if subject.classifier else SHOWN_FOR_AMOUNTS)
            if one.name in set(table["metric"])
        ]
        keys = [key for key in ("model", "output") if key in table and table[key].nunique() > 1] + [
            "group",
            "rows",
        ]
        wide = (
            table[keys]
            .drop_duplicates()
            .merge(table.pivot(index=keys, columns="metric", values="value").reset_index())
        )
        cells = wide[keys].assign(rows=wide["rows"].map("{:,}".format))
        for metric in metrics:
            cells[metric.name] = [
                "–" if math.isnan(one) else score(subject, metric, one) for one in wide[metric.name]
            ]
        return cells.rename(columns={"model": "Model", "output": "Class", "group": "Group", "rows": "Rows"})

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
        tables = {name: part.table for name, part in self._named.items()}
        return group_intervals(ax, tables, list(metrics or known[:3]), first.subject, first.column)


@dataclass(frozen=True, kw_only=True)
class SegmentsPart(Part):
    tried: int
    clear: Bools  # for each line, whether its error exceeds the others' beyond chance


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
            for name, part in self._named.items()
        }
        label = "Error, as a multiple of that of other rows with similar predictions"
        return ranked_bars(ax, series, label, top=top, origin=1.0)
