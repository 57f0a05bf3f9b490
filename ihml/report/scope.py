"""What a book's chapters look at: which models, tables, features and rows."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

import ihml

from ihml.core.errors import IhmlError, NotApplicable
from ihml.explainer import Explainer
from ihml.results.base import Result
from ihml.core.rows import Ints
from ihml.report.page import Page
from ihml.report.study import Study

MOST_CLASSES = 10
EXAMPLE_ROWS = 4


@dataclass(frozen=True)
class Case:
    """A row to be explained. With several classes, its explainers are for the class predicted for it."""

    row: int
    name: str  # "row 1824", or "row 16 (Application A0017)"
    reason: str
    explainers: list[Explainer]

    @property
    def title(self) -> str:
        return f"R{self.name[1:]}" + ("" if self.reason.startswith("chosen") else f": {self.reason}")

    def explained_by(self, ex: Explainer) -> Explainer:
        return next(one for one in self.explainers if one.name == ex.name)


class Scope(Page):
    def __init__(self, study: Study) -> None:
        super().__init__(study.explainers[0].labels, study.settings.row_tables, study.settings.n_jobs)
        self.study, self.settings, self.rows = study, study.settings, study.rows
        self.explainers = with_commonest_classes(study.explainers)
        self.tests = with_commonest_classes(study.tests, like=self.explainers[0])
        self.ex = self.explainers[0]
        names, classes = [ex.name for ex in self.explainers], list(map(str, self.ex.classes))
        self.lead_ins = [*names, *classes, *(f"{name}: {label}" for name in names for label in classes)]
        self.test = self.tests[0] if self.tests else None
        self.held_out = self.tests if self.test and self.test.has_target else self.explainers
        self.has_target = self.ex.has_target
        self.has_link = all(ex.model.additive_scale == "link" for ex in self.explainers)
        self.time_column = self.settings.data.time_column
        self.target_name = self.ex.subjects(self.ex.output())[0].target_name
        self.data_name = "the training data" if self.tests else "the data"
        self.held_out_name = "the test data" if self.held_out is self.tests else self.data_name

    def select(self, query: str) -> Ints:
        return self.study.select(query)

    def options(self, method: str, *, without: str = "") -> dict[str, Any]:
        """The keyword arguments that the settings give a method."""
        given = getattr(self.settings.methods, method).options
        return {key: value for key, value in given.items() if key != without}

    def supporting(self, method: Callable[[Explainer], Result]) -> list[Explainer]:
        """The explainers to whose model a method applies."""
        found = []
        for ex in self.explainers:
            with suppress(NotApplicable):
                method(ex)
                found.append(ex)
        return found

    @cached_property
    def ranking(self) -> Result:
        """The importance that decides which features get figures."""
        if self.has_target:
            return ihml.permutation_importance(
                self.explainers, **self.options("permutation", without="groups")
            )
        return ihml.pd_importance(self.explainers, **self.options("effects"))

    @cached_property
    def top_features(self) -> list[str]:
        """Those that the settings name, else the most important that every model has."""
        explain = self.settings.explain
        return explain.features or self.leaders(self.ranking, "importance")[: explain.top_features]

    @property
    def ice_features(self) -> list[str]:
        """Curves read best along numbers, so numeric features go first."""
        panels = len(self.explainers) * len(self.ex.outputs)
        ordered = sorted(self.top_features, key=lambda name: self.ex.feature(name).categorical)
        return ordered[: 4 if panels == 1 else 3 if panels == 2 else 2]

    def leaders(self, result: Result, column: str, of: str = "feature") -> list[str]:
        """The features that every model has and that may be shown, from the largest ``column`` down."""
        shared = set.intersection(*(set(ex.features) for ex in self.explainers))
        if not shared:
            raise IhmlError("The models have no feature in common. Build a book for each of them.")
        shared = shared - self.labels.privacy.private or shared
        means = result.table.groupby(of, sort=False)[column].mean()
        return [name for name in means.sort_values(ascending=False, kind="stable").index if name in shared]

    def strongest(self, overall: Result) -> str | None:
        """The feature that interacts most, unless none does."""
        return self.leaders(overall, "strength")[0] if (overall.table["h"] > 1e-4).any() else None

    def leading_pairs(self, partners: Result) -> list[tuple[str, str]]:
        first = partners.table["feature"].iloc[0]
        return [(first, second) for second in self.leaders(partners, "strength", of="feature_2")[:5]]

    def joint_pairs(self, strongest: list[tuple[str, str]]) -> Iterator[tuple[tuple[str, ...], str]]:
        """The pairs that the settings name, then the strongest if they lack it; each with why it is drawn."""
        named = [tuple(pair) for pair in self.settings.explain.pairs]
        leading = [set(pair) for pair in strongest[:1]]
        for pair in named + [pair for pair in strongest[:1] if set(pair) not in map(set, named)]:
            yield pair, "the strongest pair above" if set(pair) in leading else "a pair that the author chose"

    def among(self, query: str) -> list[Explainer]:
        """The explainers on the rows that match a query, so that grids cover only those rows' values."""
        positions = self.select(query)
        return [ex.among(positions) for ex in self.explainers]

    def weight_effect_views(self, ex: Explainer) -> Iterator[tuple[str, dict[str, Any], str]]:
        """A name, the arguments of ``plot`` and a caption for each figure of a linear model's effects."""
        name = self.labels.name
        yield "strips", {"kind": "strips"}, "What each of the leading terms adds to each row’s output."
        yield "importance", {"kind": "importance"}, "The mean size of each term’s weight effect."
        numeric = [one for one in self.top_features if not ex.feature(one).categorical]
        for feature in numeric[:1]:
            yield "feature", {"kind": "feature", "feature": feature}, f"The weight effect of {name(feature)}."
        for pair in self.settings.explain.pairs[:1]:
            caption = f"The total weight effect of {name(pair[0])} and {name(pair[1])}."
            yield "pair", {"kind": "pair", "feature": pair}, caption

    @cached_property
    def cases(self) -> list[Case]:
        cases = []
        for row, reason in self.study.row_reasons.items():
            explainers = self.explainers
            if len(self.ex.outputs) > 1:
                likeliest = self.ex.classes[self.study.explainers[0].predict([row]).argmax()]
                explainers = [ex.for_output(likeliest) for ex in explainers]
            name = f"row {row}"
            if column := self.settings.data.id_column:
                name += f" ({self.labels.name(column)} {self.ex.table[column].iloc[row]})"
            cases.append(Case(row, name, reason, explainers))
        return cases

    @property
    def example_rows(self) -> list[int]:
        return self.rows[:EXAMPLE_ROWS]

    @staticmethod
    def alike(first: Result, second: Result) -> bool:
        """Whether two attributions of one row differ by too little to be seen."""
        one, other = (
            result.table.groupby(["model", "feature"])["contribution"].sum() for result in (first, second)
        )
        return bool((one - other).abs().max() <= 0.03 * one.abs().max())

    def global_results(self) -> dict[str, Result]:
        """Every ranking of the features that applies to all the models, by its short name."""
        results = {"Permutation": self.ranking} if self.has_target else {}
        results["Partial dependence"] = ihml.pd_importance(self.explainers, **self.options("effects"))
        results["Shapley"] = ihml.shapley(self.explainers, sample="auto", **self.options("shapley"))
        return results

    def local_results(self, case: Case) -> dict[str, Result]:
        return {
            "Shapley": ihml.shapley(case.explainers, [case.row], **self.options("shapley")),
            "Break Down": ihml.break_down(case.explainers, [case.row], direction="up"),
            **self.sound_lime(case),
        }

    def sound_lime(self, case: Case) -> dict[str, Result]:
        """By name, the fit that may be quoted for every model: the usual one, the tuned one, or none."""
        for name, tune in (("LIME", False), ("Tuned LIME", True)):
            found = ihml.lime(case.explainers, [case.row], tune=tune, **self.options("lime"))
            if found._sound:
                return {name: found}
        return {}

    @property
    def adverse_output(self) -> Any:
        named = self.settings.review.adverse and self.settings.review.adverse.output
        return named or (self.ex.classes[self.ex.outputs[0]] if self.ex.classes else "high")

    @property
    def adverse_background(self) -> pd.DataFrame | None:
        query = self.settings.review.adverse and self.settings.review.adverse.background
        return self.ex.table.iloc[self.select(query)] if query else None

    @property
    def adverse_background_name(self) -> str:
        query = self.settings.review.adverse and self.settings.review.adverse.background
        return f"the rows where {query}" if query else "all rows"


def with_commonest_classes(explainers: list[Explainer], like: Explainer | None = None) -> list[Explainer]:
    """A page has room for only so many classes."""
    if not explainers or len(explainers[0].outputs) <= MOST_CLASSES:
        return explainers
    first = like or explainers[0]
    shares = first.predict(first.sampling.sample(1000).positions).mean(axis=0)
    kept = [first.classes[first.outputs[at]] for at in np.sort(np.argsort(-shares)[:MOST_CLASSES])]
    return [ex.for_output(kept) for ex in explainers]
