"""Rankings of the features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pandas as pd

from ihml.core.curves import Curve
from ihml.core.errors import require_choice, require_count
from ihml.core.wording import listed, number, percent, rounded, within
from ihml.results.base import Part, Result
from ihml.results.effects import CurvesPart, PartialDependence
from ihml.results.phrases import capped, row_names, rows_of, some_of, then
from ihml.results.tables import curve_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


MEASURES = {
    "total_gain": "Total gain",
    "gain": "Gain per split",
    "cover": "Cover per split",
    "weight": "Weight (splits)",
    "total_cover": "Total cover",
    "prediction_change": "Prediction change (%)",
}


def sizes(table: pd.DataFrame, column: str, origin: float = 0.0) -> pd.DataFrame:
    """A part's ``ranking``, from one column of its table and the interval, if that has one."""
    table = table.set_index("feature")
    noise = ((table["high"] - table["low"]) / 2).fillna(0) if "low" in table else 0.0
    below = (table[column] - table["low"]).fillna(0) if "low" in table else 0.0
    return pd.DataFrame({"size": table[column] - origin, "noise": noise, "below": below})


@dataclass(frozen=True, kw_only=True)
class PermutationPart(Part):
    baseline: float
    loss: str  # its name
    unit: str
    is_ratio: bool
    grouped: bool

    def ranking(self) -> pd.DataFrame:
        return sizes(self.table, "importance", origin=self.is_ratio)


class PermutationImportance(Result[PermutationPart]):
    """What `permutation_importance` returns."""

    title = "Permutation importance"

    @property
    def baseline(self) -> float | dict[str, float]:
        """The loss before any shuffle; with several models, a dict of it."""
        return self._each(lambda part: part.baseline)

    def _describe(self, part: PermutationPart) -> str:
        table, unmoved, where = part.table, float(part.is_ratio), f"On {rows_of(part)}"
        nouns = ("feature or group", "features and groups") if part.grouped else ("feature", "features")
        clear = table["low"] > unmoved
        if not clear.any():
            change = "changes" if (table["importance"] == unmoved).all() else "clearly raises"
            return f"{where}, no {nouns[0]} {change} the error ({part.loss}) when shuffled."
        names, first, others = row_names(part.subject, table), table.iloc[0], table[1:]
        rise, low, high = within(
            first["high"] - first["low"],
            first[["importance", "low", "high"]],
            "" if part.is_ratio else part.unit,
        )
        loss = f"{part.loss} over all classes" if part.subject.covers_all_classes else part.loss
        effect = (
            f"{'multiplies' if part.is_ratio else 'raises'} the error ({loss}: "
            f"{number(rounded(part.baseline, 3), part.unit)}) by {rise} (95% interval {low} to {high})"
        )
        rivals = others[(others["importance"] > unmoved) & (others["high"] >= first["low"])]
        if len(rivals):
            text = (
                f"{where}, shuffling {names[0]} does most harm: it {effect}. "
                f"Its interval overlaps that of {listed(row_names(part.subject, rivals), 3)}, so first "
                "place could be chance."
            )
        else:
            text = f"{where}, the model relies most on {names[0]}: shuffling it {effect}."
            text += then(names[1 : min(4, int(clear.cummin().sum()))])
        if not clear.all():
            text += f" For {some_of(int((~clear).sum()), len(table), *nouns)}, shuffling does no clear harm."
        return text

    def plot(self, ax: Axes | None = None, *, top: int = 15) -> Axes:
        """Draw a bar for each feature, with its 95% interval.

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
        first = self.parts[0]
        if first.is_ratio:
            return self._bars(ax, "importance", f"{first.loss} after shuffling, as a ratio", top, origin=1)
        return self._bars(ax, "importance", f"rise in {first.loss} when shuffled", top, unit=first.unit)


def rests_on_gaps(curve: Curve) -> bool:
    """Whether most of its span lies between the missing value and the known ones."""
    return curve.known.span < curve.span / 2


class SpreadPart(CurvesPart):
    def ranking(self) -> pd.DataFrame:
        return sizes(self.table, "importance")


class PDImportance(Result[SpreadPart]):
    """What `pd_importance` returns."""

    title = "Partial dependence importance"

    def _describe(self, part: SpreadPart) -> str:
        subject, moving = part.subject, part.table[part.table["importance"] > 0][:3]
        if not len(moving):
            return f"No feature moves the average {subject.quantity}."
        first, *others = row_names(subject, moving)
        text = (
            f"The average {subject.quantity} varies most with {first}: its curve has a spread of "
            f"{subject.distance(moving['importance'].iloc[0])}.{then(others)}"
        )
        curves = part.by_feature
        if gapped := [subject.labels.name(name) for name in moving["feature"] if rests_on_gaps(curves[name])]:
            text += f" For {listed(gapped)}, most of that comes from where the value is missing."
        return text + capped(subject, [curve.grid for curve in part.curves])

    def dependence(self, top: int = 6) -> PartialDependence:
        """Give the curves behind the importances, without calling the model again.

        Parameters
        ----------
        top : int, default 6
            How many of the most important features to take.

        Returns
        -------
        PartialDependence
            Their curves.
        """
        require_count("top", top)
        leaders = self.table.groupby("feature", sort=False)["importance"].mean().nlargest(top).index
        parts = []
        for part in self.parts:
            own = part.by_feature
            if curves := [own[name] for name in leaders if name in own]:
                parts.append(replace(part, table=curve_table(curves, "prediction"), curves=curves))
        return PartialDependence(tuple(parts))

    def plot(self, ax: Axes | None = None, *, top: int = 15) -> Axes:
        """Draw a bar for each feature.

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
        quantity, unit = self._quantity
        return self._bars(ax, "importance", f"spread of the average {quantity}", top, unit=unit)


