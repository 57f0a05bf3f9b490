"""Every feature at a glance, one feature in depth, and the features that a Pipeline makes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from ihml.core.curves import Curve
from ihml.core.errors import require_choice
from ihml.core.rows import Floats
from ihml.core.subject import Subject
from ihml.core.wording import Markup, percent
from ihml.results.bands import BandsPart
from ihml.results.base import Part, Result
from ihml.results.effects import CurvesPart, DirectionsPart
from ihml.results.tables import curve_table
from ihml.text.curves import course
from ihml.text.features import contrast_overviews, describe_made, describe_overview, describe_profile

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True)
class OverviewPart(Part):
    subjects: Mapping[Any, Subject]  # by class
    curves: Mapping[Any, Mapping[str, Curve]]  # by class and feature
    moved: Mapping[str, Any]  # by feature, the class that it moves most
    leading: Sequence[str]
    noise: pd.Series  # in each importance
    ranked_by: str

    def of(self, feature: str) -> tuple[Subject, Curve]:
        return self.subjects[self.moved[feature]], self.curves[self.moved[feature]][feature]

    def beside(self, first: OverviewPart) -> dict[str, Curve]:
        """This model's curves for the features and classes that lead in the first one."""
        found = {name: self.curves.get(first.moved[name], {}).get(name) for name in first.leading}
        return {name: curve for name, curve in found.items() if curve is not None}


class FeatureOverview(Result[OverviewPart]):
    """What `feature_overview` returns."""

    title = "Feature overview"

    @property
    def leading(self) -> list[str]:
        """The first model's leading features, the most important first."""
        return list(self.parts[0].leading)

    @property
    def ranked_by(self) -> str:
        """What the importance measures, in words that complete "in order of"."""
        return self.parts[0].ranked_by

    @property
    def curves(self) -> pd.DataFrame:
        """The numbers of the figure: feature, value and prediction, with the feature's importance."""
        tables = []
        for part in self.parts:
            curves = list(part.beside(self.parts[0]).values())
            table = curve_table(curves, "prediction") if curves else part.table[:0][["feature"]]
            sizes = part.table.set_index("feature")["importance"]
            if len(part.subjects) > 1:
                table.insert(0, "class", table["feature"].map(self.parts[0].moved))
            tables.append(table.assign(importance=table["feature"].map(sizes)))
        return self._stacked(tables)

    def worded(self) -> pd.DataFrame:
        """Word the features, for a table.

        Returns
        -------
        pandas.DataFrame
            A line for each feature of the first model. Its importance is a share of the largest, and its
            curve a small picture in Markdown, on one scale for all.
        """
        from ihml.plots.sparklines import sparkline

        part, lines = self.parts[0], []
        largest = part.table["importance"].max()
        widest = (part.table["highest"] - part.table["lowest"]).max()
        for rank, line in enumerate(part.table.to_dict("records"), 1):
            subject, curve = part.of(line["feature"])
            hidden = line["feature"] in subject.labels.privacy.private
            curve = curve.drawn(panels=2)
            steady = line["direction"] in ("rises", "falls")
            heights = curve.mean[[0, curve.grid.known - 1]] if steady else (line["lowest"], line["highest"])
            ends = dict.fromkeys(map(subject.about, heights))
            share = max(0, line["importance"]) / largest if largest > 0 else 0
            lines.append(
                {
                    "No.": str(rank),
                    "Feature": subject.labels.name(line["feature"]),
                    "Importance": percent(round(share, 2)).replace(".0%", "%"),
                    **({"Class": str(subject.output)} if "class" in line else {}),
                    "Curve": "" if hidden else Markup(f"![Curve]({sparkline(curve, widest)})"),
                    "Direction": line["direction"],
                    "Range": "" if hidden else " to ".join(ends),
                }
            )
        return pd.DataFrame(lines, dtype=object)

    def _describe(self, part: OverviewPart) -> str:
        return describe_overview(part)

    def _contrast(self, part: OverviewPart, other: OverviewPart) -> str:
        return contrast_overviews(part, other)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw a small curve for each leading feature, in order of importance and on one scale.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.features import small_curves

        first = self.parts[0]
        series = {name: part.beside(first) for name, part in self._named.items()}
        return small_curves(ax, series, {name: first.of(name)[0] for name in first.leading})


class Partner(NamedTuple):
    feature: str | None  # None where no interaction counts
    curves: Mapping[str, Curve]  # by its bin or level
    subject: Subject  # of the interactions


@dataclass(frozen=True, kw_only=True)
class ProfilePart(CurvesPart):
    band: Floats  # (2, points)
    distribution: pd.DataFrame
    missing: float
    fit: BandsPart | None
    partner: Partner | None
    directions: DirectionsPart | None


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
        return describe_profile(part)

    def _contrast(self, part: CurvesPart, other: CurvesPart) -> str:
        return (
            f"In {other.subject.model}, {course(other.subject, other.curves[0].drawn(panels=2), 'the curve')}"
        )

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
        partner = (own.partner.feature, own.partner.curves) if own.partner and own.partner.feature else None
        fit = None if own.fit is None else (own.fit.table, own.fit.measured)
        series = {name: part.curves[0] for name, part in self._named.items()}
        return profile_panels(
            ax, series, Profile(own.subject, own.band, own.distribution, fit, partner, wrong)
        )


@dataclass(frozen=True, kw_only=True)
class MadePart(Part):
    withheld: int  # words that too few rows have to be shown


class EngineeredFeatures(Result[MadePart]):
    """What `engineered_features` returns."""

    title = "Engineered features"

    def _describe(self, part: MadePart) -> str:
        return describe_made(part)

    def plot(self, ax: Axes | None = None, *, kind: str | None = None, top: int = 15) -> Axes:
        """Draw the most important as bars, to the right where more of one raises the prediction.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        kind : {"word", "column"}, optional
            Draw only the words, or only the other columns.
        top : int
            How many to show.

        Returns
        -------
        matplotlib.axes.Axes
            The axes.
        """
        from ihml.plots.bars import ranked_bars

        require_choice("kind", kind, (None, "word", "column"))
        series = {}
        for name, part in self._named.items():
            table = part.table[(part.table["kind"] == kind) | (kind is None)]
            signed = table["importance"].where(table["direction"] == "rises", -table["importance"])
            series[name] = table.assign(name=table["term"], value=signed)
        quantity, unit = self._quantity
        label = f"mean size of the effect on the {quantity}; to the left where more lowers it"
        return ranked_bars(ax, series, label, unit=unit, top=top, signed=True)
