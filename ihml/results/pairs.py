"""What pairs of features add to single predictions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ihml.core.errors import require_count
from ihml.core.rounding import snap_to_zero
from ihml.core.rows import Floats, Ints
from ihml.results.attributions import MOST_ROWS_TOLD, RowResult, RowsPart, row_by_row
from ihml.results.phrases import row_names, rows_of
from ihml.results.tables import ranked

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def pairs_table(
    rows: Ints, names: Sequence[str], halves: Floats, errors: Floats, totals: Floats, total_errors: Floats
) -> pd.DataFrame:
    """``halves`` is (rows, pairs). What they leave of the features' ``totals`` goes on the diagonal."""
    p, held = len(names), np.flatnonzero(halves.any(axis=0))
    first, second = (side[held] for side in np.tril_indices(p, -1))
    feature, partner = np.r_[first, second, :p], np.r_[second, first, :p]
    source = np.r_[held, held, halves.shape[1] + np.arange(p)]
    order = np.lexsort([partner, feature])
    rest, variances = totals.copy(), total_errors**2
    for j in range(p):
        own = source[:-p][feature[:-p] == j]
        rest[:, j] -= halves[:, own].sum(axis=1)
        variances[:, j] += (errors[:, own] ** 2).sum(axis=1)
    rest = snap_to_zero(rest, abs(totals).sum(axis=1, keepdims=True))
    columns = {
        "row": rows.repeat(len(order)),
        "feature": pd.Categorical(names, names).take(np.tile(feature[order], len(rows))),
        "feature_2": pd.Categorical(names, names).take(np.tile(partner[order], len(rows))),
        "contribution": np.hstack([halves, rest]).take(source[order], axis=1).ravel(),
        "std_error": np.hstack([errors, np.sqrt(variances)]).take(source[order], axis=1).ravel(),
    }
    return pd.DataFrame(columns, copy=False)


@dataclass(frozen=True, kw_only=True)
class PairsPart(RowsPart):
    names: Sequence[str]
    halves: Floats  # (rows, pairs)

    @property
    def importance(self) -> pd.DataFrame:
        second, first = (
            np.array(self.names, dtype=object)[side] for side in np.tril_indices(len(self.names), -1)
        )
        table = pd.DataFrame(
            {"feature": first, "feature_2": second, "importance": 2 * abs(self.halves).mean(axis=0)}
        )
        return ranked(table, "importance")

    def reading(self, place: int) -> str:
        subject, lines = self.subject, self.lines(place)
        start, sizes = f"For {subject.labels.row(self.rows[place])}", lines["contribution"].abs()
        clear = sizes[(lines["feature"] != lines["feature_2"]) & (sizes > 3 * lines["std_error"].fillna(0))]
        if clear.empty:
            return f"{start}, no two features clearly act together."
        line = lines.loc[[clear.idxmax()]]
        return (
            f"{start}, the strongest pair is {row_names(subject, line)[0]}, which adds "
            f"{subject.amount(2 * line['contribution'].iloc[0], signed=True)} to the {subject.quantity} "
            "beyond what each does alone."
        )

    def partners(self, feature: str) -> list[str]:
        """The features that it interacts with, the strongest first."""
        pairs = self.importance.query("importance > 0")[["feature", "feature_2"]].to_numpy()
        return [
            first if second == feature else second for first, second in pairs if feature in (first, second)
        ]


class ShapleyInteractions(RowResult[PairsPart]):
    """What `shapley_interactions` returns."""

    title = "Shapley interaction values"

    @property
    def importance(self) -> pd.DataFrame:
        """Each pair's mean absolute effect over the explained rows, both halves together, largest first."""
        return self.aggregates()

    def _describe(self, part: PairsPart) -> str:
        subject = part.subject
        if not part.halves.any():
            return (
                f"No two features act together on the {subject.quantity}: their contributions simply add up."
            )
        if len(part.rows) <= MOST_ROWS_TOLD:
            return " ".join(row_by_row(part, PairsPart.reading))
        first = part.importance[:1]
        return (
            f"Over {rows_of(part, len(part.rows))}, the strongest pair is {row_names(subject, first)[0]}, "
            f"which moves the {subject.quantity} by {subject.distance(first['importance'].iloc[0])} on "
            "average."
        )

    def plot(self, ax: Axes | None = None, *, top: int = 15) -> Axes:
        """Draw a bar for each pair's mean absolute effect.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        top : int, default 15
            How many pairs to show, largest first.

        Returns
        -------
        matplotlib.axes.Axes
            The axes.
        """
        require_count("top", top)
        quantity, unit = self._quantity
        means = self._with(replace(part, table=part.importance) for part in self.parts)
        top = min(top, max(1, *(int((part.table["importance"] > 0).sum()) for part in means.parts)))
        return means._bars(
            ax, "importance", f"mean absolute effect of the pair on the {quantity}", top, unit=unit
        )
