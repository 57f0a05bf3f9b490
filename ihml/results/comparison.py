"""Whether one model predicts better than another."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import pandas as pd

from ihml.core.binning import segment_name
from ihml.core.intervals import Estimate
from ihml.core.metrics import COST, LOG_LOSS, ROC_AUC, Metric
from ihml.core.wording import counted, listed
from ihml.results.base import Part, Result
from ihml.results.phrases import rows_of
from ihml.results.scores import in_a_sentence, unit_of, with_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Verdict = Literal["better", "worse", "unclear"]
ASPECTS = {ROC_AUC: "ranking", LOG_LOSS: "probabilities", COST: "cost"}


@dataclass(frozen=True, kw_only=True)
class ComparisonPart(Part):
    other: str  # the second model's name
    gaps: Mapping[Metric, Estimate]  # this model's scores less the other's on all rows, the main score first
    by: str | None  # the column whose groups the table lists
    left_out: int = 0  # groups with too few rows or events

    @property
    def metric(self) -> Metric:
        return next(iter(self.gaps))


def verdict_of(metric: Metric, gap: Estimate) -> Verdict:
    if not gap.sign:
        return "unclear"
    return "better" if (gap.sign > 0) == metric.higher_is_better else "worse"


class ScoreComparison(Result[ComparisonPart]):
    """What `compare_scores` returns."""

    title = "Difference in score"

    @property
    def verdict(self) -> Verdict:
        """How the first model's main score compares over all rows: "unclear" if the interval holds zero."""
        part = self.parts[0]
        return verdict_of(part.metric, part.gaps[part.metric])

    @property
    def loss_verdict(self) -> Verdict:
        """The same by a classifier's log loss, which also sees probabilities that are too high or too low."""
        gaps = self.parts[0].gaps
        return verdict_of(LOG_LOSS, gaps[LOG_LOSS]) if LOG_LOSS in gaps else self.verdict

    @property
    def overall(self) -> pd.DataFrame:
        """By ``aspect`` (errors; or ranking, probabilities and cost), the difference and its ``verdict``."""
        columns = ["other", "aspect", "metric", "value", "low", "high", "verdict"]
        lines = [
            [
                (part.other, ASPECTS.get(metric, "errors"), metric.name, *gap, verdict_of(metric, gap))
                for metric, gap in part.gaps.items()
            ]
            for part in self.parts
        ]
        return self._stacked([pd.DataFrame(own, columns=columns) for own in lines])

    def _describe(self, part: ComparisonPart) -> str:
        if part.by:
            return about_groups(part)
        told = [lead(part, metric) for metric, gap in part.gaps.items() if gap.value]
        if ties := [in_a_sentence(metric) for metric, gap in part.gaps.items() if not gap.value]:
            told.append(f"the two models have the same {listed(ties)}")
        return f"On the same {rows_of(part)}, {'; '.join(told)}."

    @property
    def headline(self) -> str:
        """Whether the second model would do as well as the first, in one sentence."""
        part, aspects = self.parts[0], self.overall.groupby("verdict")["aspect"].agg(listed)
        model, other = part.subject.model, part.other
        if "better" in aspects and "worse" in aspects:
            return (
                f"{other} is clearly better than {model} in its {aspects['worse']}, and clearly worse in its "
                f"{aspects['better']}."
            )
        if "worse" in aspects:
            return f"{other} does clearly better than {model}, in its {aspects['worse']}."
        if "better" in aspects:
            return f"{other} does clearly worse than {model}, in its {aspects['better']}."
        return f"{other} may do as well as {model}: the differences between them could be chance."

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw a bar for each difference, with its interval.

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
            if len(bars) == 1:  # a difference is neither model's
                bars = {"": next(iter(bars.values()))}
        else:
            bars = {"": table.assign(name=names)}
        label = f"Difference in {first.metric.name}" + (f": {names.iloc[0]}" if first.by else "")
        unit = unit_of(first.subject, first.metric)
        return ranked_bars(ax, bars, label, unit=unit, top=len(table), ranked=False)


def lead(part: ComparisonPart, metric: Metric) -> str:
    """Which model is ahead in a score, by how much, and whether beyond chance."""
    gap, name = part.gaps[metric], in_a_sentence(metric)
    better, worse = part.subject.model, part.other
    if (gap.value > 0) != metric.higher_is_better:
        better, worse = worse, better
    size = with_interval(part.subject, metric, gap.size, len(part.gaps))
    if gap.sign:
        return f"the {name} of {better} is clearly better than that of {worse}, by {size}"
    return f"{better} leads in {name} by {size}, which could be chance"


def about_groups(part: ComparisonPart) -> str:
    table, column = part.table, part.subject.labels.name(str(part.by))
    verdicts = pd.Series(
        [verdict_of(part.metric, Estimate(*line)) for line in table[["value", "low", "high"]].to_numpy()]
    )

    def where(group: str) -> str:
        return segment_name(part.subject.labels, str(part.by), group)

    told = [
        f"clearly {word} where {listed(map(where, table['group'][verdicts == word]), 4)}"
        for word in ("worse", "better")
        if (verdicts == word).any()
    ]
    name = in_a_sentence(part.metric)
    if told:
        text = f"The {name} of {part.subject.model} is {', and '.join(told)}."
    else:
        text = (
            f"By {column}, no difference in the {name} is beyond chance, in {counted(len(table), 'group')}."
        )
    if part.left_out:
        text += f" There are too few rows or events to tell in {counted(part.left_out, 'more group')}."
    return text
