"""How a new model's predictions differ from an old one's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from ihml.core.errors import require_choice
from ihml.core.intervals import mean
from ihml.core.quantiles import quantiles
from ihml.core.rows import Floats
from ihml.core.subject import Subject
from ihml.core.wording import listed, percent
from ihml.results.base import Part, Result
from ihml.results.phrases import rows_of
from ihml.results.reading import heights_in_words

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Topic = Literal["decisions", "flips", "scores", "segments", "reasons"]
BINS = 30
MOST = 0.8  # of the change, which the features that a sentence names make up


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
    flips: pd.DataFrame
    added: Sequence[str]
    dropped: Sequence[str]

    @property
    def flipped(self) -> pd.DataFrame:
        return self.decisions[self.decisions["old"] != self.decisions["new"]]

    @property
    def unchanged(self) -> bool:
        return not self.moved.any() and self.flipped.empty

    def move(self, old: Any, new: Any, labels: Sequence[str] | None) -> str:
        subject = self.response
        was, now = (
            f"“{labels[bool(one == subject.output)]}”" if labels else subject.decision(one)
            for one in (old, new)
        )
        return f"from {was} to {now}"

    def about_flips(self, labels: Sequence[str] | None = None) -> str:
        return " ".join(
            f"The {self.response.labels.plural} where {line.segment} are {percent(line.share_of_all)} of "
            "all, "
            f"but {line.rows:,} of the {line.flipped:,} that go {self.move(line.old, line.new, labels)}."
            for line in self.flips.drop_duplicates(["old", "new"])[:2].itertuples()
        )

    def about_decisions(self, labels: Sequence[str] | None = None) -> str:
        subject, flipped, total = self.response, self.flipped, len(self.moved)
        if self.decisions.empty:
            return ""
        if flipped.empty:
            return f"No decision changes among the {rows_of(self, total)}."

        count, moves = int(flipped["rows"].sum()), []
        for line in flipped.sort_values("rows", ascending=False, kind="stable")[:3].itertuples():
            outcome = (
                ""
                if np.isnan(line.actual)
                else f", of which {percent(line.actual)} turned out as {subject.class_name}"
            )
            moves.append(f"{line.rows:,} {self.move(line.old, line.new, labels)}{outcome}")
        return (
            f"The decision changes for {count:,} of the {rows_of(self, total)} ({percent(count / total)})"
            f"{': ' if len(flipped) <= 3 else ', most often '}{'; and '.join(moves)}."
        )

    def about_scores(self) -> str:
        subject, table = self.response, self.predictions
        if not self.moved.any():
            return f"Every {subject.labels.noun} keeps its {subject.quantity}."
        was, now = (subject.about(mean(table[side].to_numpy(), self.weights)) for side in ("old", "new"))
        level = f"stays near {now}" if was == now else f"goes from {was} to {now}"
        half, most = quantiles(np.abs(self.moved), self.weights, [0.5, 0.95])
        if not half:
            return (
                f"The mean {subject.quantity} {level}; only "
                f"{percent(mean(1.0 * (self.moved != 0), self.weights))} of the {subject.labels.plural} move."
            )
        return (
            f"The mean {subject.quantity} {level}. Half of the {subject.labels.plural} move by "
            f"{subject.distance(half)} or more, and one in twenty by {subject.distance(most)} or more."
        )

    def about_segments(self) -> str:
        if self.segments.empty or not self.moved.any():
            return ""
        first, subject = self.segments.iloc[0], self.response
        was, now = heights_in_words(subject, [first["old"], first["new"]])
        return (
            f"The {subject.labels.plural} where {first['segment']} stand out most: their mean "
            f"{subject.quantity} goes from {was} to {now}."
        )

    def about_reasons(self) -> str:
        subject, sizes, told = self.subject, self.table.set_index("feature")["importance"], []
        name = subject.labels.name
        if sizes.sum():
            shares = sizes.cumsum() / sizes.sum()
            count = min(3, int(np.searchsorted(shares, MOST)) + 1)
            told.append(
                f"Apart from the shift in the average {subject.quantity}, "
                f"{percent(round(shares.iloc[count - 1], 9))} of the change comes from "
                f"{listed(map(name, sizes.index[:count]))}."
            )
        elif self.baseline:
            told.append(
                f"No feature acts differently: every {subject.quantity} moves by "
                f"{subject.amount(self.baseline, signed=True)}."
            )
        edits = [
            f"{verb} {listed(map(name, own))}"
            for verb, own in (("adds", self.added), ("drops", self.dropped))
            if own
        ]
        if edits:
            told.append(f"The new model {', and '.join(edits)}.")
        return " ".join(told)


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
    def flips(self) -> pd.DataFrame:
        """Whose decision changes: for each ``old`` and ``new`` one and each feature, a ``segment``.

        It is the most over-represented: it holds so many ``rows`` of the ``flipped``, which is their
        ``share``, against its ``share_of_all`` rows. Rows are counted without weights.
        """
        return self.parts[0].flips.copy()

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
        topic : {"decisions", "flips", "scores", "segments", "reasons"}
            Which part.
        labels : list of str, optional
            For two classes, what to call the decision for a row that is not selected, and for one that is.

        Returns
        -------
        str
            Its sentences; empty if there is nothing to say.
        """
        part = self.parts[0]
        topics = {"scores": part.about_scores, "segments": part.about_segments, "reasons": part.about_reasons}
        of_decisions = {"decisions": part.about_decisions, "flips": part.about_flips}
        require_choice("topic", topic, [*of_decisions, *topics])
        return of_decisions[topic](labels) if topic in of_decisions else topics[topic]()

    def _describe(self, part: ChangesPart) -> str:
        if part.unchanged:
            return (
                f"Nothing changed: each of the {part.subject.labels.counted(len(part.moved))} gets the same "
                f"{part.response.quantity}."
            )
        return " ".join(filter(None, [part.about_decisions(), part.about_scores(), part.about_reasons()]))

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
            key = name if len(self.parts) > 1 else ""  # a difference is neither model's
            series[key] = part.table.assign(name=names, value=part.table["importance"])
        quantity, unit = self._quantity
        return ranked_bars(
            ax, series, f"mean absolute change in contribution to the {quantity}", unit=unit, top=top
        )
