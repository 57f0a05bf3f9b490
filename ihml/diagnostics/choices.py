"""What a book looks at: which table is held out, which features lead, which rows are explained, and how.

The chapters and the findings both ask here, so they speak of the same results, each computed once.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ihml.core.choices import TEST, Scale
from ihml.core.thresholds import FAR_DRIFTED, OVERLAPPING, drifted_features
from ihml.core.wording import percent, sentence_case
from ihml.diagnostics.drift import drift
from ihml.diagnostics.overlap import fitted_on
from ihml.diagnostics.performance import performance
from ihml.diagnostics.time import period_of
from ihml.explainer import Explainer
from ihml.methods.importance.pd_importance import pd_importance
from ihml.methods.importance.permutation import permutation_importance
from ihml.methods.local.break_down import break_down
from ihml.methods.local.lime import lime
from ihml.methods.local.shapley import shapley
from ihml.methods.method import remembered
from ihml.results.base import Result
from ihml.results.importance import PDImportance, PermutationImportance
from ihml.results.lime import Lime
from ihml.results.performance import Performance

Options = Mapping[str, Mapping[str, Any]]  # keyword arguments, by "permutation", "effects", "lime", "shapley"


class Place(NamedTuple):
    table: str | None  # a test table's name; None for the training table
    row: int


@dataclass(frozen=True)
class Sample:
    """Rows on which the models are scored, as listed in ``book.samples``.

    Attributes
    ----------
    title : str
        What a table's header calls them, such as "Test".
    name : str
        What a sentence calls them, such as "the test data".
    explainers : list of Explainer
        One for each model.
    held_out : bool
        Whether the predictions come from a fit that did not see these rows.
    overlap : float
        For a test table that is not held out, the share of its rows that are training rows; else 0.
    """

    title: str
    name: str
    explainers: list[Explainer]
    held_out: bool
    overlap: float = 0.0

    @property
    def period(self) -> str:
        """From when to when the rows are, if they have a time that may be shown; else empty."""
        return period_of(self.explainers[0])

    @property
    def caveat(self) -> str:
        """Why the scores may be too good; empty if the rows are held out."""
        if self.overlap:
            return (
                f"Of the rows of {self.name}, {percent(self.overlap)} are also training rows. So they "
                "are not held out, and the scores are likely too good."
            )
        if self.held_out:
            return ""
        return (
            "No test table with a target was given, so these rows are not known to be held out. If the model "
            "was fitted to them, its scores are too good."
        )


def training_name(has_tests: bool) -> str:
    return "the training data" if has_tests else "the data"


def table_name(table: str) -> str:
    return "the test data" if table == TEST else f"the table “{table}”"


@dataclass(frozen=True)
class Case:
    """A row that a book explains, as listed in ``book.cases``.

    Attributes
    ----------
    row : int
        Its 0-based position in its table.
    key : str
        What tells it from the other cases in a figure's name.
    name : str
        What a sentence calls it: by its id, such as "Application A0017", or else "row 16".
    table : str
        What a sentence calls its table, such as "the test data".
    reason : str
        Why it was chosen.
    explainers : list of Explainer
        One for each model. With several classes, they explain the class predicted for this row.
    """

    row: int
    key: str
    name: str
    table: str
    reason: str
    explainers: list[Explainer]

    @property
    def title(self) -> str:
        """The name and the reason, as a heading."""
        ex = self.explainers[0]
        of_class = f", explained as {ex.subject.class_name}" if len(ex.classes) > 2 else ""
        return (
            sentence_case(self.name)
            + of_class
            + ("" if self.reason.startswith("chosen") else f": {self.reason}")
        )


def extreme_rows(ex: Explainer) -> dict[str, tuple[int, str]]:
    """The rows with the "highest" and the "lowest" prediction, each with that reason in words."""
    out, rows = ex.output(), ex.sampling.sample(ex.sampling.afford(lambda count: count, least=1000))
    about = "probability of the predicted class" if len(ex.outputs) > 1 else "prediction"
    about = ex.subject.quantity if ex.classes and len(ex.outputs) == 1 else about
    about = f"prediction per unit of {ex.labels.name(ex.exposure)}" if ex.exposure else about
    about += "" if ex.sampling.is_whole(rows) else f" in a sample of {len(rows):,} rows"
    predictions = ex.engine.predict(rows, out).max(axis=1) / ex._exposures(rows)
    places = {"highest": predictions.argmax(), "lowest": predictions.argmin()}
    return {end: (int(rows.positions[place]), f"{end} {about}") for end, place in places.items()}


@dataclass
class Choices:
    explainers: list[Explainer]
    tables: Mapping[str, list[Explainer]]  # the same models on each test table
    rows: Mapping[Place, str]  # the explained rows, each with why it was chosen
    options: Options
    scale: Scale | None = None  # of attributions and interactions

    def __post_init__(self) -> None:
        self.explainers = [ex._remembering() for ex in self.explainers]
        self.tables = {name: [ex._remembering() for ex in some] for name, some in self.tables.items()}
        # The main test table is the first that has the target.
        self.tests = min(self.tables.values(), key=lambda some: not some[0].has_target, default=[])
        self.ex, self.test = self.explainers[0], self.tests[0] if self.tests else None
        self.held_out = self.tests if self.test and self.test.has_target else self.explainers

    @cached_property
    def samples(self) -> list[Sample]:
        """The training rows, their out-of-fold scores, and each test table that has the target."""
        found = [Sample("Training", training_name(bool(self.tables)), self.explainers, False)]
        if all(ex.out_of_fold for ex in self.explainers):
            folds = [ex.cross_validated() for ex in self.explainers]
            found.append(Sample("Out of fold", "the out-of-fold predictions", folds, True))
        for name, some in self.tables.items():
            if some[0].has_target:
                count, total = self.overlap(some[0])
                share = count / total if count >= OVERLAPPING * total else 0.0
                found.append(
                    Sample("Test" if name == TEST else name, table_name(name), some, not share, share)
                )
        return found

    def overlap(self, test: Explainer) -> tuple[int, int]:
        """How many of a test table's rows the first model was fitted on, and how many it has."""
        known, counted = remembered(test, "overlap"), test.rows.weights > 0
        if not known:
            known["rows"] = fitted_on(self.ex, test, self.ex.id_column, self.ex.time_column)
        return int(known["rows"][counted].sum()), int(counted.sum())

    @cached_property
    def sample(self) -> Sample:
        """The one by which the models are judged: the main test table, else the best there is."""
        return next((one for one in self.samples if one.explainers is self.tests), self.samples[-1])

    def arguments(self, method: str) -> dict[str, Any]:
        """Without permutation's ``groups``, since features are ranked one by one."""
        return {key: value for key, value in self.options.get(method, {}).items() if key != "groups"}

    @cached_property
    def scores(self) -> Performance:
        return performance(self.sample.explainers, reference=self.explainers)

    @cached_property
    def ranking(self) -> PermutationImportance | PDImportance:
        """The importance that decides which features lead."""
        if self.ex.has_target:
            return permutation_importance(self.explainers, **self.arguments("permutation"))
        return pd_importance(self.explainers, **self.arguments("effects"))

    @cached_property
    def drivers(self) -> PermutationImportance | PDImportance:
        """The same on held-out rows, where a feature that was only overfitted counts for nothing.

        Not if a leading feature has drifted far, since a trend that hardly varies in a later period would
        look idle; nor if no feature clearly helps there, since their order would be noise.
        """
        if not (self.test and self.test.has_target):
            return self.ranking
        drifted = drifted_features(drift(self.ex, self.test).table, FAR_DRIFTED)["feature"]
        if drifted.isin(self.leaders(self.ranking, "importance")[:6]).any():
            return self.ranking
        held_out = permutation_importance(self.tests, **self.arguments("permutation"))
        first = held_out.parts[0]
        return held_out if (first.table["low"] > first.is_ratio).any() else self.ranking

    def leaders(self, result: Result[Any], column: str, of: str = "feature") -> list[str]:
        """The first model's features that may be shown, from the largest ``column`` down."""
        own = set(self.ex.features) - self.ex.labels.privacy.private or set(self.ex.features)
        table = result.table[result.table["model"] == result.table["model"].iloc[0]]
        means = table.groupby(of, sort=False)[column].mean()
        return [name for name in means.sort_values(ascending=False, kind="stable").index if name in own]

    @cached_property
    def cases(self) -> list[Case]:
        return [self._case(place, reason) for place, reason in self.rows.items()]

    def _case(self, place: Place, reason: str) -> Case:
        (table, row), explainers = place, self.explainers
        key = str(row)
        if table is not None:
            explainers = [
                ex._compared_with(own) for ex, own in zip(self.tables[table], explainers, strict=True)
            ]
            key = f"test{list(self.tables).index(table) + 1}-{row}"
        first = explainers[0]
        if len(first.outputs) > 1:
            chances = first.engine.predict(first.cases([row]), first.output(every_class=True))
            explainers = [ex.for_output(first.classes[chances.argmax()]) for ex in explainers]
        return Case(row, key, first.labels.row(row), first.labels.table, reason, explainers)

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
        """By name, the usual fit and then others, until one may be quoted."""
        ways: dict[str, dict[str, Any]] = {"LIME": {}, "Tuned LIME": {"tune": True}}
        if any(ex.model.link != "identity" for ex in case.explainers):
            # Where a prediction grows by factors, being in the lowest bin says little, and a slope says more.
            ways["LIME without bins"] = {"n_bins": None}
        fits = {}
        for name, way in ways.items():
            fits[name] = lime(case.explainers, [case.row], **{**self.arguments("lime"), **way})
            if fits[name].sound:
                break
        return fits
