"""The features that a Pipeline makes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ihml.core.errors import require_choice
from ihml.core.wording import counted, listed
from ihml.results.base import Part, Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True)
class MadePart(Part):
    withheld: int  # words that too few rows have to be shown


class EngineeredFeatures(Result[MadePart]):
    """What `engineered_features` returns."""

    title = "Engineered features"

    def _describe(self, part: MadePart) -> str:
        subject, table, told = part.subject, part.table[part.table["importance"] > 0], []
        words, columns = (table[table["kind"] == kind] for kind in ("word", "column"))
        if len(columns):
            first = columns.iloc[0]
            told.append(
                f"Of the columns that the model’s own steps make, {first['term']} matters most: it moves the "
                f"{subject.quantity} by {subject.distance(first['importance'])} on average."
            )
        for way, verb in (("rises", "raise"), ("falls", "lower")):
            if len(own := words[words["direction"] == way][:3]):
                told.append(
                    f"The words that do most to {verb} the {subject.quantity} are {listed(own['term'])}."
                )
        if part.withheld:
            told.append(f"Not shown, so that no row can be singled out: {counted(part.withheld, 'word')}.")
        return " ".join(told) or f"Nothing that the model’s own steps make moves the {subject.quantity}."

    def plot(self, ax: Axes | None = None, *, kind: str | None = None, top: int = 15) -> Axes:
        """Draw the most important as bars, to the right where more of one raises the prediction.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        kind : {"word", "column"}, optional
            Draw only the words, or only the other columns.
        top : int
            How many to show.

        Returns
        -------
        matplotlib.axes.Axes
            The axes.
        """
        from ihml.plots.bars import ranked_bars

        require_choice("kind", kind, (None, "word", "column"))
        series = {}
        for name, part in self._named.items():
            table = part.table[(part.table["kind"] == kind) | (kind is None)]
            signed = table["importance"].where(table["direction"] == "rises", -table["importance"])
            series[name] = table.assign(name=table["term"], value=signed)
        quantity, unit = self._quantity
        label = f"mean size of the effect on the {quantity}; to the left where more lowers it"
        return ranked_bars(ax, series, label, unit=unit, top=top, signed=True)
