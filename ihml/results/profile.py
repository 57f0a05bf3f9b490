"""One feature in depth."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from ihml.core.binning import OTHER
from ihml.core.curves import Curve
from ihml.core.rows import Floats
from ihml.core.wording import MISSING
from ihml.results.bands import BandsPart, beyond_chance
from ihml.results.base import Result
from ihml.results.directions import DirectionsPart
from ihml.results.effects import CurvesPart
from ihml.results.reading import MOSTLY, course, steady_way, widest_course
from ihml.results.scores import level
from ihml.results.tables import curve_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

UNLIKE = 2 / 3  # the ratio between two groups' effects under which a sentence quotes them
BEYOND_BIAS = 2  # a bin's miss is news from this many times the miss that all bins share


class Partner(NamedTuple):
    feature: str
    curves: Mapping[str, Curve]  # by its bin or level


@dataclass(frozen=True, kw_only=True)
class ProfilePart(CurvesPart):
    band: Floats  # (2, points)
    distribution: pd.DataFrame
    fit: BandsPart | None
    partner: Partner | None
    directions: DirectionsPart | None

    @property
    def name(self) -> str:
        return self.subject.labels.name(self.curves[0].grid.feature)

    def about_partner(self) -> str:
        if self.partner is None:
            return ""
        subject, other = self.subject, self.subject.labels.name(self.partner.feature)
        words = {MISSING: "missing", OTHER: "one of its rarer levels"}
        curves = {words.get(group, group): one.known for group, one in self.partner.curves.items()}
        ways = {
            steady_way(one, MOSTLY): group
            for group, one in curves.items()
            if not (one.is_flat or one.grid.by_level)
        }
        if {"rises", "falls"} <= ways.keys():
            return (
                f"The curve of {self.name} rises where {other} is {ways['rises']}, and falls where {other} "
                f"is {ways['falls']}."
            )
        spans = pd.Series({group: 0 if curve.is_flat else curve.span for group, curve in curves.items()})
        if spans.min() >= UNLIKE * spans.max():
            return ""
        return (
            f"Across its values, {self.name} moves the average by about {subject.distance(spans.max())} "
            f"where {other} is {spans.idxmax()}, but by only {subject.distance(spans.min())} "
            f"where {other} is {spans.idxmin()}."
        )

    def about_fit(self) -> str:
        """The widest miss that neither chance nor the model's overall bias accounts for."""
        if self.fit is None or self.fit.table.empty:
            return ""
        subject, bins = self.fit.subject, self.fit.table
        misses = bins["predicted"] - bins["actual"]
        bias = np.average(misses, weights=bins["weight"])
        news = beyond_chance(bins) & beyond_chance(bins, bias)
        news &= (misses * bias < 0) | (misses.abs() > BEYOND_BIAS * abs(bias))
        if not news.any():
            return ""
        worst = bins.loc[misses[news].abs().idxmax()]
        where = str(worst["value"]).replace(MISSING, "missing")
        return (
            f"Where {self.name} is {where}, the predictions clearly miss: they average "
            f"{level(subject, worst['predicted'])} against an actual {level(subject, worst['actual'])}."
        )


class FeatureProfile(Result[CurvesPart]):
    """What `feature_profile` returns."""

    title = "Feature profile"

    @property
    def _own(self) -> ProfilePart:
        assert isinstance(self.parts[0], ProfilePart)
        return self.parts[0]

    def aggregates(self) -> pd.DataFrame:
        """Give the numbers of every panel.

        Returns
        -------
        pandas.DataFrame
            One table, whose column ``panel`` is "effect", "partner", "distribution" or "actual".
        """
        own, name = self._own, self._own.curves[0].grid.feature
        tables = [self.table.assign(panel="effect")]
        for group, curve in own.partner.curves.items() if own.partner else ():
            where = f"{own.partner.feature}: {group}" if own.partner else ""
            tables.append(curve_table([curve], "prediction").assign(panel="partner", among=where))
        bins = own.distribution.rename(columns={"level": "bin", "low": "from", "high": "to"})
        tables.append(bins.assign(panel="distribution", feature=name))
        if own.fit is not None:
            fit = own.fit.table.rename(columns={"value": "bin", "predicted": "prediction"})
            tables.append(fit.assign(panel="actual"))
        table = pd.concat([one.astype(object) for one in tables], ignore_index=True)
        return table[["panel", *table.columns.drop("panel")]]

    def _describe(self, part: ProfilePart) -> str:
        reading = widest_course(part.subject, part.curves, f"the average {part.subject.quantity}")
        expected = part.directions.about(part.curves[0].grid.feature) if part.directions else ""
        return " ".join(filter(None, [reading, part.about_partner(), expected, part.about_fit()]))

    def _contrast(self, part: CurvesPart, other: CurvesPart) -> str:
        return f"In {other.subject.model}, {course(other.subject, other.curves[0], 'the average')}."

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the effect, the effect by its partner, the distribution, and actual against predicted.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The first of the panels.
        """
        from ihml.plots.features import Profile, profile_panels

        own, wrong = self._own, None
        if own.directions is not None and own.directions.table["share"].iloc[0]:
            grid, step = next(iter(own.directions.steps.values()))
            wrong = grid, step, own.directions.table["direction"].iloc[0] == "increasing"
        fit = None if own.fit is None else (own.fit.table, own.fit.measured)
        series = {name: part.curves[0] for name, part in self._named.items()}
        return profile_panels(
            ax, series, Profile(own.subject, own.band, own.distribution, fit, own.partner, wrong)
        )
