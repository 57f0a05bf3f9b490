"""Whether predictions go the way that is expected of each feature."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ihml.core.curves import Grid
from ihml.core.wording import listed
from ihml.results.base import Part, Result
from ihml.results.reading import (
    points_in_words,
)
from ihml.text.phrases import row_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True)
class DirectionsPart(Part):
    steps: Mapping[str, tuple[Grid, int]]  # by feature: its grid, and where the worst step starts
    spread: float  # the standard deviation of the predictions, against which a reversal is large or small

    def worst_step(self, feature: str) -> str:
        """Its size and its place, in words."""
        grid, step = self.steps[feature]
        start, end = points_in_words(self.subject, grid, [step, step + 1])
        size = self.table.set_index("feature")["worst_step"][feature]
        return f"{self.subject.distance(size)}, where {self.subject.labels.name(feature)} goes from {start} to {end}"

    def describe(self) -> str:
        subject, table = self.subject, self.table.assign(name=row_names(self.subject, self.table))
        kept, broken = table[table["share"] == 0], table[table["share"] > 0]
        noun, told = subject.labels.noun, []
        if len(broken):
            first = broken.sort_values(["reversal", "worst_step"], ascending=False, kind="stable").iloc[0]
            way = "falls" if first["direction"] == "increasing" else "rises"
            told = [
                f"The {subject.quantity} goes against the expected direction of {listed(broken['name'])}.",
                f"For one {noun} in twenty, it {way} with {first['name']} by "
                f"{subject.distance(first['reversal'])} or more."
                if first["reversal"]
                else f"Fewer than one {noun} in twenty does so for {first['name']}.",
                f"The largest wrong step of that feature is {self.worst_step(first['feature'])}.",
            ]
        if len(kept):
            told.append(
                f"At every step of every {noun} tried, the {subject.quantity} keeps to the expected direction "
                f"of {listed(kept['name'])}."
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

    def plot(self, ax: Axes | None = None, *, top: int = 15) -> Axes:
        """Draw a bar for each feature: the share of rows whose curve goes the wrong way somewhere.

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
        from ihml.plots.curves import as_shares

        parts = []
        for part in self.parts:
            names = zip(row_names(part.subject, part.table), part.table["direction"], strict=True)
            table = part.table.assign(feature=[f"{name} ({direction})" for name, direction in names])
            parts.append(replace(part, table=table))
        label = f"{self.subject.labels.plural} that go against the expected direction"
        return as_shares(self._with(parts)._bars(ax, "share", label, top))
