"""One row: where it stands, and what would happen if its values changed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ihml.core.labels import Labels
from ihml.core.rounding import rounding_error
from ihml.core.subject import Subject
from ihml.core.wording import PROBABILITY, listed, number, percent, rounded, sentence_case
from ihml.results.base import Part, Result
from ihml.results.effects import CurvesPart
from ihml.results.lookup import look_up_table
from ihml.results.scores import cut_off

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NUMBER = re.compile(r"\d+\.?\d*")
REMOTE = 0.99  # a row is unusual if this share of the rows have nearer neighbours


def amounts_apart(subject: Subject, value: float, edges: Sequence[float]) -> list[str]:
    """A value and then the cut-offs or goals beside it, with as many digits as tell it from them."""
    amounts = [value, *edges]
    factor, unit = (100, "%") if subject.unit == PROBABILITY else (1, subject.unit)
    texts = [subject.amount(one) for one in amounts]
    for digits in range(3, 13):
        read = [[float(part) for part in NUMBER.findall(text.replace(",", ""))] for text in texts]
        if all(one == value or shown != read[0] for one, shown in zip(amounts, read, strict=True)):
            break
        texts = [number(factor * one, unit, digits=digits) for one in amounts]
    return texts


def beside_cut_off(subject: Subject, prediction: float, threshold: float | None) -> str:
    """A prediction, with the digits that show on which side of the cut-off it lies."""
    return amounts_apart(subject, prediction, [threshold] if threshold else [])[0]


def place_among(labels: Labels, line: Any) -> str:
    """Where one of a row's values stands among the other rows' values."""
    if line.feature in labels.privacy.private:
        return ""
    if line.outside:
        return "never seen" if np.isnan(line.percentile) else f"{'above' if line.percentile else 'below'} all"
    lower, higher = line.percentile - line.share / 2, 1 - line.percentile - line.share / 2
    if np.isnan(line.percentile) or line.share > 0.1:
        return f"as in {percent(line.share)}"
    if max(lower, higher) > 0.999:
        return f"among the {'highest' if lower > higher else 'lowest'}"
    return f"above {percent(lower)}" if lower >= higher else f"below {percent(higher)}"


@dataclass(frozen=True, kw_only=True)
class CasePart(Part):
    row: int
    prediction: float
    lower: float  # the share of the rows with a lower prediction
    higher: float
    median: float  # of the rows' predictions
    spread: float  # their standard deviation
    decision: Any
    threshold: float | None
    actual: Any
    remoteness: float
    among: str  # what a sentence calls the rows that it is compared with

    @property
    def is_remote(self) -> bool:
        return self.remoteness >= REMOTE

    @property
    def amount(self) -> str:
        return beside_cut_off(self.subject, self.prediction, self.threshold)


class CaseDescription(Result[CasePart]):
    """What `describe_case` returns. Its members are those of the first model and class."""

    title = "The case"

    @property
    def prediction(self) -> float:
        """The model's own prediction or probability."""
        return self.parts[0].prediction

    @property
    def lower(self) -> float:
        """The share of the rows with a lower prediction."""
        return self.parts[0].lower

    @property
    def percentile(self) -> float:
        """The same, with ties counted half."""
        return (self.parts[0].lower + 1 - self.parts[0].higher) / 2

    @property
    def decision(self) -> Any:
        """The class that the model chooses; None for a regressor."""
        return self.parts[0].decision

    @property
    def actual(self) -> Any:
        """The row's target; None if it has none."""
        return self.parts[0].actual

    @property
    def unusual(self) -> bool:
        """Whether the model has seen too little like this row for an explanation to be trusted."""
        return self.parts[0].is_remote or bool(self.parts[0].table["outside"].any())

    @property
    def goal(self) -> tuple[float | None, float | None] | None:
        """For `counterfactuals` of a number: half a standard deviation towards the median prediction."""
        part = self.parts[0]
        if part.decision is not None:
            return None
        way, step = -1 if part.prediction > part.median else 1, part.spread / 2
        exact = part.prediction + way * step
        rough = (rounded(exact, digits) for digits in range(2, 18))
        end = next(one for one in rough if abs(one - exact) <= step / 4)
        return (None, end) if way < 0 else (end, None)

    def trust_note(self) -> str:
        """Say whether the row is like those that the model knows.

        Returns
        -------
        str
            One sentence.
        """
        part, labels = self.parts[0], self.subject.labels
        row, outside = labels.row(part.row), part.table[part.table["outside"]]
        if len(outside):
            values = listed(map(labels.equation, outside["feature"], outside["value"], strict=True), 4)
            return f"{sentence_case(row)} has {values}, beyond anything in {part.among}."
        if part.is_remote:
            return f"Few {labels.plural} in {part.among} are like {row}."
        return f"In these features, {row} is not unusual for {part.among}."

    def tiles(self) -> list[tuple[str, str]]:
        """Word the prediction, its rank, any decision and outcome, and what other models predict.

        Returns
        -------
        list of tuple
            Each as a short value, and what that is.
        """
        part, subject, labels = self.parts[0], self.subject, self.subject.labels
        share, side = max((part.lower, "lower"), (part.higher, "higher"))
        others = [one for one in self.parts[1:] if one.subject.output == subject.output]
        of_class = f" for {subject.class_name}" if subject.link == "softmax" else ""
        tiles = [
            (part.amount, f"{subject.quantity}, from {subject.model}" if others else subject.quantity),
            (percent(share), f"of {labels.plural} score {side}{of_class}"),
        ]
        if part.decision is not None:
            rule = "" if part.threshold is None else f", at a cut-off of {cut_off(part.threshold)}"
            tiles.append((subject.decision(part.decision), f"the decision{rule}"))
        if part.actual is not None and part.decision is not None:
            outcome = labels.level(subject.target or "class", part.actual)
            tiles.append((outcome, "the actual outcome"))
        elif part.actual is not None:
            tiles.append((labels.value(subject.target or "", part.actual), f"actual {subject.target_name}"))
        for other in others:
            verdict = (
                "" if other.decision is None else f", whose decision is {subject.decision(other.decision)}"
            )
            tiles.append((other.amount, f"from {other.subject.model}{verdict}"))
        return tiles

    def worded(self) -> pd.DataFrame:
        """Word the row's values, for a table.

        Returns
        -------
        pandas.DataFrame
            A line for each feature, with its value and how that compares with other rows.
        """
        part, labels = self.parts[0], self.subject.labels
        lines = [
            [labels.name(line.feature), labels.value(line.feature, line.value), place_among(labels, line)]
            for line in part.table.itertuples()
        ]
        columns = ["Feature", "Value", f"Among the {labels.plural}"]
        return pd.DataFrame(lines, part.table["feature"].tolist(), columns)

    def _describe(self, part: CasePart) -> str:
        subject, labels = part.subject, part.subject.labels
        share, side = max((part.lower, "higher"), (part.higher, "lower"))
        rank = f"{side} than for {percent(share)} of" if share else "as for all"
        text = (
            f"For {labels.row(part.row)}, the {subject.quantity} is {part.amount}, "
            f"{rank} the {labels.plural} of {part.among}."
        )
        if part.threshold is None:
            return text
        decision = subject.decision(part.decision)
        return f"{text} At the cut-off of {cut_off(part.threshold)}, the decision is {decision}."

    def _contrast(self, part: CasePart, other: CasePart) -> str:
        text = f"{other.subject.model} gives {other.amount}"
        if other.decision is None:
            return f"{text}."
        return f"{text}, and decides {other.subject.decision(other.decision)}."

    def plot(self, ax: Axes | None = None, *, top: int = 15) -> Axes:
        """Draw how far the row's numbers lie from the median, in percentile.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        top : int
            How many to show, the most extreme first.

        Returns
        -------
        matplotlib.axes.Axes
            The axes.
        """
        from ihml.plots.bars import ranked_bars

        table = self.parts[0].table.fillna({"percentile": 0.5})
        names = list(map(self.subject.labels.equation, table["feature"], table["value"], strict=True))
        bars = {"": table.assign(name=names, value=100 * table["percentile"])}
        return ranked_bars(
            ax, bars, f"percentile among the {self.subject.labels.plural}", top=top, origin=50, signed=True
        )


