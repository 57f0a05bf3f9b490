"""A linear model's coefficients."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from ihml.core.privacy import RARE, WITHHELD
from ihml.core.wording import number
from ihml.results.base import Part, Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True)
class CoefficientsPart(Part):
    intercept: float
    constant: pd.DataFrame  # the intercept, as a line of the table
    dispersion: float
    widened: bool  # whether the standard errors allow for the dispersion
    offset: str | None  # the term of the exposure, whose coefficient was not fitted
    untested: str  # why there are no standard errors, if there are none
    contrasts: pd.DataFrame
    ratio_name: str

    def reading(self) -> str:
        """The first contrast, as a sentence."""
        subject, line = self.subject, self.contrasts.iloc[0]
        if "ratio" in line:
            value, low, high = (number(line[column]) for column in ("ratio", "low", "high"))
            quantity = subject.quantity.removeprefix("log-").removeprefix("log of the ")
            quantity = "hazard" if self.ratio_name == "hazard ratio" else quantity
            effect = f"multiplies the {quantity} by {value}"
        else:
            value, low, high = (subject.amount(line[one], signed=True) for one in ("effect", "low", "high"))
            effect = f"changes the {subject.quantity} by {value}"
        interval = f" (95% interval {low} to {high})" if pd.notna(line["low"]) else ""
        return f"With all other terms fixed, {line['name']} ({line['change']}) {effect}{interval}."


class Coefficients(Result[CoefficientsPart]):
    """What `coefficients` returns."""

    title = "Coefficients"

    @property
    def intercept(self) -> float | dict[str, float]:
        """The intercept on the link scale; with several models or classes, a dict of it."""
        return self._each(lambda part: part.intercept)

    def _describe(self, part: CoefficientsPart) -> str:
        terms = part.table[part.table["term"] != part.offset]
        used = int((terms["coefficient"] != 0).sum())
        if not used or not len(part.contrasts):
            return f"No term moves the {part.subject.quantity}."
        told = [part.reading()]
        if used < len(terms):
            told.append(f"The coefficient is zero for {len(terms) - used:,} of the {len(terms):,} terms.")
        if part.offset:
            told.append(f"The model also adds the offset {part.offset}.")
        too_narrow = part.dispersion > 1 and not part.widened
        if part.untested:
            told.append(f"There are no intervals, because {part.untested}.")
        elif len(terms) > 1 and not too_narrow:
            clear = int((terms["p_value"] < 0.05).sum())
            told.append(f"The coefficient is clearly not zero for {clear:,} of {len(terms):,} terms.")
        if part.dispersion > 1:
            told.append(
                f"The counts vary {number(part.dispersion)} times as much as a Poisson model expects, "
                + (
                    "so the fit’s own intervals and p-values, which are shown here, are too small."
                    if too_narrow
                    else "and the intervals allow for that."
                )
            )
        if terms["term"].str.endswith((RARE, WITHHELD)).any():
            told.append("Levels that are pooled count as one term, with the mean of their coefficients.")
        return " ".join(told)

    @property
    def contrasts(self) -> pd.DataFrame:
        """The coefficients in the table's own units: the ``effect`` of a ``change`` in each ``feature``.

        A level is set against a reference level, and a number rises by a power of ten. Under a log or logit
        link there is also the ``ratio``, and the 95% interval from ``low`` to ``high`` is then the ratio's.
        """
        return self._stacked([part.contrasts for part in self.parts])

    @property
    def ratio_name(self) -> str:
        """What a ``ratio`` of ``contrasts`` is: "odds ratio", "rate ratio", "hazard ratio" or "ratio"."""
        return self.parts[0].ratio_name

    @property
    def with_intercept(self) -> pd.DataFrame:
        """The table, with the intercept as its first line."""
        return self._stacked([pd.concat([part.constant, part.table]) for part in self.parts])

    def plot(self, ax: Axes | None = None, top: int = 15) -> Axes:
        """Draw the coefficients, with 95% intervals where there are standard errors.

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

        series = {}
        for name, part in self._named.items():
            fitted = part.table[part.table["term"] != part.offset]
            series[name] = fitted.rename(columns={"term": "name", "coefficient": "value"})
        subject = self.subject
        label = f"Change in the {self._quantity[0]} per unit of the term"
        return ranked_bars(ax, series, label, unit=subject.unit, top=top, signed=True)
