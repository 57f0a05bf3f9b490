"""The results behind the checks, asked for as the chapters ask, so that a book computes each once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from ihml.explainer import Explainer
from ihml.methods.effects.partial_dependence import pd_importance
from ihml.diagnostics.performance import Performance, performance
from ihml.methods.importance.permutation import permutation_importance
from ihml.results.base import Result

# A leading feature is among this many, and has this share of the largest importance.
LEADERS, LEADING_SHARE = 8, 0.1


class Verdict(NamedTuple):
    flagged: bool
    evidence: str


class Lacking(Exception):
    """A check cannot run. The message completes "Not run, because"."""


@dataclass
class Evidence:
    ex: Explainer
    test: Explainer | None
    rows: Sequence[int] | None
    directions: Mapping[Any, str]
    groups: Sequence[str]
    time: str | None
    options: Mapping[str, Mapping[str, Any]]
    scale: str | None

    def arguments(self, method: str) -> dict[str, Any]:
        return {key: value for key, value in self.options.get(method, {}).items() if key != "groups"}

    def names(self, features: Any) -> list[str]:
        return [self.ex.labels.name(feature) for feature in features]

    @property
    def held_out(self) -> Explainer:
        return self.test if self.test is not None and self.test.has_target else self.ex

    @property
    def where(self) -> str:
        return "on the test data" if self.held_out is self.test else "on rows not known to be held out"

    def require_target(self, ex: Explainer) -> None:
        if not ex.has_target:
            raise Lacking("no target was given")

    def require_test(self) -> None:
        self.require_target(self.held_out)
        if self.held_out is not self.test:
            raise Lacking("no test table with a target was given")

    def require_pair(self) -> None:
        if len(self.ex.features) < 2:
            raise Lacking("the model has only one feature")

    def require_rows(self, ex: Explainer, least: int) -> None:
        if len(ex.rows) < least:
            raise Lacking(f"it needs {least} rows or more")

    @cached_property
    def scores(self) -> Performance:
        self.require_target(self.held_out)
        return performance(self.held_out, reference=self.ex, time=self.time)

    @cached_property
    def ranking(self) -> Result:
        if self.ex.has_target:
            return permutation_importance(self.ex, **self.arguments("permutation"))
        return pd_importance(self.ex, **self.arguments("effects"))

    @cached_property
    def importance(self) -> pd.Series:
        """By feature, the largest first. Zero where the feature changes nothing."""
        sizes = self.ranking.table.groupby("feature", sort=False)["importance"].mean()
        sizes -= self.ranking.parts[0].facts.get("compare") == "ratio"
        return sizes.sort_values(ascending=False, kind="stable")

    @property
    def leaders(self) -> list[str]:
        sizes = self.importance[:LEADERS]
        return list(sizes.index[sizes > max(0, LEADING_SHARE * sizes.max())])

    @cached_property
    def cases(self) -> dict[int, Explainer]:
        """The explained rows. With several classes, each has the explainer of the class predicted for it."""
        ex, rows = self.ex, self.rows
        if rows is None:
            pool = ex.sampling.sample(5000).positions
            first = ex.predict(pool).reshape(len(pool), -1)[:, 0]
            rows = pool[[first.argmax(), first.argmin()]].tolist()
        if len(ex.outputs) == 1:
            return dict.fromkeys(rows, ex)
        return {row: ex.for_output(ex.classes[ex.outputs[ex.predict([row]).argmax()]]) for row in rows}
