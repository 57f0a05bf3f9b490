"""The numbered checks."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from ihml.core.wording import counted
from ihml.results.base import Part, Result
from ihml.results.scores import TOO_FEW

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Finding(NamedTuple):
    """A fault of the model, with every flagged check that shows it. The first has the main evidence."""

    checks: Sequence[str]
    title: str
    evidence: str
    next_step: str


@dataclass(frozen=True, kw_only=True)
class FindingsPart(Part):
    limits: Sequence[str]  # for each line of the table, the words that complete "Flagged when"
    concerned: Mapping[str, Collection[str]]  # by check, the features that its flag is about
    flagged_on: Mapping[str, Sequence[str]]  # and the samples on which it is flagged
    faults: Sequence[Finding]


class Findings(Result[FindingsPart]):
    """What `findings` returns."""

    title = "Findings"

    @property
    def limits(self) -> pd.DataFrame:
        """For each check, its number, its title, and the ``limit`` at which it is flagged."""
        return self.parts[0].table[["number", "title"]].assign(limit=self.parts[0].limits)

    @property
    def faults(self) -> pd.DataFrame:
        """A line for each cause, with the flagged ``checks`` that show it. Checks 4 to 8 are no faults."""
        return self._stacked([pd.DataFrame(part.faults, columns=Finding._fields) for part in self.parts])

    @property
    def too_few(self) -> pd.Series:
        """For each line of the table, whether its check had too few rows to tell."""
        table = self.table
        return (table["status"] == "not run") & table["evidence"].str.contains(TOO_FEW, case=False)

    def about(self, feature: str) -> pd.DataFrame:
        """Find the flags that concern one feature.

        Parameters
        ----------
        feature : str
            Its column.

        Returns
        -------
        pandas.DataFrame
            Those lines of the first model's table.
        """
        part = self.parts[0]
        return part.table[[feature in part.concerned[check] for check in part.table["check"]]]

    def _describe(self, part: FindingsPart) -> str:
        counts = part.table["status"].value_counts().reindex(["flagged", "passed", "not run"], fill_value=0)
        text = "Of {}: {} flagged, {} passed and {} not run.".format(
            counted(len(part.table), "check"), *counts
        )
        return " ".join([text, *(f"{one.title}: {one.evidence}" for one in part.faults)])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each check's status, with a column for each model.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.groups import status_grid

        first = self.parts[0].table
        statuses = {name: part.table["status"] for name, part in self._named.items()}
        return status_grid(
            ax, pd.DataFrame(statuses).set_axis(first["number"].astype(str) + ". " + first["title"])
        )
