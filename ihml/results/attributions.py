"""Results about single rows: contributions that lead from a baseline to each prediction."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from ihml.core.choices import BreakDownOrder
from ihml.core.errors import require_count, unknown
from ihml.core.rounding import snap_to_zero
from ihml.core.rows import Floats, Ints
from ihml.core.wording import listed, sentence_case
from ihml.results.base import Part, Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


MOST_ROWS_DRAWN, MOST_ROWS_TOLD = 8, 4
NEGLIGIBLE = 0.02  # a sentence leaves out what is this small beside the largest amount


@dataclass(frozen=True, kw_only=True)
class RowsPart(Part):
    rows: Ints  # the positions of the explained rows
    amount: ClassVar[str] = "contribution"  # the column that holds a feature's number

    def lines(self, place: int) -> pd.DataFrame:
        """Those of the table that belong to one of the ``rows``."""
        width = len(self.table) // len(self.rows)
        return self.table.iloc[place * width : (place + 1) * width]

    def leading(self, place: int) -> pd.DataFrame:
        """The lines of a row's three largest amounts, as far as they exceed their sampling error."""
        lines = self.lines(place)
        sizes = lines[self.amount].abs()
        noise = 2 * lines["std_error"].fillna(0) if "std_error" in lines else 0
        clear = sizes[(sizes > noise) & (sizes > NEGLIGIBLE * sizes.max())]
        return lines.loc[clear.sort_values(ascending=False, kind="stable").index[:3]]

    def ranking_at(self, place: int) -> pd.DataFrame:
        """Like ``ranking``, for one of the ``rows``, and with each amount's ``sign``."""
        lines = self.lines(place).set_index("feature")
        noise = 2 * lines["std_error"].fillna(0) if "std_error" in lines else 0.0
        return pd.DataFrame(
            {"size": lines[self.amount].abs(), "noise": noise, "sign": np.sign(lines[self.amount])}
        )

    @property
    def importance(self) -> pd.DataFrame:
        """Each feature's mean absolute amount; a row that lacks the feature counts as zero."""
        total = self.table[self.amount].abs().groupby(self.table["feature"], sort=False).sum()
        return (total / len(self.rows)).rename("importance").reset_index()


def row_by_row[Told: RowsPart](
    part: Told, tell: Callable[[Told, int], str], most: int = MOST_ROWS_TOLD
) -> list[str]:
    """What there is to ``tell`` of each of the first rows, and how many more there are."""
    told = [tell(part, place) for place in range(min(len(part.rows), most))]
    if more := len(part.rows) - len(told):
        told.append(f"The table has {more:,} more.")
    return told


@dataclass(frozen=True, kw_only=True)
class SelectionPart(RowsPart):
    """Only a few features for each row."""

    places: Ints  # for each line of the table, whose it is

    def lines(self, place: int) -> pd.DataFrame:
        return self.table[self.places == place]


@dataclass(frozen=True, kw_only=True)
class AttributionPart(RowsPart):
    baseline: float
    predictions: Floats  # the rows' own: a sum of contributions would blur a small one

    def reading(self, place: int) -> str:
        subject, lines = self.subject, self.leading(place)
        start = (
            f"For {subject.labels.row(self.rows[place])}, the {subject.quantity} is "
            f"{subject.amount(self.predictions[place])}, against an average of "
            f"{subject.amount(self.baseline)}"
        )
        if lines.empty:
            return f"{start}; no feature clearly moves it."
        reasons = listed(
            f"{subject.labels.equation(name, value)} ({subject.amount(amount, signed=True)})"
            for name, value, amount in lines[["feature", "value", "contribution"]].to_numpy()
        )
        return f"{start}, and is moved most by {reasons}."


class RowResult[RowsType: RowsPart](Result[RowsType]):
    def aggregates(self) -> pd.DataFrame:
        """Average over the explained rows.

        Returns
        -------
        pandas.DataFrame
            Each feature's mean absolute contribution or weight, as ``importance``.
        """
        return self._stacked([part.importance for part in self.parts])

    def _panels(self, row: Any) -> list[tuple[RowsType, int, str]]:
        """The part, the row's place in it, and a title, for each panel of a figure."""
        known = list(dict.fromkeys(int(one) for part in self.parts for one in part.rows))
        wanted = known[:MOST_ROWS_DRAWN] if row is None else np.atleast_1d(row).tolist()
        panels = []
        for position in wanted:
            if position not in known:
                raise unknown("explained row", position, known)
            for part, name in zip(self.parts, self.part_names, strict=True):
                title = sentence_case(part.subject.labels.row(position)) + (
                    f", {name}" if len(self.parts) > 1 else ""
                )
                panels += [(part, int(at), title) for at in np.flatnonzero(part.rows == position)[:1]]
        return panels


