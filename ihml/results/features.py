"""Every feature at a glance."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ihml.core.curves import Curve
from ihml.core.rows import Floats
from ihml.core.subject import Subject
from ihml.core.wording import Markup, listed, percent, sentence_case
from ihml.results.base import Part, Result
from ihml.results.lookup import levels_covered, look_up_table
from ihml.results.reading import contrast_curves, course, heights_in_words
from ihml.results.tables import curve_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOLD = 3  # features that get a sentence each


@dataclass(frozen=True, kw_only=True)
class OverviewPart(Part):
    subjects: Mapping[Any, Subject]  # by class
    curves: Mapping[Any, Mapping[str, Curve]]  # by class and feature
    whole: Mapping[str, Curve]  # by feature, with every level
    rows: Mapping[str, Floats]  # at each point of those that may be shown
    moved: Mapping[str, Any]  # by feature, the class that it moves most
    leading: Sequence[str]
    noise: pd.Series  # in each importance
    ranked_by: str
    caveats: Mapping[str, Sequence[str]]  # by feature, the clauses that its reading needs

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

    @property
    def values(self) -> pd.DataFrame:
        """The first model's whole curves: feature, value, prediction, and the rows at or nearest to it."""
        part = self.parts[0]
        if not part.rows:
            return pd.DataFrame(columns=["feature", "value", "prediction", "rows"])
        table = curve_table([part.whole[name] for name in part.rows], "prediction")
        if len(part.subjects) > 1:
            table.insert(0, "class", table["feature"].map(part.moved))
        return table.assign(rows=pd.array(np.concatenate(list(part.rows.values())), dtype="Int64"))

    def worded_values(
        self, features: int | None = None, levels: int | None = None
    ) -> dict[str, pd.DataFrame]:
        """Word ``values``, for `Book.look_up`.

        Parameters
        ----------
        features : int, optional
            How many features to word, the most important first. By default, all.
        levels : int, optional
            How many levels of each: the commonest, with the highest and the lowest. By default, all.

        Returns
        -------
        dict
            A table for each feature whose values may be shown.
        """
        part, tables = self.parts[0], {}
        for name in list(part.rows)[:features]:
            subject = part.subjects[part.moved[name]]
            few = f"under {subject.labels.privacy.smallest_group}"
            rows = [few if np.isnan(count) else f"{count:,.0f}" for count in part.rows[name]]
            header = f"Average {subject.quantity}"
            more = {sentence_case(subject.labels.plural): rows}
            tables[name] = look_up_table(subject, part.whole[name], header, levels, more)
        return tables

    def worded(self) -> pd.DataFrame:
        """Word the features, for a table.

        Returns
        -------
        pandas.DataFrame
            A line for each feature of the first model. Its importance is a share of the largest, and its
            curve a small picture in Markdown, on its own scale.
        """
        from ihml.plots.sparklines import sparkline

        part, lines = self.parts[0], []
        largest = part.table["importance"].max()
        for rank, line in enumerate(part.table.to_dict("records"), 1):
            subject, curve = part.of(line["feature"])[0], part.whole[line["feature"]]
            hidden = line["feature"] in subject.labels.privacy.private
            ends = dict.fromkeys(heights_in_words(subject, (line["lowest"], line["highest"])))
            share = max(0, line["importance"]) / largest if largest > 0 else 0
            lines.append(
                {
                    "No.": str(rank),
                    "Feature": subject.labels.name(line["feature"]),
                    "Importance": percent(round(share, 2)).replace(".0%", "%"),
                    **({"Class": subject.class_title} if "class" in line else {}),
                    "Curve": "" if hidden else Markup(f"![Curve]({sparkline(curve)})"),
                    "Direction": line["direction"],
                    "Lowest to highest": "" if hidden else " to ".join(ends) + levels_covered(curve.grid),
                }
            )
        return pd.DataFrame(lines, dtype=object)

    def _describe(self, part: OverviewPart) -> str:
        sizes, labels = part.table.set_index("feature")["importance"], part.subject.labels
        if not (part.table["highest"] > part.table["lowest"]).any() and not (sizes > 0).any():
            return f"No feature moves the {part.of(sizes.index[0])[0].quantity}."
        told, openings = [], ["The model relies most on", "Next comes", "Then comes"]
        private = [name for name in sizes.index[:TOLD] if name in labels.privacy.private and sizes[name] > 0]
        if private:
            told.append(
                f"The leading features include {listed(map(labels.name, private))}, of which no value may "
                "be shown."
            )
            openings[0] = "Of the others, the model relies most on"
        for place, (name, opening) in enumerate(zip(part.leading, openings, strict=False)):
            subject, curve = part.of(name)
            quantity = f"the average {subject.quantity}"
            if place and len(part.subjects) == 1:
                quantity = "the probability" if subject.classifier else "the prediction"
            reading = course(subject, curve, quantity, "it")
            caveats = f"; but {', and '.join(part.caveats[name])}" if part.caveats[name] else ""
            told.append(f"{opening} {labels.name(name)}: {reading}{caveats}.")
        if len(part.leading) > 1:
            first, second = part.leading[:2]
            if sizes[first] - part.noise[first] < sizes[second] + part.noise[second]:
                told.append("Which feature comes first could be chance.")
        clear = sizes.index[sizes > part.noise]
        if clear.empty and part.leading:
            told.append("The importance of every feature could be chance.")
        elif unsure := [name for name in part.leading[:TOLD] if name not in clear]:
            told.append(
                f"The importance of {listed(map(labels.name, unsure))} is too uncertain to tell from none."
            )
        return " ".join(told)

    def _contrast(self, part: OverviewPart, other: OverviewPart) -> str:
        curves = [part.of(name)[1] for name in part.leading]
        return contrast_curves(other.subject, curves, other.beside(part)) if curves else ""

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
