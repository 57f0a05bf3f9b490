"""Shapley values, of a few rows or of many."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from ihml.core.binning import coarse_bins, means_by, split
from ihml.core.choices import ShapleyMethod
from ihml.core.errors import require_choice, require_count
from ihml.core.features import kind_of
from ihml.core.rows import Floats
from ihml.core.wording import listed
from ihml.results.attributions import MOST_ROWS_TOLD, Attribution, AttributionPart, row_by_row
from ihml.results.base import Result
from ihml.results.importance import sizes
from ihml.results.phrases import row_names, rows_of
from ihml.results.tables import ranked, spread_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ihml.results.pairs import ShapleyInteractions


PARTNER_ROWS = 5000


@dataclass(frozen=True, kw_only=True)
class ShapleyPart(AttributionPart):
    method: ShapleyMethod
    exposure: str | None  # which has a contribution, but is no feature to be ranked
    weights: Floats
    cases: pd.DataFrame  # the rows' values, as far as they may be shown
    contributions: pd.DataFrame  # rows by features

    @property
    def importance(self) -> pd.DataFrame:
        features = self.contributions.drop(columns=[self.exposure] if self.exposure else [])
        means = np.average(np.abs(features.to_numpy()), axis=0, weights=self.weights)
        return ranked(pd.DataFrame({"feature": features.columns, "importance": means}), "importance")

    def ranking(self) -> pd.DataFrame:
        return sizes(self.importance, "importance")

    @property
    def few(self) -> bool:
        return len(self.rows) <= MOST_ROWS_TOLD

    def overview(self) -> str:
        subject, rows = self.subject, rows_of(self, len(self.rows))
        table = self.importance.query("importance > 0")[:3]
        if table.empty:
            return f"No feature moves the {subject.quantity} in any of the {rows}."
        amounts = map(subject.distance, table["importance"])
        leading = listed(map("{} ({})".format, row_names(subject, table), amounts, strict=True))
        return f"On average over {rows}, the {subject.quantity} is moved most by {leading}."

    def precision(self) -> str:
        """Nothing, if these are exact Shapley values."""
        if self.method == "tree_path":
            return (
                "These are the library’s own contributions, which follow the trees’ paths "
                "and so differ from Shapley values against a background."
            )
        error = self.table["std_error"].max()
        if error > 1e-9 * self.table["contribution"].abs().max():
            return f"Each contribution is an estimate, good to about {self.subject.distance(2 * error)}."
        return ""

    def along(self, features: Sequence[str]) -> pd.DataFrame:
        tables = [pd.DataFrame(columns=["feature", "value"])]
        for name in (one for one in features if one in self.cases):
            codes, bins = split(
                self.cases[name], self.subject.labels, coarse_bins(len(self.rows), 20), 28, self.weights
            )
            means = means_by(codes, self.weights, {"contribution": self.contributions[name].to_numpy()})
            tables.append(pd.DataFrame({"feature": name, "bin": bins}).join(means))
        return pd.concat(tables[1:] or tables, ignore_index=True)

    def partner(self, feature: str, known: Sequence[str]) -> str | None:
        """The first ``known`` one, or that which best accounts for the spread among rows alike in
        ``feature``.
        """
        cases = self.cases[:PARTNER_ROWS]

        def ranks(name: str) -> Any:
            return pd.factorize(cases[name], sort=True, use_na_sentinel=False)[0]

        order = np.argsort(ranks(feature), kind="stable")
        own = self.contributions[feature].to_numpy()[order]
        windows = np.array_split(np.arange(len(order)), max(1, min(20, len(order) // 15)))

        def wobble(values: Floats) -> list[Floats]:
            # The difference between neighbours is free of the feature's own trend.
            return [np.diff(values[window]) for window in windows]

        def explained(name: str) -> float:
            pairs = zip(wobble(own), wobble(ranks(name)[order].astype(float)), strict=True)
            return sum(float((a @ b) ** 2 / (b @ b)) for a, b in pairs if b.any())

        def colourable(name: str) -> bool:
            if name == feature or name in self.subject.labels.privacy.private:
                return False
            return kind_of(cases[name]) != "categorical" or cases[name].nunique() <= 30

        used = self.importance.query("importance > 0")["feature"]
        first = next(filter(colourable, (name for name in known if name in cases)), None)
        return first or max(filter(colourable, used[:20]), key=explained, default=None)


class Shapley(Attribution[ShapleyPart]):
    """What `shapley` returns."""

    title = "Shapley values"

    @property
    def method(self) -> ShapleyMethod | dict[str, ShapleyMethod]:
        """How the values were computed: "exact", "sampling", "kernel" or "tree_path"."""
        return self._each(lambda part: part.method)

    @property
    def importance(self) -> pd.DataFrame:
        """Each feature's mean absolute contribution over the explained rows, largest first."""
        return self.aggregates()

    def details(
        self, kind: Literal["beeswarm", "dependence"], feature: str | Sequence[str] = ()
    ) -> pd.DataFrame:
        """Give the numbers behind a figure of many rows, without any single row.

        Parameters
        ----------
        kind : {"beeswarm", "dependence"}
            The figure.
        feature : str or list of str, optional
            The features of a dependence plot.

        Returns
        -------
        pandas.DataFrame
            Quantiles of each feature's contributions; or their mean in bins of the feature's values.
        """
        require_choice("kind of plot", kind, ("beeswarm", "dependence"))
        if kind == "beeswarm":
            return self._stacked(
                [spread_table(part.contributions, part.weights, "feature") for part in self.parts]
            )
        return self._stacked(
            [part.along([str(one) for one in np.atleast_1d(feature)]) for part in self.parts]
        )

    def _describe(self, part: ShapleyPart) -> str:
        told = row_by_row(part, ShapleyPart.reading) if part.few else [part.overview()]
        return " ".join([*told, part.precision()]).strip()

    def plot(
        self,
        ax: Axes | None = None,
        *,
        kind: Literal["waterfall", "beeswarm", "bar", "dependence"] | None = None,
        row: int | Sequence[int] | None = None,
        top: int = 10,
        feature: str | Sequence[str] | None = None,
        color: str | ShapleyInteractions | None = None,
    ) -> Axes:
        """Draw the contributions.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        kind : {"waterfall", "beeswarm", "bar", "dependence"}, optional
            By default "dependence" if ``feature`` is given, a waterfall for ``row`` or up to four rows, else
            a beeswarm.
        row : int or list of int, optional
            The explained rows to draw. By default, the first eight.
        top : int, default 10
            How many features to show.
        feature : str or list of str, optional
            The features of a dependence plot. By default, the most important.
        color : str or ShapleyInteractions, optional
            A second feature that colours a dependence plot. "auto" estimates which interacts most, and the
            result of `shapley_interactions` knows it.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots import swarms
        from ihml.plots.bars import ranked_bars

        if kind is None:
            few = row is not None or self.parts[0].few
            kind = "dependence" if feature is not None else "waterfall" if few else "beeswarm"
        require_choice("kind of plot", kind, ("waterfall", "beeswarm", "bar", "dependence"))
        require_count("top", top)
        if kind == "waterfall":
            return self._waterfall(ax, row, top, in_order=False)
        parts = self._named
        subject = self.subject
        if kind == "bar":
            series = {
                name: pd.DataFrame({"name": t["feature"].map(subject.labels.name), "value": t["importance"]})
                for name, t in zip(parts, (part.importance for part in parts.values()), strict=True)
            }
            label = f"mean absolute contribution to the {self._quantity[0]}"
            return ranked_bars(ax, series, label, unit=subject.unit, top=top)
        ranked = self.importance.groupby("feature", sort=False)["importance"].mean()
        ranked = ranked.sort_values(ascending=False, kind="stable").index
        clouds = {
            name: swarms.Cloud(part.subject, part.cases, part.contributions) for name, part in parts.items()
        }
        if kind == "beeswarm":
            return swarms.beeswarms(ax, clouds, list(ranked[:top]))
        features = [str(name) for name in np.atleast_1d(ranked[0] if feature is None else feature)]
        for name in features + ([color] if isinstance(color, str) and color != "auto" else []):
            require_choice("feature", name, ranked)
        shown = []
        for name in features:
            known = color.parts[0].partners(name) if isinstance(color, Result) else []
            for title, cloud in clouds.items():
                if name in cloud.values:
                    second = (
                        parts[title].partner(name, known)
                        if color == "auto" or isinstance(color, Result)
                        else color
                    )
                    shown.append((title, cloud, name, str(second) if str(second) in cloud.values else None))
        return swarms.dependence(ax, shown, titled=len(clouds) > 1)