class Attribution[AttributionType: AttributionPart](RowResult[AttributionType]):
    @property
    def baseline(self) -> float | dict[str, float]:
        """The mean prediction over the background; with several models or classes, a dict of it."""
        return self._each(lambda part: part.baseline)

    def _contrast(self, part: Any, other: Any) -> str:
        if len(part.rows) > MOST_ROWS_TOLD and part.ranking() is not None:
            return super()._contrast(part, other)
        subject, told = other.subject, []
        for place, row in enumerate(other.rows[:MOST_ROWS_TOLD]):
            text = f"{subject.amount(other.predictions[place])} for {subject.labels.row(row)}"
            names = listed(map(subject.labels.name, other.leading(place)["feature"]))
            told.append(f"{text}, moved most by {names}" if names else text)
        return f"{subject.model} gives {'; '.join(told)}."

    def _waterfall(self, ax: Axes | None, row: Any, top: int, *, in_order: bool) -> Axes:
        from ihml.plots.waterfalls import Waterfall, waterfalls

        require_count("top", top)
        drawn = []
        for part, place, title in self._panels(row):
            lines, labels = part.lines(place), part.subject.labels
            amounts = lines["contribution"].to_numpy()
            count = min(top, max(1, int(np.count_nonzero(amounts))))
            count += count == len(amounts) - 1  # one feature is never lumped
            shown = np.argsort(-np.abs(amounts), kind="stable")[:count]
            names = [labels.equation(*pair) for pair in lines[["feature", "value"]].to_numpy()[shown]]
            steps = pd.DataFrame({"name": names, "amount": amounts[shown]}, index=shown)
            steps["error"] = 2 * lines["std_error"].to_numpy()[shown] if "std_error" in lines else 0.0
            steps = steps.sort_index() if in_order else steps
            rest = np.delete(amounts, shown)
            lumped = float(snap_to_zero(rest.sum(), np.abs(rest).sum()))
            ends = part.baseline, part.predictions[place]
            drawn.append(Waterfall(title, part.subject, *ends, steps, len(rest), lumped))
        return waterfalls(ax, drawn)


@dataclass(frozen=True, kw_only=True)
class BreakDownPart(AttributionPart):
    direction: BreakDownOrder


class BreakDown(Attribution[BreakDownPart]):
    """What `break_down` returns."""

    title = "Break Down"

    def _describe(self, part: BreakDownPart) -> str:
        return " ".join(row_by_row(part, BreakDownPart.reading))

    def plot(self, ax: Axes | None = None, *, row: int | Sequence[int] | None = None, top: int = 10) -> Axes:
        """Draw a waterfall for each row, with the largest steps in their order.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        row : int or list of int, optional
            The explained rows to draw. By default, the first eight.
        top : int, default 10
            How many steps to show.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        return self._waterfall(ax, row, top, in_order=True)


@dataclass(frozen=True, kw_only=True)
class ReasonsPart(SelectionPart):
    baseline: float
    raises: bool  # whether a reason raises the output, or lowers it

    def named(self, place: int) -> pd.Series:
        """One row's contributions, by ``feature = value``."""
        lines = self.lines(place)
        names = [self.subject.labels.equation(*pair) for pair in lines[["feature", "value"]].to_numpy()]
        return lines["contribution"].set_axis(names)

    def reading(self, place: int) -> str:
        subject, names = self.subject, self.named(place).index
        start = f"For {subject.labels.row(self.rows[place])}"
        effect = f"{'raises' if self.raises else 'lowers'} the {subject.quantity}"
        if subject.classifier:
            effect = f"counts {'towards' if self.raises else 'against'} {subject.class_name}"
        if names.empty:
            return f"{start}, nothing {effect}."
        return f"{start}, what {effect} most is {', then '.join(names)}."


class AdverseReasons(RowResult[ReasonsPart]):
    """What `adverse_reasons` returns."""

    title = "Adverse reasons"

    @property
    def baseline(self) -> float | dict[str, float]:
        """The mean prediction over the background; with several models, a dict of it."""
        return self._each(lambda part: part.baseline)

    def _describe(self, part: ReasonsPart) -> str:
        return " ".join(row_by_row(part, ReasonsPart.reading))

    def plot(self, ax: Axes | None = None, *, row: int | Sequence[int] | None = None) -> Axes:
        """Draw the reasons as bars, with a panel for each row.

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

        drawn = [Bars(title, "", part.subject, part.named(place)) for part, place, title in self._panels(row)]
        return weight_bars(ax, drawn, "contribution to the")