class SplitsPart(Part):
    def has(self, measure: str) -> bool:
        """Whether the model's library defines it."""
        return measure in self.table and bool(self.table[measure].notna().any())

    def ranking(self) -> pd.DataFrame:
        return sizes(self.table, "total_gain" if self.has("total_gain") else "prediction_change")


class TreeImportance(Result[SplitsPart]):
    """What `tree_importance` returns."""

    title = "Tree importance"

    def _describe(self, part: SplitsPart) -> str:
        sizes = part.ranking()["size"].rename(part.subject.labels.name)
        leaders = sizes[sizes > 0].nlargest(3)
        if not len(leaders):
            return "The trees make no split, so no feature has any importance."
        what = "total gain from" if part.has("total_gain") else "change in prediction at"
        share = percent(round(leaders.sum() / sizes.sum(), 12))
        text = f"Of the {what} the trees’ splits, {share} goes to {listed(leaders.index)}."
        if len(unused := sizes.index[sizes == 0]):
            text += f" The trees gain nothing from {listed(unused, 4)}."
        return text

    def plot(self, ax: Axes | None = None, measures: Sequence[str] | None = None, top: int = 15) -> Axes:
        """Draw a panel of bars for each measure.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        measures : list of str, optional
            Columns of the table. By default, all that the library has except the total cover.
        top : int
            How many to show, largest first.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.structure import measure_panels

        defined = [name for name in MEASURES if any(part.has(name) for part in self.parts)]
        for name in measures or ():
            require_choice("measure", name, defined)
        chosen = measures or [name for name in defined if name != "total_cover"]
        tables = {
            name: part.table.set_index(part.table["feature"].map(part.subject.labels.name))
            .reindex(columns=chosen)
            .rename(columns=MEASURES)
            for name, part in self._named.items()
        }
        return measure_panels(ax, tables, top)


@dataclass(frozen=True, kw_only=True)
class OutOfBagPart(Part):
    loss: str  # its name
    before: float  # a tree's mean loss without any shuffle

    def ranking(self) -> pd.DataFrame:
        return sizes(self.table, "importance")


class OobImportance(Result[OutOfBagPart]):
    """What `oob_importance` returns."""

    title = "Out-of-bag importance"

    def _describe(self, part: OutOfBagPart) -> str:
        start = f"On the {part.subject.labels.plural} that a tree was not fitted to"
        error, clear = f"its {part.loss} of {number(part.before)}", part.table[part.table["low"] > 0]
        if not len(clear):
            return f"{start}, no feature clearly raises {error} when shuffled."
        return f"{start}, {error} clearly rises on shuffling {listed(row_names(part.subject, clear), 4)}."

    def plot(self, ax: Axes | None = None, top: int = 15) -> Axes:
        """Draw a bar for each feature, with its 95% interval.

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
        return self._bars(ax, "importance", f"Rise in a tree’s out-of-bag {self.parts[0].loss}", top)
