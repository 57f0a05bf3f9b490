"""How a model does in each group, and whether the groups differ."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from ihml.core.binning import segment_name
from ihml.core.errors import require_choice
from ihml.core.intervals import Answer, Estimate, answer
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
from ihml.core.thresholds import FOUR_FIFTHS, SMALL
from ihml.core.wording import counted, listed, number, percent, sentence_case
from ihml.results.base import Part, Result
from ihml.results.phrases import rows_of
from ihml.results.scores import cut_off, ratio_interval, score, with_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHOWN_FOR_CLASSES = (
    MEAN_PREDICTION,
    ACTUAL_RATE,
    ACTUAL_TO_PREDICTED,
    SELECTION_RATE,
    TRUE_POSITIVE_RATE,
    FALSE_POSITIVE_RATE,
)
SHOWN_FOR_AMOUNTS = MEAN_PREDICTION, MEAN_ACTUAL, ACTUAL_TO_PREDICTED, MEAN_ERROR, MAE
# What a sentence calls each measure that is tested; for a share, also its complement.
MEASURES = {
    SELECTION_RATE: (
        "the share for which the model {selects}",
        "the share for which the model does not {select}",
    ),
    FALSE_POSITIVE_RATE: (
        "the false positive rate (the share wrongly selected, of {others})",
        "the true negative rate (the share rightly not selected, of {others})",
    ),
    TRUE_POSITIVE_RATE: (
        "the true positive rate (the share selected, of {members})",
        "the false negative rate (the share missed, of {members})",
    ),
    ACTUAL_TO_PREDICTED: ("the ratio of actual to predicted",),
    MEAN_ERROR: ("the mean error (predicted less actual)",),
}


class Gap(NamedTuple):
    """One measure in two groups, the higher first."""

    metric: Metric
    groups: tuple[str, str]
    values: tuple[float, float]
    size: Estimate  # their ratio; for the mean error, their difference
    is_complement: bool = False  # the values are 1 less the metric, which makes the larger ratio


@dataclass(frozen=True, kw_only=True)
class GroupsPart(Part):
    column: str
    gaps: Sequence[Gap]
    tests: int  # how many gaps were tested together
    error_scale: float  # what a difference in mean error is measured against
    threshold: float | None
    is_feature: bool
    withheld: int  # rows in groups too small to be shown

    def of(self, metric: Metric) -> pd.DataFrame:
        return self.table[self.table["metric"] == metric.name].set_index("group")

    @property
    def selects_nobody(self) -> bool:
        rates = self.of(SELECTION_RATE)["value"]
        return len(rates) > 0 and not rates.any()

    def judged(self, gap: Gap, limit: float) -> Answer:
        """``limit`` is the ratio under which a gap is large. Error rates are held to its square."""
        if gap.metric is MEAN_ERROR:
            return answer(gap.size, self.error_scale * (1 / limit - 1) if limit else math.inf, self.tests)
        power = 2 if gap.metric in (FALSE_POSITIVE_RATE, TRUE_POSITIVE_RATE) else 1
        return answer(gap.size.log(), -power * math.log(limit) if limit else math.inf, self.tests)

    def widest(self, limit: float = FOUR_FIFTHS) -> Mapping[Metric, tuple[Answer, Gap]]:
        """For each measure, the gravest answer over all pairs of groups, and the widest gap that has it."""
        found: dict[Metric, list[tuple[Answer, Gap]]] = {}
        for gap in self.gaps:
            found.setdefault(gap.metric, []).append((self.judged(gap, limit), gap))
        return {
            metric: min(own, key=lambda pair: (list(Answer).index(pair[0]), -pair[1].size.value))
            for metric, own in found.items()
        }

    def where(self, group: str) -> str:
        return f"where {segment_name(self.subject.labels, self.column, group)}"

    def measure(self, gap: Gap) -> str:
        subject, words = self.subject, MEASURES[gap.metric][gap.is_complement]
        if not subject.classifier:
            return words
        others = re.sub("^are ", "are not ", re.sub("^have ", "do not have ", subject.is_in_class))
        return words.format(
            selects=subject.selects,
            select=subject.selects.replace("s ", " ", 1),
            members=subject.members,
            others=f"those that {others}",
        )

    def about_gap(self, gap: Gap) -> str:
        high, low = (
            f"{score(self.subject, gap.metric, value)} {self.where(group)}"
            for group, value in zip(gap.groups, gap.values, strict=True)
        )
        text = f"{self.measure(gap)} is {high} and {low}"
        if gap.metric is MEAN_ERROR:
            return f"{text}, a gap of {with_interval(self.subject, MEAN_ERROR, gap.size, self.tests)}"
        if not math.isfinite(gap.size.value):
            return text
        return f"{text}, a ratio of {ratio_interval(gap.size, self.tests)}"

    def about_large_gaps(self, limit: float = FOUR_FIFTHS) -> list[str]:
        """The gaps that are large and beyond chance, and where one in decisions comes from."""
        told = []
        for found, gap in self.widest(limit).values():
            if found is Answer.YES:
                told.append(sentence_case(f"{self.about_gap(gap)}."))
                if gap.metric is SELECTION_RATE:
                    told += self.about_outcomes(gap)
        name = self.subject.labels.name(self.column)
        if told and self.is_feature:
            told.append(f"The model uses {name} as a feature.")
        elif told:
            told.append(f"The model does not see {name}, but other features can stand in for it.")
        return told

    def about_outcomes(self, gap: Gap) -> list[str]:
        """Kitagawa's split of a gap in decisions: by outcomes, and among rows with the same outcome."""
        metrics = ACTUAL_RATE, TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE
        actual, caught, alarms = (self.of(one)["value"].reindex(gap.groups).to_numpy() for one in metrics)
        whole = (gap.values[0] - gap.values[1]) * (-1 if gap.is_complement else 1)
        # With either group's error rates for both.
        least, most = np.sort((actual[0] - actual[1]) * (caught - alarms) / whole).clip(0, 1)
        if math.isnan(most):
            return []
        share = (
            "all" if least == 1 else f"at least {percent(least)}" if most == 1 else f"at most {percent(most)}"
        )
        return [
            f"In fact, {percent(actual[0])} and {percent(actual[1])} of those groups "
            f"{self.subject.is_in_class}, and at equal error rates that would cause "
            f"{share if most else 'none'} of the gap in decisions."
        ]

    def about_other_gaps(self, limit: float = FOUR_FIFTHS) -> list[str]:
        """The measures on which the rows cannot tell, and those that have no large gap."""
        widest = self.widest(limit).values()
        told = []
        name = self.subject.labels.name(self.column)
        if open_ := [self.measure(gap).split(" (")[0] for found, gap in widest if found is Answer.TOO_FEW]:
            told.append(f"By {name}, there are too few rows to compare {listed(open_)}.")
        small = []
        for gap in (gap for found, gap in widest if found is Answer.NO):
            most = max(one.size.high for one in self.gaps if one.metric is gap.metric)
            amount = (
                self.subject.about(most)
                if gap.metric is MEAN_ERROR
                else f"a ratio of {number(most, digits=2)}"
            )
            small.append(f"{self.measure(gap).split(' (')[0]} (though {amount} cannot be ruled out)")
        if small:
            told.append(f"By {name}, the gap is within the limit for {listed(small)}.")
        return told

    def about_levels(self) -> list[str]:
        """The groups whose own interval, as the figure draws it, shows predictions too high or too low."""
        by_ratio = not self.of(ACTUAL_TO_PREDICTED).empty
        lines = self.of(ACTUAL_TO_PREDICTED if by_ratio else MEAN_ERROR)
        lines = lines[~lines["small"].astype(bool)]
        above, below = lines["low"] > int(by_ratio), lines["high"] < int(by_ratio)
        told = []
        for word, off in (("low", above if by_ratio else below), ("high", below if by_ratio else above)):
            if off.any():
                everywhere = off.sum() == self.table["group"].nunique()
                groups = "in every group" if everywhere else listed(map(self.where, lines.index[off]), 4)
                told.append(f"On average, predictions are clearly too {word} {groups}.")
        return told


