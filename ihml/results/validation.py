"""What a validator asks for: cut-offs, actual against predicted, and scores over time."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from ihml.core.metrics import MEAN_PREDICTION, Metric
from ihml.core.thresholds import STABILITY
from ihml.core.wording import number
from ihml.results.base import Part, Result
from ihml.text.performance import cut_off
from ihml.text.validation import (
    contrast_cutoffs,
    contrast_misses,
    describe_along,
    describe_bands,
    describe_cutoffs,
    describe_double_lift,
    describe_periods,
    level,
    mean_miss,
    measured,
    period_means,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHARES_SELECTED = 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7


@dataclass(frozen=True, kw_only=True)
class CutoffsPart(Part):
    threshold: float  # the explainer's own
    costs: tuple[float, float] | None  # of a false positive, and of a false negative
    prevalence: float


class Cutoffs(Result[CutoffsPart]):
    """What `cutoffs` returns."""

    title = "Cut-offs"

    def worded(self) -> pd.DataFrame:
        """Word some of the cut-offs, for a table.

        Returns
        -------
        pandas.DataFrame
            For the first model: its own cut-off, and those that select 1%, 2%, 5%, 10% and so on.
        """
        part = self.parts[0]
        near = [(part.table["selected"] - share).abs().idxmin() for share in SHARES_SELECTED]
        table = part.table[part.table.index.isin(near) | (part.table["threshold"] == part.threshold)]
        cells = {
            "Cut-off": [cut_off(one) + " (in use)" * (one == part.threshold) for one in table["threshold"]]
        }
        for name in ("selected", "precision", "recall", "false_positive_rate"):
            shares = table[name].map("{:.1%}".format, na_action="ignore").fillna("–")
            cells[name.capitalize().replace("_", " ")] = shares.tolist()
        return pd.DataFrame(
            cells | ({"Cost per row": list(map(number, table["cost"]))} if part.costs else {})
        )

    def _describe(self, part: CutoffsPart) -> str:
        return describe_cutoffs(part)

    def _contrast(self, part: CutoffsPart, other: CutoffsPart) -> str:
        return contrast_cutoffs(other)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the shares selected, caught and rightly selected, and any cost, against the cut-off.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.validation import cut_off_panels

        drawn = {name: (part.table, part.threshold) for name, part in self._named.items()}
        return cut_off_panels(ax, drawn, self.subject)


@dataclass(frozen=True, kw_only=True)
class BandsPart(Part):
    exposure: str | None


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
        return describe_bands(part)

    def _contrast(self, part: BandsPart, other: BandsPart) -> str:
        return contrast_misses(other.table, other.subject.model, "band")

    def plot(self, ax: "Axes | None" = None) -> "Axes":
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
                name * (len(self.parts) > 1),
                "Band, from the lowest prediction up",
                "band",
                {index: part.table},
            )
            for index, (name, part) in enumerate(self._named.items())
        ]
        return band_panels(
            ax,
            panels,
            ["Predicted"] if len(panels) == 1 else list(self._named),
            measured(self.parts[0]),
            self.subject,
        )


class ActualVsPredicted(Result[BandsPart]):
    """What `actual_vs_predicted` returns."""

    title = "Actual against predicted"

    def _describe(self, part: BandsPart) -> str:
        return describe_along(part)

    def _contrast(self, part: BandsPart, other: BandsPart) -> str:
        return contrast_misses(other.table, other.subject.model, "bin")

    def plot(self, ax: "Axes | None" = None) -> "Axes":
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

        models = list(dict.fromkeys(part.subject.model for part in self.parts))
        several = len({part.subject.output for part in self.parts}) > 1
        panels: dict[str, Panel] = {}
        for part in self.parts:
            for name, table in part.table.groupby("feature", sort=False):
                title = part.subject.labels.name(str(name)) + f": “{part.subject.output}”" * several
                panels.setdefault(title, Panel(title, "", "value", {})).tables[
                    models.index(part.subject.model)
                ] = table
        names = models if len(models) > 1 else ["Predicted"]
        return band_panels(
            ax,
            list(panels.values()),
            names,
            "share of the class" if several else measured(self.parts[0]),
            self.subject,
        )


class DoubleLift(Result[BandsPart]):
    """What `double_lift` returns."""

    title = "Double lift"

    def _describe(self, part: BandsPart) -> str:
        return describe_double_lift(part)

    def _contrast(self, part: BandsPart, other: BandsPart) -> str:
        return f"Those of {other.subject.model} miss by {mean_miss(other)}."

    def plot(self, ax: "Axes | None" = None) -> "Axes":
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
        panel = Panel("", label, "band", dict(enumerate(part.table for part in self.parts)))
        return band_panels(ax, [panel], self.part_names, measured(self.parts[0]), self.subject)


@dataclass(frozen=True, kw_only=True)
class PeriodsPart(BandsPart):
    main: Metric
    actual: Metric
    left_out: int  # rows without a time, or in a period too short to be shown

    def of(self, metric: str) -> pd.DataFrame:
        return self.table[self.table["metric"] == metric].set_index("period")


class PerformanceOverTime(Result[PeriodsPart]):
    """What `performance_over_time` returns."""

    title = "Performance over time"

    def _describe(self, part: PeriodsPart) -> str:
        return describe_periods(part)

    def _contrast(self, part: PeriodsPart, other: PeriodsPart) -> str:
        return contrast_misses(period_means(other), other.subject.model, "period")

    def plot(self, ax: "Axes | None" = None) -> "Axes":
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
        titles = first.main.name, measured(first), STABILITY
        return period_panels(
            ax, scores, predicted, first.of(first.actual.name), stability, titles, self.subject
        )
