"""The changes that would bring single rows to a goal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ihml.core.rows import Bools, Floats
from ihml.core.wording import sentence_case
from ihml.results.attributions import RowResult, SelectionPart
from ihml.text.counterfactuals import change, contrast_options, describe_counterfactuals

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True)
class CounterfactualsPart(SelectionPart):
    predictions: Floats  # of the rows as they are
    met: Bools  # whether each row meets the goal already
    goal: tuple[float, float] | None  # None for the other decision
    threshold: float | None
    chosen: Bools  # whether the decision for each row is the explained class
    varied: Mapping[str, str]  # each feature that may change, with any limit in words
    paired: int  # among how many of those the search went past one change
    max_changes: int

    def options(self, place: int) -> list[pd.DataFrame]:
        return [lines for _, lines in self.lines(place).groupby("option")]

    @property
    def importance(self) -> pd.DataFrame:
        """The share of the rows for which some option changes each feature."""
        rows = pd.Series(self.places).groupby(self.table["feature"], sort=False).nunique()
        return (rows / len(self.rows)).rename("importance").reset_index()


class Counterfactuals(RowResult[CounterfactualsPart]):
    """What `counterfactuals` returns."""

    title = "Counterfactuals"

    def _describe(self, part: CounterfactualsPart) -> str:
        return describe_counterfactuals(part)

    def _contrast(self, part: CounterfactualsPart, other: CounterfactualsPart) -> str:
        return contrast_options(part, other)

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
                lines.append([subject.labels.row(row), str(number), changes, subject.amount(prediction)])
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
