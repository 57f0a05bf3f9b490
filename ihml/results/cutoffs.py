"""What each cut-off selects, catches and costs, and whether another would be cheaper."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from ihml.core.intervals import Answer, Estimate, answer
from ihml.core.wording import number, percent, within
from ihml.results.base import Part, Result
from ihml.results.phrases import rows_of
from ihml.results.scores import cut_off, interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHARES_SELECTED = 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7
# Neighbouring cut-offs select nearly the same rows, so the search among all is like this many separate tests.
SEARCHED = 10
WORTHWHILE = 0.025  # a saving, as a share of the cost in use


@dataclass(frozen=True, kw_only=True)
class CutoffsPart(Part):
    threshold: float  # the explainer's own
    costs: tuple[float, float] | None  # of a false positive, and of a false negative
    prevalence: float
    choices: pd.DataFrame  # empty without costs

    @property
    def own(self) -> pd.Series:
        return self.table.set_index("threshold").loc[self.threshold]

    def about_own(self) -> str:
        own, subject = self.own, self.subject
        share = percent(own["selected"]) if own["selected"] else "none"
        text = (
            f"At the cut-off of {cut_off(self.threshold)}, the model {subject.selects} for {share} of the "
            f"{rows_of(self)}."
        )
        if not self.prevalence:
            return f"{text} There are no {subject.members}."
        if not own["selected"]:
            return f"{text} Yet {percent(self.prevalence)} {subject.is_in_class}."
        return (
            f"{text} Of these, {percent(own['precision'])} {subject.is_in_class}, against "
            f"{percent(self.prevalence)} of all. That catches {percent(own['recall'])} of the "
            f"{subject.members}."
        )

    def about_changing(self) -> str:
        lines = self.choices.set_index("choice")
        savings = {name: Estimate(*line[["saving", "low", "high"]]) for name, line in lines[1:].iterrows()}
        if not savings["cheapest"].value > 0:
            return "No other cut-off is cheaper on these rows."
        limit, best = WORTHWHILE * self.own["cost"], lines.loc["cheapest"]
        text = (
            f"The cheapest cut-off on these rows, {cut_off(best['threshold'])}, selects "
            f"{self.subject.labels.counted(int(best['selected']))} in place of "
            f"{lines['selected']['in use']:,.0f}, and saves "
            f"{interval(savings['cheapest'], tests=SEARCHED, noun=f'per {self.subject.labels.noun}')}."
        )
        verdicts = {
            Answer.YES: (
                "Changing is worthwhile, even allowing for the cut-off having been chosen on these rows."
            ),
            Answer.TOO_FEW: (
                "There are too few rows to tell whether changing would save anything on new ones."
            ),
            Answer.NO: f"That saving is under {percent(WORTHWHILE)} of the cost, too little to change for.",
        }
        found = answer(savings["cheapest"], limit, SEARCHED)
        if found is Answer.TOO_FEW and savings["cheapest"].sign:
            return f"{text} The saving is beyond chance, but may be too little to change for."
        return f"{text} {verdicts[found]}"


class Cutoffs(Result[CutoffsPart]):
    """What `cutoffs` returns."""

    title = "Cut-offs"

    @property
    def choices(self) -> pd.DataFrame:
        """With costs: the cut-off in use, the one that they imply and the cheapest, with their ``saving``."""
        return self._stacked([part.choices for part in self.parts])

    def worded_choices(self) -> pd.DataFrame:
        """Word ``choices``, for a table.

        Returns
        -------
        pandas.DataFrame
            For the first model, a line for each of the three cut-offs.
        """
        names = {"in use": "In use", "implied": "Implied by the costs", "cheapest": "Cheapest on these rows"}
        lines = []
        for line in self.parts[0].choices.itertuples():
            saving = "{} ({} to {})".format(*within(line.high - line.low, (line.saving, line.low, line.high)))
            counts = (f"{count:,}" for count in (line.selected, line.caught, line.wrongly_selected))
            cells = (
                cut_off(line.threshold),
                *counts,
                number(line.cost),
                saving if line.high > line.low else "–",
            )
            lines.append((names[line.choice], *cells))
        header = ["Choice", "Cut-off", "Selected", "Caught", "Wrongly selected", "Cost per row", "Saving"]
        return pd.DataFrame(lines, columns=header)

    def worded(self) -> pd.DataFrame:
        """Word some of the cut-offs, for a table.

        Returns
        -------
        pandas.DataFrame
            For the first model: its own cut-off, and those that select 1%, 2%, 5%, 10% and so on.
        """
        part = self.parts[0]
        near = [(part.table["selected"] - share).abs().idxmin() for share in SHARES_SELECTED]
        table = part.table[part.table.index.isin(near) | (part.table["threshold"] == part.threshold)]
        cells = {
            "Cut-off": [
                cut_off(one) + (" (in use)" if one == part.threshold else "") for one in table["threshold"]
            ]
        }
        for name in ("selected", "precision", "recall", "false_positive_rate"):
            shares = table[name].map("{:.1%}".format, na_action="ignore").fillna("–")
            cells[name.capitalize().replace("_", " ")] = shares.tolist()
        return pd.DataFrame(
            cells | ({"Cost per row": list(map(number, table["cost"]))} if part.costs else {})
        )

    @property
    def headline(self) -> str:
        """What the first model's own cut-off does."""
        return self.parts[0].about_own()

    def _describe(self, part: CutoffsPart) -> str:
        if part.costs is None:
            return part.about_own()
        plain = min(part.costs[0] * (1 - part.prevalence), part.costs[1] * part.prevalence)
        return (
            f"{part.about_own()} Mistakes cost {number(part.own['cost'])} per {part.subject.labels.noun}, "
            f"against {number(plain)} for the cheaper of selecting all and none. {part.about_changing()}"
        )

    def _contrast(self, part: CutoffsPart, other: CutoffsPart) -> str:
        own = other.own
        text = f"At {cut_off(other.threshold)}, {other.subject.model} selects {percent(own['selected'])}"
        if other.prevalence:
            text += f" and catches {percent(own['recall'])}"
        return f"{text}, at a cost of {number(own['cost'])}." if other.costs else f"{text}."

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the shares selected, caught and rightly selected, and any cost, against the cut-off.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.validation import cut_off_panels

        drawn = {name: (part.table, part.threshold) for name, part in self._named.items()}
        return cut_off_panels(ax, drawn, self.subject)
