"""A linear model's weight effects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import pandas as pd

from ihml.core.binning import coarse_bins, means_by, split
from ihml.core.errors import IhmlError, require_choice
from ihml.core.rounding import snap_to_zero
from ihml.core.rows import Floats
from ihml.core.wording import listed
from ihml.models.terms import Term
from ihml.results.base import Part, Result
from ihml.results.phrases import rows_of
from ihml.results.tables import spread_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


View = Literal["strips", "importance", "feature", "pair", "row"]


@dataclass(frozen=True, kw_only=True)
class WeightEffectsPart(Part):
    baseline: float
    centred: bool
    importance: pd.DataFrame  # by term, the largest first
    terms: Sequence[Term]
    values: pd.DataFrame  # the rows' features, as far as they may be shown
    weights: Floats

    @property
    def effects(self) -> pd.DataFrame:
        """Rows by terms."""
        names = [term.name for term in self.terms]
        values = self.table["contribution"].to_numpy().reshape(-1, len(names))
        return pd.DataFrame(values, self.table["row"].to_numpy()[:: len(names)], names, copy=False)

    def leading(self, top: int) -> list[str]:
        importance = self.importance.head(top)
        return list(importance["term"][importance["importance"] > 0]) or list(importance["term"])

    def chosen(self, kind: str, feature: str | Sequence[str] | None) -> list[str]:
        """The feature or pair to draw: by default, from the most important terms."""
        count = 1 if kind == "feature" else 2
        if feature is None:
            made = {term.name: sorted(term.features) for term in self.terms}
            ranked = [made[term] for term in self.importance["term"]]
            fitting = [features for features in ranked if len(features) == count][:1]
            names = list(dict.fromkeys(name for features in fitting + ranked for name in features))[:count]
        else:
            names = [feature] if isinstance(feature, str) else [str(name) for name in feature]
        if len(set(names)) != count or len(names) != count:
            raise IhmlError(
                f"A figure of kind {kind!r} takes {'one feature' if count == 1 else 'two features'}."
            )
        return names

    def total(self, features: str | Sequence[str], interactions: bool) -> pd.DataFrame:
        names = [features] if isinstance(features, str) else [str(name) for name in features]
        for name in names:
            require_choice("feature", name, self.values.columns)
        chosen = [
            bool(made.intersection(names)) and (interactions or made.issubset(names))
            for _, made, _ in self.terms
        ]
        effects = self.effects
        values = {
            column: self.values[name] for column, name in zip(("value", "value_2"), names, strict=False)
        }
        return pd.DataFrame(
            {"row": effects.index, **values, "contribution": effects.to_numpy()[:, chosen].sum(axis=1)}
        )

    def binned(self, names: list[str], interactions: bool) -> pd.DataFrame:
        weights, total = self.weights, self.total(names, interactions)
        bins = coarse_bins(len(total), 20) if len(names) == 1 else coarse_bins(int(len(total) ** 0.5), 5)
        cuts = [split(self.values[name], self.subject.labels, bins, 20, weights) for name in names]
        cells, codes = np.unique(np.column_stack([cut.codes for cut in cuts]), axis=0, return_inverse=True)
        values = {
            column: np.array(cut.names)[own]
            for column, cut, own in zip(("value", "value_2"), cuts, cells.T, strict=False)
        }
        return pd.DataFrame(values).join(
            means_by(codes.ravel(), weights, {"contribution": total["contribution"]})
        )

    def of_row(self, row: int | None) -> pd.DataFrame:
        effects = self.effects
        found = np.flatnonzero(effects.index == (effects.index[0] if row is None else row))
        if not len(found):
            raise IhmlError(
                f"Row {row} is not among the rows explained. Call weight_effects(ex, rows=[{row}])."
            )
        own = effects.iloc[found[0]]
        single = [len(term.features) < 2 for term in self.terms]
        return pd.DataFrame(
            {"row": own.name, "term": own.index, "contribution": own.to_numpy(), "single": single}
        )


class WeightEffects(Result[WeightEffectsPart]):
    """What `weight_effects` returns."""

    title = "Weight effects"

    @property
    def baseline(self) -> float | dict[str, float]:
        """What a row's effects are added to: the mean prediction, or the intercept if not centred."""
        return self._each(lambda part: part.baseline)

    def _describe(self, part: WeightEffectsPart) -> str:
        subject, effects, leaders = part.subject, part.effects, listed(part.leading(3))
        start = f"the {'mean' if part.centred else 'intercept'} of {subject.amount(part.baseline)}"
        if not part.importance["importance"].any():
            return f"No term moves the {subject.quantity} from {start}."
        if len(effects) > 1:
            return (
                f"On average over {rows_of(part, len(effects))}, the terms that move the model’s output "
                f"most are {leaders}."
            )
        own = effects.iloc[0]
        prediction = float(snap_to_zero(part.baseline + own.sum(), own.abs().sum()))
        return (
            f"For {subject.labels.row(effects.index[0])}, the effects take the {subject.quantity} from "
            f"{start} to {subject.amount(prediction)}. The largest in size: {leaders}."
        )

    def aggregates(self) -> pd.DataFrame:
        """Average over the rows.

        Returns
        -------
        pandas.DataFrame
            Each term's mean absolute effect, as ``importance``.
        """
        return self._stacked([part.importance for part in self.parts])

    def total(self, features: str | Sequence[str], interactions: bool = False) -> pd.DataFrame:
        """Sum the effects of the terms that are made from one feature or one pair.

        Parameters
        ----------
        features : str or list of str
            A feature, or two.
        interactions : bool, default False
            Whether to include terms that also hold other features.

        Returns
        -------
        pandas.DataFrame
            The columns row, value (and value_2) and contribution.
        """
        return self._stacked([part.total(features, interactions) for part in self.parts])

    def details(
        self,
        kind: View = "importance",
        feature: str | Sequence[str] | None = None,
        row: int | None = None,
        interactions: bool = False,
    ) -> pd.DataFrame:
        """Give the numbers behind a figure.

        Parameters
        ----------
        kind : {"strips", "importance", "feature", "pair", "row"}, default "importance"
            As in ``plot``.
        feature : str or list of str, optional
            As in ``plot``.
        row : int, optional
            As in ``plot``.
        interactions : bool, default False
            As in ``total``.

        Returns
        -------
        pandas.DataFrame
            Means or quantiles by term, or means by bin. Only the kind "row" lists a single row.
        """
        if kind == "importance":
            return self.aggregates()
        if kind == "strips":
            return self._stacked([spread_table(part.effects, part.weights, "term") for part in self.parts])
        require_choice("figure", kind, get_args(View))
        if kind == "row":
            return self._stacked([part.of_row(row)[["row", "term", "contribution"]] for part in self.parts])
        return self._stacked([part.binned(part.chosen(kind, feature), interactions) for part in self.parts])

    def plot(
        self,
        ax: Axes | None = None,
        kind: View = "strips",
        feature: str | Sequence[str] | None = None,
        row: int | None = None,
        interactions: bool = False,
        top: int = 15,
    ) -> Axes:
        """Draw the effects.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        kind : {"strips", "importance", "feature", "pair", "row"}, default "strips"
            A dot for each row and term, each term's mean absolute effect, the ``total`` of a feature or of a
            pair, or one row's effects.
        feature : str or list of str, optional
            One name for "feature", and two for "pair". By default, those with the largest effects.
        row : int, optional
            For "row", one of the explained rows. By default, the first.
        interactions : bool, default False
            As in ``total``.
        top : int
            How many to show, largest first.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots import structure as draw
        from ihml.plots.bars import ranked_bars

        require_choice("figure", kind, get_args(View))
        parts = self._named
        subject, label = self.subject, f"effect on the {self._quantity[0]}"
        if kind == "importance":
            columns = {"term": "name", "importance": "value"}
            series = {name: part.importance.rename(columns=columns) for name, part in parts.items()}
            return ranked_bars(ax, series, f"Mean absolute {label}", unit=subject.unit, top=top)
        if kind == "strips":
            leading = {name: part.effects[part.leading(top)] for name, part in parts.items()}
            return draw.strips(ax, leading, label, subject.unit)
        if kind == "row":
            tables = {name: part.of_row(row) for name, part in parts.items()}
            whose = subject.labels.row(next(iter(tables.values()))["row"].iloc[0])
            return draw.row_effects(ax, tables, f"{label}, {whose}", subject.unit, top)
        names = self.parts[0].chosen(kind, feature)
        totals = {name: part.total(names, interactions) for name, part in parts.items()}
        return draw.totals(ax, totals, names, label, subject)
