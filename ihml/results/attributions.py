"""Results about single rows: contributions that lead from a baseline to each prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
import pandas as pd

from ihml.core.binning import coarse_bins, means_by, split
from ihml.core.choices import BreakDownOrder, ShapleyMethod
from ihml.core.errors import require_choice, require_count, unknown
from ihml.core.features import kind_of
from ihml.core.rounding import snap_to_zero
from ihml.core.rows import Floats, Ints
from ihml.core.wording import sentence_case
from ihml.results.base import Part, Result
from ihml.results.importance import sizes
from ihml.results.tables import ranked, spread_table
from ihml.text.attributions import (
    MOST_ROWS_TOLD,
    contrast_rows,
    describe_break_down,
    describe_reasons,
    describe_shapley,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ihml.results.pairs import ShapleyInteractions


MOST_ROWS_DRAWN = 8
PARTNER_ROWS = 5000


@dataclass(frozen=True, kw_only=True)
class RowsPart(Part):
    rows: Ints  # the positions of the explained rows
    amount: ClassVar[str] = "contribution"  # the column that holds a feature's number

    def lines(self, place: int) -> pd.DataFrame:
        """Those of the table that belong to one of the ``rows``."""
        width = len(self.table) // len(self.rows)
        return self.table.iloc[place * width : (place + 1) * width]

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
        few = len(part.rows) <= MOST_ROWS_TOLD or part.ranking() is None
        return contrast_rows(part, other) if few else super()._contrast(part, other)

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
class ShapleyPart(AttributionPart):
    method: ShapleyMethod
    draws_are: str  # what a sampler drew, as ``samples`` calls it
    whole_background: bool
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
        return describe_shapley(part)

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
            few = row is not None or len(self.parts[0].rows) <= MOST_ROWS_TOLD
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


@dataclass(frozen=True, kw_only=True)
class BreakDownPart(AttributionPart):
    direction: BreakDownOrder


class BreakDown(Attribution[BreakDownPart]):
    """What `break_down` returns."""

    title = "Break Down"

    def _describe(self, part: BreakDownPart) -> str:
        return describe_break_down(part)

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


class AdverseReasons(RowResult[ReasonsPart]):
    """What `adverse_reasons` returns."""

    title = "Adverse reasons"

    @property
    def baseline(self) -> float | dict[str, float]:
        """The mean prediction over the background; with several models, a dict of it."""
        return self._each(lambda part: part.baseline)

    def _describe(self, part: ReasonsPart) -> str:
        return describe_reasons(part)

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
