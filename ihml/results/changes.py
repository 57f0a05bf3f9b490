"""How a new model's predictions differ from an old one's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from ihml.core.errors import require_choice
from ihml.core.rows import Floats
from ihml.core.subject import Subject
from ihml.results.base import Part, Result
from ihml.text.changes import about_decisions, about_reasons, about_scores, about_segments

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Topic = Literal["decisions", "scores", "segments", "reasons"]
BINS = 30


@dataclass(frozen=True, kw_only=True)
class ChangesPart(Part):
    changes: pd.DataFrame  # rows by features: the new contribution less the old
    baseline: float
    response: Subject  # of the predictions
    predictions: pd.DataFrame
    moved: Floats  # each row's change in prediction, without rounding
    weights: Floats
    decisions: pd.DataFrame
    segments: pd.DataFrame
    added: Sequence[str]
    dropped: Sequence[str]

    @property
    def flipped(self) -> pd.DataFrame:
        return self.decisions[self.decisions["old"] != self.decisions["new"]]

    @property
    def unchanged(self) -> bool:
        return not self.moved.any() and self.flipped.empty


class Changes(Result[ChangesPart]):
    """What `compare` returns."""

    title = "Changes"

    @property
    def rows(self) -> pd.DataFrame:
        """Each row's ``old`` and ``new`` prediction or probability."""
        return self._stacked([part.predictions for part in self.parts])

    @property
    def decisions(self) -> pd.DataFrame:
        """For each ``old`` and ``new`` decision, its ``rows`` and their ``actual`` share of the class."""
        return self._stacked([part.decisions for part in self.parts])

    @property
    def segments(self) -> pd.DataFrame:
        """For each feature, the ``segment`` that moved most, with its ``old`` and ``new`` mean prediction."""
        return self._stacked([part.segments for part in self.parts])

    @property
    def contributions(self) -> pd.DataFrame:
        """For each explained ``row`` and ``feature``, the change in its ``contribution``."""
        tables = [part.changes.rename_axis(index="row", columns="feature").stack() for part in self.parts]
        return self._stacked([table.rename("contribution").reset_index() for table in tables])

    @property
    def baseline(self) -> float | dict[str, float]:
        """The change in the mean prediction over the background; with several classes, a dict of it."""
        return self._each(lambda part: part.baseline)

    @property
    def unchanged(self) -> bool:
        """Whether every row keeps its prediction and its decision."""
        return all(part.unchanged for part in self.parts)

    @property
    def distribution(self) -> pd.DataFrame:
        """The ``share`` of the first class's rows in bins of their change, from ``low`` to ``high``."""
        part = self.parts[0]
        # The ends take in the outermost rows, whose changes would single them out.
        reach = float(np.quantile(np.abs(part.moved), 0.99)) or float(np.abs(part.moved).max()) or 1.0
        edges = np.linspace(-1, 1, BINS + 2) * float(f"{reach:.1g}")
        shares = np.histogram(part.moved.clip(edges[0], edges[-1]), edges, weights=part.weights)[0]
        return pd.DataFrame({"low": edges[:-1], "high": edges[1:], "share": shares / shares.sum()})

    def note(self, topic: Topic, labels: Sequence[str] | None = None) -> str:
        """Give one part of the summary, for the first class.

        Parameters
        ----------
        topic : {"decisions", "scores", "segments", "reasons"}
            Which part.
        labels : list of str, optional
            For two classes, what to call the decision for a row that is not selected, and for one that is.

        Returns
        -------
        str
            Its sentences; empty if there is nothing to say.
        """
        topics = {"scores": about_scores, "segments": about_segments, "reasons": about_reasons}
        require_choice("topic", topic, ["decisions", *topics])
        return (
            about_decisions(self.parts[0], labels) if topic == "decisions" else topics[topic](self.parts[0])
        )

    def _describe(self, part: ChangesPart) -> str:
        if part.unchanged:
            return (
                f"Nothing changed: each of the {len(part.moved):,} rows gets the same "
                f"{part.response.quantity}."
            )
        return " ".join(filter(None, [about_decisions(part), about_scores(part), about_reasons(part)]))

    def plot(
        self, ax: Axes | None = None, *, kind: Literal["reasons", "scores"] = "reasons", top: int = 10
    ) -> Axes:
        """Draw the features' shares in the change, or the distribution of the change.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        kind : {"reasons", "scores"}, default "reasons"
            Which of the two.
        top : int
            How many features to show.

        Returns
        -------
        matplotlib.axes.Axes
            The axes.
        """
        from ihml.plots.bars import ranked_bars
        from ihml.plots.data import change_histogram

        require_choice("kind of plot", kind, ("reasons", "scores"))
        if kind == "scores":
            return change_histogram(ax, self.distribution, self.parts[0].response)
        series = {}
        for name, part in self._named.items():
            marks = dict.fromkeys(part.added, " (added)") | dict.fromkeys(part.dropped, " (dropped)")
            names = [part.subject.labels.name(one) + marks.get(one, "") for one in part.table["feature"]]
            series[name] = part.table.assign(name=names, value=part.table["importance"])
        quantity, unit = self._quantity
        return ranked_bars(
            ax, series, f"mean absolute change in contribution to the {quantity}", unit=unit, top=top
        )