@dataclass(frozen=True, kw_only=True)
class WhatIfPart(CurvesPart):
    row: int
    own: Sequence[int]  # for each curve, the position of the row's own value
    threshold: float | None


class WhatIf(Result[WhatIfPart]):
    """What `what_if` returns."""

    title = "What-if curves"

    def worded_values(
        self, features: int | None = None, levels: int | None = None
    ) -> dict[str, pd.DataFrame]:
        """Word the curves of the first model and class, for `Book.look_up`.

        Parameters
        ----------
        features : int, optional
            How many features to word. By default, all.
        levels : int, optional
            How many levels of each: the commonest, with the row's own, the highest and the lowest. By
            default, all.

        Returns
        -------
        dict
            A table for each feature, in which the row's own value is marked.
        """
        part, tables = self.parts[0], {}
        subject = part.subject
        for curve, own in list(zip(part.curves, part.own, strict=True))[:features]:
            heights = [beside_cut_off(subject, height, part.threshold) for height in curve.mean]
            table = look_up_table(subject, curve, sentence_case(subject.quantity), levels, {}, heights)
            table.iloc[table.index == own, 0] += " (its own)"
            tables[curve.grid.feature] = table
        return tables

    def _describe(self, part: WhatIfPart) -> str:
        subject, table = part.subject, part.table.reset_index(drop=True)
        start, heights = f"For {subject.labels.row(part.row)}", table["prediction"]
        if np.ptp(heights) <= rounding_error(heights.to_numpy()):
            return f"{start}, none of these features moves the {subject.quantity} on its own."
        ends = [heights.idxmin(), heights.idxmax()]
        low, high = (
            f"{subject.amount(height)} at {subject.labels.equation(name, value)}"
            for name, value, height in table.loc[ends, ["feature", "value", "prediction"]].to_numpy()
        )
        return (
            f"{start}, with one feature changed at a time, the {subject.quantity} runs from {low} to {high}."
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw a panel for each feature, with a ring at the row's own value and a line at any cut-off.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.features import small_curves

        first = self.parts[0]
        series = {name: part.by_feature for name, part in self._named.items()}
        own = dict(zip(first.by_feature, first.own, strict=True))
        return small_curves(ax, series, dict.fromkeys(own, first.subject), own, first.threshold)
