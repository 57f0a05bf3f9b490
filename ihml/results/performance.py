"""How well a model predicts, beside a constant."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import pandas as pd

from ihml.core.errors import IhmlError, require_choice
from ihml.core.intervals import Estimate
from ihml.core.metrics import (
    ACCURACY,
    LOG_LOSS,
    MAE,
    MEAN_ERROR,
    RMSE,
    ROC_AUC,
    Metric,
)
from ihml.core.wording import percent, rounded
from ihml.results.base import Part, Result
from ihml.results.phrases import rows_of
from ihml.results.scores import in_a_sentence, score, with_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes


FigureKind = Literal["fit", "errors", "time", "roc", "precision_recall", "calibration", "confusion", "lorenz"]
CONCENTRATED = (
    1 / 3
)  # if a hundredth of the rows carry this much of a loss, its interval is not to be trusted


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
    largest_errors: tuple[int, float]  # a hundredth of the rows, and the share of the loss that they carry
    resampled: str  # what the intervals take to be independent, as a sentence calls it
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

    def points(self, kind: FigureKind) -> pd.DataFrame:
        """Give the very points that a figure draws, which for "fit" and "time" are finer than ``details``.

        Parameters
        ----------
        kind : str
            One of ``kinds``.

        Returns
        -------
        pandas.DataFrame
            In a book, each point is a mean of at least ``privacy.smallest_group`` rows.
        """
        tables = zip(self.parts, self._details(kind), strict=True)
        return self._stacked([part.drawn.get(kind, table) for part, table in tables])

    def _details(self, kind: str) -> list[pd.DataFrame]:
        if kind == "time" and "fit" in self.kinds and kind not in self.kinds:
            raise IhmlError("A figure over time needs the time column: call performance(ex, time=COLUMN).")
        for part in self.parts:
            require_choice("figure", kind, part.details)
        return [part.details[kind] for part in self.parts]

    def plot(self, ax: Axes | None = None, kind: FigureKind | Sequence[FigureKind] | None = None) -> Axes:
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
            tables = zip(self._named, self.parts, self._details(one), strict=True)
            figures[one] = {name: part.drawn.get(one, table) for name, part, table in tables}
        return performance_panels(ax, figures, self.subject, self.parts[0].time)

    def _describe(self, part: PerformancePart) -> str:
        told = about_classes(part) if part.decision else about_amounts(part)
        count, share = part.largest_errors
        if share >= CONCENTRATED and not part.decision:
            loss = "squared error" if part.main is RMSE else in_a_sentence(part.main)
            carry = "largest error makes" if count == 1 else f"{count:,} largest errors make"
            told.append(
                f"The {carry} up {percent(share)} of the {loss}. Where so few rows decide a score, any "
                "interval of it, or of a difference in it, may be too narrow."
            )
        if left_out := part.unlabelled:
            told.append(
                f"{part.subject.labels.counted(left_out)} without a target "
                f"{'is' if left_out == 1 else 'are'} left out."
            )
        return f"On {rows_of(part)}, {headline(part)}. {' '.join(told)}"

    @property
    def headline(self) -> str:
        """How well the first model predicts, in one sentence for a reader who is no statistician."""
        return f"On {rows_of(self.parts[0])}, {headline(self.parts[0])}."

    def _contrast(self, part: PerformancePart, other: PerformancePart) -> str:
        name, subject = other.subject.model, other.subject
        main = other.main if other.main in other.estimates else LOG_LOSS
        text = f"The {in_a_sentence(main)} of {name} is {with_interval(subject, main, other.estimates[main])}"
        return f"{text}." if subject.target == part.subject.target else f"{text}, for {subject.target_name}."

    def interval_note(self) -> str:
        """Say what the intervals take to be independent.

        Returns
        -------
        str
            One sentence.
        """
        return f"The intervals come from resampling {self.parts[0].resampled}."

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
        targets = {part.subject.target: part for part in self.parts}

        def cell(part: PerformancePart, metric: Metric, found: Estimate) -> str:
            if math.isnan(found.value):
                return "–"
            value, low, high = (
                f"{one:.1%}" if metric.is_share else score(part.subject, metric, one) for one in found
            )
            return f"{value} ({low} to {high})" if intervals and found.low < found.high else value

        def baseline(metric: Metric, target: str | None) -> str:
            own = (part for part in self.parts if part.subject.target == target and metric in part.baseline)
            return next((cell(part, metric, Estimate(part.baseline[metric])) for part in own), "–")

        lines = [
            [
                metric.name,
                *(cell(part, metric, part.estimates.get(metric, Estimate(math.nan))) for part in self.parts),
                *(baseline(metric, target) for target in targets),
            ]
            for metric in dict.fromkeys(metric for part in self.parts for metric in part.estimates)
        ]
        baselines = [f"Baseline of {one.subject.target_name}" for one in targets.values()]
        header = ["Measure", *self.part_names, *(baselines if baselines[1:] else ["Baseline"])]
        return pd.DataFrame(lines, columns=header)


def headline(part: PerformancePart) -> str:
    """The score that needs no statistics, in a clause."""
    found, subject = part.estimates, part.subject
    if part.decision is None:
        if MAE not in found:
            return f"the model removes {percent(part.skill.value)} of the loss of a constant prediction"
        usual = "quantile" if part.main.family and part.main.family.quantile is not None else "average"
        return (
            f"a prediction is off by {subject.about(found[MAE].value)} on average, against "
            f"{subject.about(part.baseline[MAE])} for always predicting the training {usual}"
        )
    if len(part.decision.classes) > 2 or ROC_AUC not in found:
        return (
            f"the model chooses the right class for {percent(found[ACCURACY].value)}, against "
            f"{percent(part.baseline[ACCURACY])} for always choosing "
            f"{subject.name_of(part.decision.commonest)}"
        )
    members = replace(subject, output=part.decision.covered).members
    return (
        f"the model scores one of the {members} higher than one of the others "
        f"{percent(found[ROC_AUC].value)} of the time, where guessing gets 50%"
    )


def about_amounts(part: PerformancePart) -> list[str]:
    found, main, subject = part.estimates, part.main, part.subject
    name = "RMSE, in which large errors weigh more," if main is RMSE else in_a_sentence(main)
    told = [
        f"The {name} is {with_interval(subject, main, found[main])}, against "
        f"{score(subject, main, rounded(part.baseline[main], 3))} for a constant."
    ]
    if not main.family and (bias := found[MEAN_ERROR]).sign and abs(bias.value) > 0.1 * found[RMSE].value:
        way = "high" if bias.value > 0 else "low"
        told.append(f"Predictions run too {way}, by {subject.about(abs(bias.value))} on average.")
    return told


def about_classes(part: PerformancePart) -> list[str]:
    assert part.decision is not None
    if ROC_AUC not in part.estimates:
        return ["Only one class occurs, so the ranking cannot be judged."]
    auc = with_interval(part.subject, ROC_AUC, part.estimates[ROC_AUC])
    if len(part.decision.classes) > 2:
        return [f"Averaged over the classes, the ROC AUC is {auc}; guessing scores 0.5."]
    return [f"That share is the ROC AUC: {auc}."]
