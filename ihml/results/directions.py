"""Whether predictions go the way that is expected of each feature."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ihml.core.curves import Grid
from ihml.core.wording import PROBABILITY, listed
from ihml.results.base import Part, Result
from ihml.results.phrases import row_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOLD = 2  # features that go the wrong way and get a sentence each


@dataclass(frozen=True, kw_only=True)
class DirectionsPart(Part):
    steps: Mapping[str, tuple[Grid, int]]  # by feature: its grid, and where the worst step starts
    spread: float  # the standard deviation of the predictions, against which a reversal is large or small

    def about(self, feature: str) -> str:
        """What is expected of one feature, and whether the rows keep to it."""
        subject, line = self.subject, self.table.set_index("feature").loc[feature]
        name, labels = subject.labels.name(feature), subject.labels
        right, wrong = ("rise", "falls") if line["direction"] == "increasing" else ("fall", "rises")
        expected = f"As {name} goes up, the {subject.quantity} should {right}"
        if not line["share"]:
            return f"{expected}, and it never {wrong} for any {labels.noun} tried."
        if line["reversal"]:
            return (
                f"{expected}, but for one {labels.noun} in twenty it {wrong} along the way by "
                f"{subject.distance(line['reversal'])} or more."
            )
        return (
            f"{expected}, but for a few {labels.plural}, at most one in twenty, it {wrong} along the way, by "
            f"up to {subject.distance(line['worst_step'])} in one step."
        )

    def describe(self) -> str:
        subject, table = self.subject, self.table.assign(name=row_names(self.subject, self.table))
        kept, broken = table[table["share"] == 0], table[table["share"] > 0]
        broken = broken.sort_values(["reversal", "worst_step"], ascending=False, kind="stable")
        told = [self.about(feature) for feature in broken["feature"][:TOLD]]
        if len(broken) > TOLD:
            told.append(f"The model also goes the wrong way at times for {listed(broken['name'][TOLD:])}.")
        if len(kept):
            told.append(
                f"For {listed(kept['name'])}, the {subject.quantity} never goes the wrong way in any "
                f"{subject.labels.noun} tried."
            )
        return " ".join(told)


class ExpectedDirections(Result[DirectionsPart]):
    """What `expected_directions` returns."""

    title = "Expected directions"

    def _describe(self, part: DirectionsPart) -> str:
        return part.describe()

    def _contrast(self, part: DirectionsPart, other: DirectionsPart) -> str:
        subject = other.subject
        if broken := row_names(subject, other.table[other.table["share"] > 0]):
            return f"{subject.model} goes against the expected direction of {listed(broken)}."
        return f"{subject.model} keeps to every expected direction."

    def plot(self, ax: Axes | None = None, *, top: int = 15, limit: float | None = None) -> Axes:
        """Draw a bar for each feature: its reversal, as a share of the predictions' standard deviation.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        top : int
            How many to show, largest first.
        limit : float, optional
            Where to draw a dashed line.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        parts = []
        for part in self.parts:
            names = zip(row_names(part.subject, part.table), part.table["direction"], strict=True)
            table = part.table.assign(feature=[f"{name} ({direction})" for name, direction in names])
            parts.append(replace(part, table=table))
        label = (
            f"reversal for one {self.subject.labels.noun} in twenty, as a share of the predictions’ standard "
            "deviation"
        )
        axes = self._with(parts)._bars(ax, "relative_reversal", label, top, unit=PROBABILITY, limit=limit)
        axes.set_xlim(0, max(axes.get_xlim()[1], 1.05 * (limit or 0.1)))
        return axes
