"""Actual against predicted: by score band, along a column, and period by period."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ihml.core.metrics import MEAN_PREDICTION, Metric
from ihml.core.subject import series_names
from ihml.core.thresholds import STABILITY
from ihml.core.wording import counted, listed
from ihml.results.base import Part, Result
from ihml.results.phrases import rows_of, some_of
from ihml.results.scores import in_a_sentence, level, score

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def beyond_chance(bins: pd.DataFrame, bias: float = 0.0) -> pd.Series:
    """Whether each bin's prediction, less the ``bias``, lies outside the interval of its actual mean."""
    predicted = bins["predicted"] - bias
    return (predicted < bins["low"]) | (predicted > bins["high"])


@dataclass(frozen=True, kw_only=True)
class BandsPart(Part):
    exposure: str | None

    @property
    def means(self) -> pd.DataFrame:
        """For each bin: predicted, actual, and the ends of its interval."""
        return self.table

    @property
    def clear_misses(self) -> pd.DataFrame:
        """The bins whose prediction lies outside the interval that the figure draws."""
        means = self.means
        return means[beyond_chance(means)]

    @property
    def measured(self) -> str:
        """What a mean of actual values is."""
        subject = self.subject
        if subject.classifier:
            return f"share of {subject.class_name}"
        if self.exposure:
            return f"{subject.target_name} per unit of {subject.labels.name(self.exposure)}"
        return f"mean {subject.target_name}"

    def about_misses(self, where: Callable[[pd.Series], str], noun: str, among: str = "") -> str:
        subject, means, clear = self.subject, self.means, self.clear_misses
        if subject.labels.table:
            among += f" in {subject.labels.table}"
        if clear.empty:
            room = means[["low", "high"]].sub(means["predicted"], axis=0).abs().max(axis=None)
            if np.isnan(room):
                return f"There are too few rows to tell whether the predictions miss in any {noun}{among}."
            return (
                f"No {noun}{among} shows a miss beyond chance, though in the least certain one a miss of "
                f"{subject.distance(room)} cannot be ruled out."
            )
        worst = clear.loc[(clear["predicted"] - clear["actual"]).abs().idxmax()]
        which = "of these, most widely" if len(clear) > 1 else "namely"
        return (
            f"The predictions clearly miss in {some_of(len(clear), len(means), noun)}{among}; {which} "
            f"{where(worst)}: {level(subject, worst['predicted'])} against an actual "
            f"{level(subject, worst['actual'])}."
        )

    def about_columns(self) -> str:
        name = self.subject.labels.name
        among = f" of {listed(map(name, self.table['feature'].unique()), 4)}"
        return self.about_misses(
            lambda line: f"where {name(line['feature'])} is {line['value']}", "bin", among
        )

    def in_brief(self, noun: str) -> str:
        if clear := len(self.clear_misses):
            return f"{self.subject.model} clearly misses in {some_of(clear, len(self.means), noun)}."
        return f"For {self.subject.model}, no {noun} shows a miss beyond chance."

    def mean_miss(self) -> str:
        misses = (self.table["predicted"] - self.table["actual"]).abs()
        return self.subject.distance(np.average(misses, weights=self.table["weight"]))


class ScoreBands(Result[BandsPart]):
    """What `score_bands` returns."""

    title = "Score bands"

    @property
    def lift(self) -> pd.DataFrame:
        """The table with lift (actual, over its overall mean) and caught (its share from this band up)."""
        tables = []
        for part in self.parts:
            table = part.table
            totals = table["weight"] * table["actual"]
            tables.append(
                table.assign(
                    lift=table["actual"] * table["weight"].sum() / totals.sum(),
                    caught=totals[::-1].cumsum() / totals.sum(),
                )
            )
        return self._stacked(tables)

    def worded(self) -> pd.DataFrame:
        """Word the bands, for a table.

        Returns
        -------
        pandas.DataFrame
            A line for each band of the first model and class. Lift and caught need actual values from 0 up.
        """
        table, subject = self.lift[: len(self.parts[0].table)], self.subject
        cells = {
            "Band": table["band"].astype(str),
            **{
                name.title(): [level(subject, one) for one in table[name]] for name in ("predicted", "actual")
            },
        }
        if table["actual"].min() >= 0 and table["actual"].any():
            cells |= {
                "Lift": table["lift"].map("{:.2f}".format),
                "Caught": table["caught"].map("{:.0%}".format),
            }
        return pd.DataFrame(cells)

    def _describe(self, part: BandsPart) -> str:
        lowest, highest = (level(part.subject, part.table["actual"].iloc[end]) for end in (0, -1))
        if len(part.table) == 1:
            return f"The predictions form one band, in which the actual {part.measured} is {lowest}."
        misses = part.about_misses(lambda line: f"in band {line['band']:.0f}", "band")
        return (
            f"The actual {part.measured} is {lowest} in the lowest band and {highest} in the highest. "
            f"{misses}"
        )

    def _contrast(self, part: BandsPart, other: BandsPart) -> str:
        return other.in_brief("band")

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw a panel for each model or class: actual values with their intervals, and the predictions.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.validation import Panel, band_panels

        panels = [
            Panel(
                name if len(self.parts) > 1 else "",
                "Band, from the lowest prediction up",
                "band",
                {name: part.table},
            )
            for name, part in self._named.items()
        ]
        return band_panels(
            ax,
            panels,
            list(self._named),
            "share of the class"
            if len({one.subject.output for one in self.parts}) > 1
            else self.parts[0].measured,
            self.subject,
        )


