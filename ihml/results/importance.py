"""Rankings of the features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pandas as pd

from ihml.core.errors import require_choice, require_count
from ihml.results.base import Part, Result
from ihml.results.effects import CurvesPart, PartialDependence
from ihml.results.tables import curve_table
from ihml.text.importance import describe_out_of_bag, describe_permutation, describe_splits, describe_spread

if TYPE_CHECKING:
    from matplotlib.axes import Axes


MEASURES = {
    "gain": "Gain per split",
    "cover": "Cover per split",
    "weight": "Weight (splits)",
    "total_gain": "Total gain",
    "total_cover": "Total cover",
    "prediction_change": "Prediction change (%)",
}


def sizes(table: pd.DataFrame, column: str, origin: float = 0.0) -> pd.DataFrame:
    """A part's ``ranking``, from one column of its table and the interval, if that has one."""
    table = table.set_index("feature")
    noise = ((table["high"] - table["low"]) / 2).fillna(0) if "low" in table else 0.0
    return pd.DataFrame({"size": table[column] - origin, "noise": noise})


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
        return describe_permutation(part)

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


class SpreadPart(CurvesPart):
    def ranking(self) -> pd.DataFrame:
        return sizes(self.table, "importance")


class PDImportance(Result[SpreadPart]):
    """What `pd_importance` returns."""

    title = "Partial dependence importance"

    def _describe(self, part: SpreadPart) -> str:
        return describe_spread(part)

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
        return describe_splits(part)

    def plot(self, ax: Axes | None = None, measures: Sequence[str] | None = None, top: int = 15) -> Axes:
        """Draw a panel of bars for each measure.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        measures : list of str, optional
            Columns of the table. By default, all that the library has except the totals.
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
        chosen = measures or [name for name in defined if not name.startswith("total")]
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
        return describe_out_of_bag(part)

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
