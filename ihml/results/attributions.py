"""What Shapley values and Break Down share: contributions that lead from a baseline to a prediction."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from ihml.core.errors import require_count, unknown
from ihml.core.rows import Floats, Ints, Rows
from ihml.core.wording import counted, listed
from ihml.results.base import Part, Result
from ihml.methods.rounding import snap_to_zero

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PANELS = 8
MOST_ROWS_TOLD = 4
# A sentence leaves out what is this small beside the largest contribution.
NEGLIGIBLE = 0.02


def long_table(cases: Rows, columns: tuple[str, ...], order: Ints | None = None) -> pd.DataFrame:
    """A line per row and column, the columns as they stand or in each row's own ``order``."""
    values = np.empty((len(cases), len(columns)), dtype=object)
    for j, name in enumerate(columns):
        values[:, j] = cases.frame[name].to_numpy(dtype=object)
    if order is None:
        order = np.broadcast_to(np.arange(len(columns)), values.shape)
    else:
        values = np.take_along_axis(values, order, axis=1)
    return pd.DataFrame(
        {
            "row": np.repeat(cases.positions, len(columns)),
            "feature": pd.Index(columns).take(order.ravel()),
            "value": pd.Series(values.ravel(), dtype=object, copy=False),
        },
        copy=False,
    )


def mean_absolute(part: Part, column: str) -> pd.DataFrame:
    """Each feature's mean absolute ``column`` over the rows; a row that lacks the feature counts as zero."""
    total = part.table[column].abs().groupby(part.table["feature"], sort=False).sum()
    return (total / len(part.facts["rows"])).rename("importance").reset_index()


class RowResult(Result):
    """A result about single rows. Each part's fact ``rows`` lists their positions."""

    amount: ClassVar[str] = "contribution"  # the column that holds a feature's number

    def aggregates(self) -> pd.DataFrame:
        return self.stacked([mean_absolute(part, self.amount) for part in self.parts])

    @staticmethod
    def untold(part: Part) -> list[str]:
        more = len(part.facts["rows"]) - MOST_ROWS_TOLD
        return [f"The table has {counted(more, 'more row')}."] if more > 0 else []

    def chosen(self, row: Any) -> list[tuple[Part, int, str]]:
        """The part, the row's place in it, and a title, for each panel of a figure."""
        known = list(dict.fromkeys(int(one) for part in self.parts for one in part.facts["rows"]))
        wanted = known[:MOST_PANELS] if row is None else np.atleast_1d(row).tolist()
        panels = []
        for position in wanted:
            if position not in known:
                raise unknown("explained row", position, known)
            for part, name in zip(self.parts, self.part_names, strict=True):
                title = f"Row {position}" + (f", {name}" if len(self.parts) > 1 else "")
                panels += [
                    (part, int(at), title) for at in np.flatnonzero(part.facts["rows"] == position)[:1]
                ]
        return panels[:MOST_PANELS]


class Selection(RowResult):
    """A few features for each row. The fact ``places`` says whose each line of a part's table is."""

    @staticmethod
    def lines(part: Part, place: int) -> pd.DataFrame:
        return part.table[part.facts["places"] == place]


class Attribution(RowResult):
    """Each part's table has the same number of lines for every row.

    The fact ``predictions`` holds the rows' own: a sum of contributions would blur a small one.
    """

    @property
    def baseline(self) -> Any:
        """The mean prediction over the background; with several models or classes, a dict of it."""
        return self.fact("baseline")

    @staticmethod
    def lines(part: Part, place: int) -> pd.DataFrame:
        width = len(part.table) // len(part.facts["rows"])
        return part.table.iloc[place * width : (place + 1) * width]

    def story(self, part: Part, place: int) -> str:
        """How one row's prediction comes about."""
        subject, lines, baseline = part.subject, self.lines(part, place), part.facts["baseline"]
        prediction = part.facts["predictions"][place]
        amounts: Floats = lines["contribution"].to_numpy()
        sizes = np.abs(amounts)
        noise = 2 * lines["std_error"].fillna(0).to_numpy() if "std_error" in lines else 0
        clear = (sizes > noise) & (sizes > NEGLIGIBLE * sizes.max())
        leading = [j for j in np.argsort(-sizes, kind="stable") if clear[j]][:3]

        def named(sign: int) -> str:
            return listed(
                f"{subject.labels.equation(lines['feature'].iat[j], lines['value'].iat[j])} "
                f"({subject.amount(amounts[j], signed=True)})"
                for j in leading
                if np.sign(amounts[j]) == sign
            )

        moves = [f"{verb} by {named(sign)}" for sign, verb in ((1, "raised"), (-1, "lowered")) if named(sign)]
        moves = moves[::-1] if leading and amounts[leading[0]] < 0 else moves
        start = (
            f"For row {part.facts['rows'][place]}, the {subject.quantity} is "
            f"{subject.amount(prediction)}, against an average of {subject.amount(baseline)}"
        )
        if not moves:
            return f"{start}; no feature moves it{' by more than the sampling error' if sizes.any() else ''}."
        return f"{start}. It is chiefly {', and '.join(moves)}."

    def stories(self, part: Part) -> list[str]:
        told = range(min(len(part.facts["rows"]), MOST_ROWS_TOLD))
        return [self.story(part, place) for place in told] + self.untold(part)

    def waterfall(self, ax: "Axes | None", row: Any, top: int, *, in_order: bool) -> "Axes":
        from ihml.plots.waterfalls import Waterfall, waterfalls

        require_count("top", top)
        drawn = []
        for part, place, title in self.chosen(row):
            lines, labels = self.lines(part, place), part.subject.labels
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
            ends = part.facts["baseline"], part.facts["predictions"][place]
            drawn.append(Waterfall(title, part.subject, *ends, steps, len(rest), lumped))
        return waterfalls(ax, drawn)
