"""One row: where it stands, and what would happen if its values changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from ihml.core.wording import rounded
from ihml.results.base import Part, Result
from ihml.results.effects import CurvesPart
from ihml.text.cases import contrast_cases, describe_case, describe_what_if, how_unusual, place_among

if TYPE_CHECKING:
    from matplotlib.axes import Axes

REMOTE = 0.99  # a row is unusual if this share of the rows have nearer neighbours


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
            A sentence or two.
        """
        return how_unusual(self.parts[0])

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
        return pd.DataFrame(lines, part.table["feature"].tolist(), ["Feature", "Value", "Among the rows"])

    def _describe(self, part: CasePart) -> str:
        return describe_case(part)

    def _contrast(self, part: CasePart, other: CasePart) -> str:
        return contrast_cases(part, other)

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
        return ranked_bars(ax, bars, "percentile among the rows", top=top, origin=50, signed=True)


@dataclass(frozen=True, kw_only=True)
class WhatIfPart(CurvesPart):
    row: int
    own: Sequence[int]  # for each curve, the position of the row's own value
    threshold: float | None


class WhatIf(Result[WhatIfPart]):
    """What `what_if` returns."""

    title = "What-if curves"

    def _describe(self, part: WhatIfPart) -> str:
        return describe_what_if(part)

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
