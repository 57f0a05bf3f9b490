"""What a book looks at: which table is held out, which features lead, which rows are explained, and how.

The chapters and the findings both ask here, so they speak of the same results, each computed once.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ihml.core.choices import Scale
from ihml.core.errors import IhmlError
from ihml.diagnostics.performance import performance
from ihml.explainer import Explainer
from ihml.methods.importance.pd_importance import pd_importance
from ihml.methods.importance.permutation import permutation_importance
from ihml.methods.local.break_down import break_down
from ihml.methods.local.lime import lime
from ihml.methods.local.shapley import shapley
from ihml.results.base import Result
from ihml.results.importance import PDImportance, PermutationImportance
from ihml.results.lime import Lime
from ihml.results.performance import Performance

Options = Mapping[str, Mapping[str, Any]]  # keyword arguments, by "permutation", "effects", "lime", "shapley"


@dataclass(frozen=True)
class Case:
    """A row that a book explains, as listed in ``book.cases``.

    Attributes
    ----------
    row : int
        Its 0-based position.
    name : str
        What a sentence calls it, such as "row 16 (Application A0017)".
    reason : str
        Why it was chosen.
    explainers : list of Explainer
        One for each model. With several classes, they explain the class predicted for this row.
    """

    row: int
    name: str  # "row 1824", or "row 16 (Application A0017)"
    reason: str
    explainers: list[Explainer]

    @property
    def title(self) -> str:
        """The name and the reason, as a heading."""
        return f"R{self.name[1:]}" + ("" if self.reason.startswith("chosen") else f": {self.reason}")


def extreme_rows(ex: Explainer) -> dict[str, tuple[int, str]]:
    """The rows with the "highest" and the "lowest" prediction, each with that reason in words."""
    out, rows = ex.output(), ex.sampling.sample(ex.sampling.afford(lambda count: count, least=1000))
    about = ex.subjects(out)[0].quantity if len(ex.outputs) > 1 else "prediction"
    about += "" if ex.sampling.is_whole(rows) else f" in a sample of {len(rows):,} rows"
    predictions = ex.engine.predict(rows, out)[:, 0]
    places = {"highest": predictions.argmax(), "lowest": predictions.argmin()}
    return {end: (int(rows.positions[place]), f"{end} {about}") for end, place in places.items()}


@dataclass
class Choices:
    explainers: list[Explainer]
    tests: list[Explainer]  # the same models on the test table; empty without one
    rows: Mapping[int, str]  # the explained rows, each with why it was chosen
    options: Options
    time: str | None = None
    id_column: str | None = None
    scale: Scale | None = None  # of attributions and interactions

    def __post_init__(self) -> None:
        self.explainers, self.tests = (
            [ex._remembering() for ex in some] for some in (self.explainers, self.tests)
        )
        self.ex, self.test = self.explainers[0], self.tests[0] if self.tests else None
        self.is_held_out = self.test is not None and self.test.has_target
        self.held_out = self.tests if self.is_held_out else self.explainers

    def arguments(self, method: str) -> dict[str, Any]:
        """Without permutation's ``groups``, since features are ranked one by one."""
        return {key: value for key, value in self.options.get(method, {}).items() if key != "groups"}

    @cached_property
    def scores(self) -> Performance:
        return performance(self.held_out, reference=self.explainers, time=self.time)

    @cached_property
    def ranking(self) -> PermutationImportance | PDImportance:
        """The importance that decides which features lead."""
        if self.ex.has_target:
            return permutation_importance(self.explainers, **self.arguments("permutation"))
        return pd_importance(self.explainers, **self.arguments("effects"))

    def leaders(self, result: Result[Any], column: str, of: str = "feature") -> list[str]:
        """The features that every model has and that may be shown, from the largest ``column`` down."""
        shared = set.intersection(*(set(ex.features) for ex in self.explainers))
        if not shared:
            raise IhmlError("The models have no feature in common. Build a book for each of them.")
        shared = shared - self.ex.labels.privacy.private or shared
        means = result.table.groupby(of, sort=False)[column].mean()
        return [name for name in means.sort_values(ascending=False, kind="stable").index if name in shared]

    @cached_property
    def cases(self) -> list[Case]:
        cases, first = [], self.ex
        for row, reason in self.rows.items():
            explainers, name = self.explainers, f"row {row}"
            if len(first.outputs) > 1:
                chances = first.engine.predict(first.cases([row]), first.output(every_class=True))
                explainers = [ex.for_output(first.classes[chances.argmax()]) for ex in explainers]
            if self.id_column:
                name += f" ({first.labels.name(self.id_column)} {first.table[self.id_column].iloc[row]})"
            cases.append(Case(row, name, reason, explainers))
        return cases

    def global_results(self) -> dict[str, Result[Any]]:
        """Every ranking of the features that applies to any model, by its short name."""
        results: dict[str, Result[Any]] = {"Permutation": self.ranking} if self.ex.has_target else {}
        results["Partial dependence"] = pd_importance(self.explainers, **self.arguments("effects"))
        results["Shapley"] = shapley(
            self.explainers, sample="auto", scale=self.scale, **self.arguments("shapley")
        )
        return results

    def attributions(self, case: Case) -> dict[str, Result[Any]]:
        return {
            "Shapley": shapley(case.explainers, [case.row], scale=self.scale, **self.arguments("shapley")),
            "Break Down": break_down(case.explainers, [case.row], direction="up", scale=self.scale),
        }

    def lime_fits(self, case: Case) -> dict[str, Lime]:
        """By name, the usual fit, and the tuned one too if that may not be quoted. The last is the best."""
        fits = {"LIME": lime(case.explainers, [case.row], **self.arguments("lime"))}
        if not fits["LIME"].sound:
            fits["Tuned LIME"] = lime(case.explainers, [case.row], tune=True, **self.arguments("lime"))
        return fits