class ActualVsPredicted(Result[BandsPart]):
    """What `actual_vs_predicted` returns."""

    title = "Actual against predicted"

    def _describe(self, part: BandsPart) -> str:
        return part.about_columns()

    def _contrast(self, part: BandsPart, other: BandsPart) -> str:
        return ""  # the figure has only the first model's intervals

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw a panel for each column: actual values with their intervals, and each model's predictions.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.validation import Panel, band_panels

        subjects = {part.subject.model: replace(part.subject, output=None) for part in self.parts}
        models = dict(zip(subjects, series_names(list(subjects), list(subjects.values())), strict=True))
        several = len({part.subject.output for part in self.parts}) > 1
        panels: dict[str, Panel] = {}
        for part in self.parts:
            for name, table in part.table.groupby("feature", sort=False):
                title = part.subject.labels.name(str(name)) + (
                    f": {part.subject.class_name}" if several else ""
                )
                panels.setdefault(title, Panel(title, "", "value", {})).tables[models[part.subject.model]] = (
                    table
                )
        return band_panels(
            ax,
            list(panels.values()),
            list(models.values()),
            "share of the class" if several else self.parts[0].measured,
            self.subject,
        )


class DoubleLift(Result[BandsPart]):
    """What `double_lift` returns."""

    title = "Double lift"

    def _describe(self, part: BandsPart) -> str:
        return (
            f"Over these bands, the predictions miss the actual {part.measured} by {part.mean_miss()} on "
            "average."
        )

    def _contrast(self, part: BandsPart, other: BandsPart) -> str:
        return f"Those of {other.subject.model} miss by {other.mean_miss()}."

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the actual values with their intervals, and both models' predictions.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.validation import Panel, band_panels

        label = "Band, by the ratio of {} to {}".format(*self.part_names)
        panel = Panel("", label, "band", {name: part.table for name, part in self._named.items()})
        return band_panels(ax, [panel], list(self._named), self.parts[0].measured, self.subject)


@dataclass(frozen=True, kw_only=True)
class PeriodsPart(BandsPart):
    main: Metric
    actual: Metric
    left_out: int  # rows without a time, or in a period too short to be shown

    def of(self, metric: str) -> pd.DataFrame:
        return self.table[self.table["metric"] == metric].set_index("period")

    @property
    def means(self) -> pd.DataFrame:
        actual = self.of(self.actual.name).rename(columns={"value": "actual"})
        return actual.assign(predicted=self.of(MEAN_PREDICTION.name)["value"]).reset_index()


class PerformanceOverTime(Result[PeriodsPart]):
    """What `performance_over_time` returns."""

    title = "Performance over time"

    def _describe(self, part: PeriodsPart) -> str:
        scores, index = part.of(part.main.name), part.of(STABILITY)["value"]
        told = [f"The {rows_of(part)} fall into {counted(len(index), 'period')}, each named by its start."]
        if len(scores) > 1:
            low, high = (
                f"{score(part.subject, part.main, scores['value'][at])} in {at}"
                for at in (scores["value"].idxmin(), scores["value"].idxmax())
            )
            apart = (
                ", and differs between periods beyond chance"
                if scores["high"].min() < scores["low"].max()
                else ""
            )
            told.append(f"The {in_a_sentence(part.main)} runs from {low} to {high}{apart}.")
        told.append(part.about_misses(lambda line: f"in {line['period']}", "period"))
        if part.left_out:
            told.append(
                f"Left out, for want of a time or of rows in their period: {counted(part.left_out, 'row')}."
            )
        return " ".join(told)

    def _contrast(self, part: PeriodsPart, other: PeriodsPart) -> str:
        return ""  # the figure has only the first model's intervals

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the main score, actual against predicted, and the stability index, period by period.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.validation import period_panels

        first, parts = self.parts[0], self._named
        metrics = first.main.name, MEAN_PREDICTION.name, STABILITY
        scores, predicted, stability = (
            {name: part.of(one) for name, part in parts.items()} for one in metrics
        )
        titles = first.main.name, first.measured, STABILITY
        return period_panels(
            ax, scores, predicted, first.of(first.actual.name), stability, titles, self.subject
        )
