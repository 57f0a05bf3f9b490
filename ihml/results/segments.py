"""The parts of a table in which a model errs most."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from ihml.core.intervals import Answer, Estimate, answer
from ihml.core.thresholds import WEAK_RATIO
from ihml.core.wording import counted, listed
from ihml.results.base import Part, Result
from ihml.results.scores import ratio_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True)
class SegmentsPart(Part):
    tried: int
    measure: str  # what a sentence calls the error

    def judged(self, limit: float = WEAK_RATIO) -> pd.Series:
        """The answer for each line of the table."""
        ratios = self.table[["ratio", "low", "high"]].to_numpy()
        return pd.Series([judged(Estimate(*ratio), limit, self.tried) for ratio in ratios], dtype=object)

    def about(self, limit: float = WEAK_RATIO) -> str:
        answers = self.judged(limit)
        found = Answer.gravest(answers.tolist())
        lines = self.table[answers == found].sort_values("ratio", ascending=False, kind="stable")
        worst = lines.iloc[0]
        ratio = ratio_interval(Estimate(*worst[["ratio", "low", "high"]]), self.tried, "times")
        text = (
            f"{worst['segment']} ({self.subject.labels.counted(worst['rows'])}), the {self.measure} is "
            f"{ratio} that of other rows with similar predictions"
        )
        tried = counted(self.tried, "segment")
        if found is Answer.YES:
            others = f" Also weak, of {tried}: {listed(lines['segment'][1:], 3)}." if len(lines) > 1 else ""
            return f"Where {text}.{others}"
        verdict = f"Of {tried} that could be tested, none is weak on these rows."
        if found is Answer.TOO_FEW:
            verdict = (
                f"Of {tried} that could be tested, none is shown to be weak, but there are too few rows "
                "to tell."
            )
        is_telling = worst["ratio"] > 1 and math.isfinite(worst["high"])
        return f"{verdict} At the worst, where {text}." if is_telling else verdict


def judged(ratio: Estimate, limit: float, tests: int) -> Answer:
    return answer(ratio.log(), Estimate(limit).log().value, tests)


class WeakSegments(Result[SegmentsPart]):
    """What `weak_segments` returns."""

    title = "Weak segments"

    def _describe(self, part: SegmentsPart) -> str:
        return part.about()

    def _contrast(self, part: SegmentsPart, other: SegmentsPart) -> str:
        weak, model = other.table["segment"][other.table["weak"]], other.subject.model
        return (
            f"{model} is weak where {listed(weak, 3)}."
            if len(weak)
            else f"No segment of {model} is shown to be weak."
        )

    def plot(self, ax: Axes | None = None, top: int = 10) -> Axes:
        """Draw each segment's error ratio as a bar.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        top : int
            How many to show, largest first.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.bars import ranked_bars

        series = {
            name: part.table.assign(name=part.table["segment"], value=part.table["ratio"])
            for name, part in self._named.items()
        }
        label = "Error, as a multiple of that of other rows with similar predictions"
        return ranked_bars(ax, series, label, top=top, origin=1.0)
