"""Adverse reasons: the Shapley contributions that push a row towards the unwanted outcome."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ihml.core.errors import IhmlError, quoted, require_choice, require_count
from ihml.explainer import Explainer
from ihml.core.wording import counted, listed
from ihml.results.attributions import MOST_ROWS_TOLD, Selection
from ihml.results.base import Part, method
from ihml.methods.local.shapley import shapley

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A contribution this small beside the prediction's parts is rounding.
ROUNDING_SHARE = 1e-7


class AdverseReasons(Selection):
    """Columns: row, rank, feature, value, contribution."""

    title = "Adverse reasons"

    @property
    def baseline(self) -> Any:
        return self.fact("baseline")

    def named(self, part: Part, place: int) -> pd.Series:
        lines = self.lines(part, place)
        names = [part.subject.labels.equation(*pair) for pair in lines[["feature", "value"]].to_numpy()]
        return lines["contribution"].set_axis(names)

    def describe(self, part: Part) -> str:
        subject, rows, verb = part.subject, part.facts["rows"], part.facts["verb"]
        told = [
            f"A reason is a value that {verb} the {subject.quantity} from its average of "
            f"{subject.amount(part.facts['baseline'])} over {counted(part.rows_used, 'background row')}."
        ]
        for place, row in enumerate(rows[:MOST_ROWS_TOLD]):
            named = self.named(part, place)
            reasons = listed(f"{name} ({subject.amount(size, signed=True)})" for name, size in named.items())
            leading = "largest reasons are" if len(named) > 1 else "reason is"
            told.append(f"For row {row}, the {leading} {reasons}." if reasons else f"Row {row} has none.")
        return " ".join(told + self.untold(part))

    def plot(self, ax: "Axes | None" = None, *, row: Any = None) -> "Axes":
        """The reasons as bars, with a panel for each row, or for ``row``."""
        from ihml.plots.waterfalls import Bars, weight_bars

        drawn = [
            Bars(title, "", part.subject, self.named(part, place)) for part, place, title in self.chosen(row)
        ]
        return weight_bars(ax, drawn, "contribution to the")


@method
def adverse_reasons(
    ex: Explainer, rows: Any, adverse: Any, background: Any = None, most: int = 4, scale: str | None = None
) -> AdverseReasons:
    """Each row's largest Shapley contributions towards the adverse outcome, beyond their sampling error.

    Parameters
    ----------
    rows : 0-based positions in ``X``, or a table of new rows.
    adverse : the unwanted class; for a regressor, "high" or "low".
    background : the rows to compare with, such as those that were accepted, as a table, positions or a
        mask; the explainer's by default.
    most : reasons per row.
    scale : "response" or "link"; by default the one on which the model adds up.
    """
    require_count("most", most)
    if ex.classes:
        if adverse is None or np.ndim(adverse):
            raise IhmlError(f"adverse must name one class: {quoted(ex.classes)}.")
        ex, sign = ex.for_output(adverse), 1
    else:
        require_choice("adverse direction", adverse, ("high", "low"))
        sign = 1 if adverse == "high" else -1
    if np.ndim(background) == 1:
        background = ex.table.iloc[ex.cases(background).positions]
    (part,) = shapley(ex if background is None else ex.against(background), rows, scale=scale).parts
    push = sign * part.facts["contributions"].to_numpy()
    noise = 2 * np.nan_to_num(part.table["std_error"].to_numpy()).reshape(push.shape)
    noise += ROUNDING_SHARE * (np.abs(push).sum(axis=1, keepdims=True) + abs(part.facts["baseline"]))
    push = np.where(push > noise, push, 0)[:, : len(ex.features)]  # the exposure is no reason
    order = np.argsort(-push, axis=1, kind="stable")[:, :most]
    place, rank = np.nonzero(np.take_along_axis(push, order, axis=1))
    table = part.table.take(place * noise.shape[1] + order[place, rank]).assign(rank=rank + 1)
    table = table[["row", "rank", "feature", "value", "contribution"]].reset_index(drop=True)
    facts = {name: part.facts[name] for name in ("rows", "baseline")}
    facts |= {"places": place, "verb": "raises" if sign > 0 else "lowers"}
    return AdverseReasons((replace(part, table=table, facts=facts),))
