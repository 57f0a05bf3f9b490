"""The changes that would bring single rows to a goal."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ihml.core.labels import Labels
from ihml.core.printed import in_full
from ihml.core.rows import Bools, Floats
from ihml.core.wording import counted, listed, sentence_case
from ihml.results.attributions import MOST_ROWS_TOLD, RowResult, SelectionPart, row_by_row
from ihml.results.cases import amounts_apart, beside_cut_off

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def change(labels: Labels, line: Any) -> str:
    old, _ = labels.ends(line.feature, line.value, line.new_value)
    return f"{labels.name(line.feature)} from {old} to {in_full(labels, line.feature, line.new_value)}"


@dataclass(frozen=True, kw_only=True)
class CounterfactualsPart(SelectionPart):
    predictions: Floats  # of the rows as they are
    met: Bools  # whether each row meets the goal already
    goal: tuple[float, float] | None  # None for the other decision
    threshold: float | None
    varied: Mapping[str, str]  # each feature that may change, with any limit in words
    held: Sequence[str]  # features that may change, but are tied to one that may not
    max_changes: int

    def options(self, place: int) -> list[pd.DataFrame]:
        return [lines for _, lines in self.lines(place).groupby("option")]

    def beside_goal(self, prediction: float) -> tuple[str, str]:
        """A prediction and the goal, with the digits that show on which side it lies."""
        if self.goal is None:
            return beside_cut_off(self.subject, prediction, self.threshold), ""
        amount, low, high = amounts_apart(self.subject, prediction, self.goal)
        if all(map(math.isfinite, self.goal)):
            return amount, f"the goal of {low} to {high}"
        end = f"{low} or more" if math.isfinite(self.goal[0]) else f"{high} or less"
        return amount, f"the goal of {end}"

    def reading(self, place: int) -> str:
        subject, labels, options = self.subject, self.subject.labels, self.options(place)
        start = f"For {labels.row(self.rows[place])}"
        now, goal = self.beside_goal(self.predictions[place])
        if self.met[place]:
            return f"{start}, the {subject.quantity} is {now}, which meets the goal already."
        if not self.varied:
            return f"{start}, no feature may change."
        if not options:
            aim = f"bring the {subject.quantity} to {goal}" if goal else "alter the decision"
            return f"{start}, no change was found that would {aim}."
        first = options[0].iloc[0]
        steps = listed((change(labels, line) for line in options[0].itertuples()), len(options[0]))
        new, goal = self.beside_goal(first["prediction"])
        if goal:
            effect = f"bring the {subject.quantity} to {new}, which meets {goal}"
        else:
            decision = subject.decision(first["decision"])
            effect = f"alter the decision to {decision}, with the {subject.quantity} at {new}"
        doubt = "" if first["plausible"] else f"; but that is far from any {labels.noun} in the data"
        return f"{start}, changing {steps} would {effect}{doubt}."

    def scope(self) -> list[str]:
        """What the search was free to do."""
        labels, told = self.subject.labels, []
        if self.varied and not self.met.all():
            names = [
                f"{labels.name(name)} ({limit})" if limit else labels.name(name)
                for name, limit in self.varied.items()
            ]
            among = listed(names) if len(names) <= 6 else counted(len(names), "feature")
            if len(names) > self.max_changes:
                among += f", at most {self.max_changes} at once"
            doubt = "" if self.exact else ", and may have missed a smaller change"
            if not self.exact and self.table.empty:
                doubt = ", and did not try every combination"
            told.append(f"The search could change {among}{doubt}.")
        if self.held:
            told.append(f"Tied to a fixed feature, and so left alone: {listed(map(labels.name, self.held))}.")
        return told

    @property
    def importance(self) -> pd.DataFrame:
        """The share of the rows for which some option changes each feature."""
        rows = pd.Series(self.places).groupby(self.table["feature"], sort=False).nunique()
        return (rows / len(self.rows)).rename("importance").reset_index()


class Counterfactuals(RowResult[CounterfactualsPart]):
    """What `counterfactuals` returns."""

    title = "Counterfactuals"

    def _describe(self, part: CounterfactualsPart) -> str:
        return " ".join(row_by_row(part, CounterfactualsPart.reading) + part.scope())

    def _contrast(self, part: CounterfactualsPart, other: CounterfactualsPart) -> str:
        told = [other.reading(place) for place in range(min(len(other.rows), MOST_ROWS_TOLD))]
        return " ".join(f"In {other.subject.model}, f{text[1:]}" for text in told)

    def sampling_note(self) -> str:
        """Say whether the search was exhaustive.

        Returns
        -------
        str
            One sentence.
        """
        return f"The search was {'exhaustive' if self.exact else 'not exhaustive'}."

    def worded(self) -> pd.DataFrame:
        """Word the options, for a table.

        Returns
        -------
        pandas.DataFrame
            A line for each option of the first model and class, with its changes and its prediction.
        """
        part = self.parts[0]
        subject, lines = part.subject, []
        for place, row in enumerate(part.rows):
            for option in part.options(place):
                changes = "; ".join(change(subject.labels, line) for line in option.itertuples())
                number, prediction = option["option"].iat[0], option["prediction"].iat[0]
                if not option["plausible"].iat[0]:
                    changes += " (far from any row in the data)"
                amount, _ = part.beside_goal(prediction)
                if subject.link == "softmax" and part.goal is None:
                    amount += f", deciding {subject.decision(option['decision'].iat[0])}"
                lines.append([subject.labels.row(row), str(number), changes, amount])
        table = pd.DataFrame(lines, columns=["Row", "Option", "Changes", sentence_case(subject.quantity)])
        return table if len(part.rows) > 1 else table.drop(columns="Row")

    def plot(self, ax: Axes | None = None, *, row: int | Sequence[int] | None = None) -> Axes:
        """Draw how far each option moves the prediction, with a panel for each row.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        row : int or list of int, optional
            The explained rows to draw. By default, the first eight.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.waterfalls import Bars, weight_bars

        drawn = []
        for part, place, title in self._panels(row):
            labels, moves = part.subject.labels, {}
            for option in part.options(place):
                name = ", ".join(map(labels.equation, option["feature"], option["new_value"], strict=True))
                moves[name] = option["prediction"].iat[0] - part.predictions[place]
            note = f"now {part.subject.amount(part.predictions[place])}"
            drawn.append(Bars(title, note, part.subject, pd.Series(moves, dtype=np.float64)))
        return weight_bars(ax, drawn, "change in the")