class GroupPerformance(Result[GroupsPart]):
    """What `group_performance` returns."""

    title = "Performance by group"

    @property
    def tested(self) -> list[str]:
        """The metrics on which the summary's verdicts rest, for ``plot``."""
        wanted = (
            SHOWN_FOR_CLASSES
            if self.subject.classifier
            else (MEAN_PREDICTION, MEAN_ERROR, ACTUAL_TO_PREDICTED)
        )
        return [metric.name for metric in wanted if not self.parts[0].of(metric).empty]

    def _describe(self, part: GroupsPart) -> str:
        groups, labels = part.table.drop_duplicates("group"), part.subject.labels
        start = f"The {rows_of(part)} fall into {counted(len(groups), 'group')} by {labels.name(part.column)}"
        told = [f"{start}; the cut-off is {cut_off(part.threshold)}." if part.threshold else f"{start}."]
        if part.selects_nobody:
            told.append(f"The model never {part.subject.selects}, so decisions cannot be compared.")
        told += part.about_large_gaps() + part.about_levels() + part.about_other_gaps()
        if small := list(map(part.where, groups.loc[groups["small"], "group"])):
            told.append(f"There are under {labels.counted(SMALL)}, too few to compare, {listed(small, 4)}.")
        if part.withheld:
            told.append(
                f"Groups of under {labels.privacy.smallest_group} rows are not shown: "
                f"{counted(part.withheld, 'row')} in all, by {labels.name(part.column)}."
            )
        return " ".join(told)

    def _contrast(self, part: GroupsPart, other: GroupsPart) -> str:
        large = [
            other.measure(gap).split(" (")[0] for found, gap in other.widest().values() if found is Answer.YES
        ]
        name = other.subject.labels.name(other.column)
        if not large:
            return f"For {other.subject.model}, no gap by {name} is shown to be large."
        return f"By {name}, {other.subject.model} has a large gap in {listed(large)}."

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
        cells["group"] = [segment_name(subject.labels, self.parts[0].column, one) for one in cells["group"]]
        for metric in metrics:
            cells[metric.name] = [
                "–" if math.isnan(one) else score(subject, metric, one) for one in wide[metric.name]
            ]
        return cells.rename(columns={"model": "Model", "output": "Class", "group": "Group", "rows": "Rows"})

    def plot(self, ax: Axes | None = None, metrics: Sequence[str] | None = None) -> Axes:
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
