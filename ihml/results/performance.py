"""How well a model predicts, beside a constant."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import pandas as pd

from ihml.core.errors import IhmlError, require_choice
from ihml.core.intervals import Estimate
from ihml.core.metrics import (
    ACCURACY,
    LOG_LOSS,
    MAE,
    MEAN_ERROR,
    PRECISION,
    R2,
    RECALL,
    RMSE,
    ROC_AUC,
    Metric,
)
from ihml.core.wording import counted, number, percent, rounded
from ihml.results.base import Part, Result
from ihml.text.phrases import rows_of
from ihml.text.scores import cut_off, in_a_sentence, score, with_interval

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
            tables = zip(self.part_names, self.parts, self._details(one), strict=True)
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
                f"{counted(left_out, 'row')} without a target {'is' if left_out == 1 else 'are'} left out."
            )
        return f"On {rows_of(part)}, {' '.join(told)}"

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


def about_amounts(part: PerformancePart) -> list[str]:
    found, amount = part.estimates, part.subject.about
    main, name = part.main, in_a_sentence(part.main)
    sentences = [
        f"the {name} is {with_interval(part.subject, main, found[main])}, against "
        f"{score(part.subject, main, rounded(part.baseline[main], 3))} for "
        "a constant prediction."
    ]
    if main.family:  # errors of single rows say little of counts, skewed amounts or a quantile
        return [*sentences, f"The model removes {percent(part.skill.value)} of the constant’s loss."]
    sentences.append(
        f"A prediction is off by {amount(found[MAE].value)} on average"
        + (f", and R² is {number(found[R2].value)}." if R2 in found else ".")
    )
    bias, low, high = found[MEAN_ERROR]
    if low * high > 0 and abs(bias) > 0.1 * found[RMSE].value:
        sentences.append(
            f"Predictions run too {'high' if bias > 0 else 'low'}, by {amount(abs(bias))} on average."
        )
    return sentences


def about_classes(part: PerformancePart) -> list[str]:
    assert part.decision is not None
    found, constant, decision = part.estimates, part.baseline, part.decision
    rule = "By its own vote" if decision.by_vote else "Choosing the likeliest class"
    if decision.threshold is not None:
        rule = f"With a cut-off of {cut_off(decision.threshold)} for “{decision.covered}”"
    accuracy = (
        f"{rule}, the model is right for {percent(found[ACCURACY].value)} of rows, against "
        f"{percent(constant[ACCURACY])} for always choosing “{decision.commonest}”"
    )
    if RECALL in found and PRECISION in found:
        accuracy += (
            f"; it finds {percent(found[RECALL].value)} of the “{decision.covered}” rows, and is right "
            f"{percent(found[PRECISION].value)} of the time when it says so"
        )
    elif RECALL in found:
        accuracy += f"; it selects no row as “{decision.covered}”"
    return [
        f"the ROC AUC is {with_interval(part.subject, ROC_AUC, found[ROC_AUC])}, where guessing scores 0.5."
        if ROC_AUC in found
        else "only one class occurs, so the ranking cannot be judged.",
        f"The log loss is {number(found[LOG_LOSS].value)}, against {number(constant[LOG_LOSS])} for a "
        "constant prediction.",
        f"{accuracy}.",
    ]
