"""What a check is given: one model's choices and what its owner expects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from ihml.core.choices import Direction
from ihml.core.intervals import Answer
from ihml.core.outcomes import Outcomes
from ihml.core.thresholds import FEW_EVENTS, SMALL
from ihml.diagnostics.choices import Choices, table_name
from ihml.explainer import Explainer
from ihml.methods.interactions.friedman import h_statistic
from ihml.methods.outcomes import outcomes, scored_rows
from ihml.results.performance import PerformancePart

# A leading feature is among this many, and has this share of the largest importance.
LEADERS, LEADING_SHARE = 8, 0.1


class Verdict(NamedTuple):
    answer: Answer
    evidence: str
    features: Sequence[str] = ()  # those that a flag is about
    cause: str = ""  # a sentence, where the model itself shows a likely cause of a flag


def flag_if(is_found: bool) -> Answer:
    """For a check in which chance plays no part."""
    return Answer.YES if is_found else Answer.NO


class Lacking(Exception):
    """A check cannot run. The message completes "Not run, because"."""


class TooFew(Lacking):
    """It lacks only rows or events."""


@dataclass
class Evidence(Choices):
    directions: Mapping[str, Direction] = field(default_factory=dict)
    groups: Sequence[str] = ()

    def by_sample(self, with_target: bool) -> dict[str, Evidence]:
        """The same, with one test table at a time; and with none, for out-of-fold scores."""
        found = {
            table_name(name): replace(self, tables={name: some})
            for name, some in self.tables.items()
            if some[0].has_target or not with_target
        }
        if self.ex.out_of_fold or not found:
            alone = replace(self, tables={})
            found[alone.sample.name] = alone
        return found

    @property
    def scored(self) -> Explainer:
        return self.sample.explainers[0]

    def names(self, features: Any) -> list[str]:
        return [self.ex.labels.name(feature) for feature in features]

    @property
    def where(self) -> str:
        return f"on {self.sample.name}" if self.sample.held_out else "on rows not known to be held out"

    def require_target(self, ex: Explainer) -> None:
        if not ex.has_target:
            raise Lacking("no target was given")

    def require_test(self) -> None:
        self.require_target(self.scored)
        if self.sample.overlap:
            raise Lacking(f"many rows of {self.sample.name} are also training rows, and so are not held out")
        if not self.sample.held_out:
            raise Lacking("no test table with a target was given")

    def require_pair(self) -> None:
        if len(self.ex.features) < 2:
            raise Lacking("the model has only one feature")

    def require_rows(self, ex: Explainer, least: int) -> None:
        if len(ex.rows) < least:
            raise TooFew(f"it needs {least} rows or more")

    def judged_rows(self, ex: Explainer | None = None) -> Outcomes:
        """The predictions and outcomes of the scored sample, or of ``ex``, if there are enough to judge."""
        self.require_target(ex := ex or self.scored)
        seen = outcomes(ex, scored_rows(ex))
        if len(seen) < SMALL:
            raise TooFew(f"it needs {SMALL} rows with a target or more")
        if seen.actual.min() == seen.actual.max():
            raise Lacking("the target is the same in every row")
        if seen.is_too_little:
            raise TooFew(f"it needs {FEW_EVENTS} independent events or more, and has {seen.events}")
        return seen

    @property
    def performance(self) -> PerformancePart:
        self.require_target(self.scored)
        return self.scores.parts[0]

    @cached_property
    def importance(self) -> pd.Series:
        """By feature, the largest first. Zero where the feature changes nothing."""
        sizes = pd.concat([part.ranking()["size"] for part in self.ranking.parts])
        return sizes.groupby(level=0, sort=False).mean().sort_values(ascending=False, kind="stable")

    @cached_property
    def idle(self) -> list[str]:
        """The features that change no prediction."""
        ex, idle = self.ex, self.importance.index[self.importance == 0]
        if len(idle) and not ex.has_target and len(ex.features) > 1:  # a flat average can hide an interaction
            strength = h_statistic(ex, scale=self.scale).table.groupby("feature")["strength"].max()
            idle = idle[strength[idle] == 0]
        return list(idle)

    @property
    def leading(self) -> list[str]:
        sizes = self.importance[:LEADERS]
        return list(sizes.index[sizes > max(0, LEADING_SHARE * sizes.max())])
