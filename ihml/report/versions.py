"""The two sides of a comparison, as its chapters see them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ihml.adapters import adapter
from ihml.core.errors import NotApplicable
from ihml.core.features import kind_of
from ihml.core.intervals import mean
from ihml.core.privacy import WITHHELD
from ihml.core.wording import listed, number
from ihml.diagnostics.compare import compare
from ihml.diagnostics.comparison import compare_scores
from ihml.diagnostics.drift import between_tables
from ihml.diagnostics.model import chosen_settings, describe_model, withheld_settings
from ihml.explainer import Explainer
from ihml.models.unwrap import default_name, unwrap
from ihml.results.comparison import ScoreComparison
from ihml.results.scores import cut_off

if TYPE_CHECKING:
    from ihml.report.book import Book

DATA_SETTINGS = ("weights", "exposure", "exposure_as")


class Versions:
    """The old and the new model of a comparison, as ``book.versions``.

    Attributes
    ----------
    old, new : Explainer
        Each model on the main test table, without the rows that either was fitted on. If they agree there and
        differ on another, on that one.
    changes : Changes
        What `compare` gives on that table.
    unchanged : bool
        Whether every row of every test table keeps its prediction and its decision.
    tests : dict
        ``(old, new)`` on each test table that has the target, by what a sentence calls the table.
    left_out : dict
        For every test table, by the same name, how many rows either model was fitted on.
    """

    def __init__(self, old: Book, new: Book, left_out: Mapping[str, int]) -> None:
        self._books = old, new
        pairs = {name: (old.tables[name][0], own[0]) for name, own in new.tables.items()}
        self.tests = {pair[1].labels.table: pair for pair in pairs.values() if pair[1].has_target}
        self.left_out = {pair[1].labels.table: left_out[name] for name, pair in pairs.items()}
        in_turn = sorted(pairs.values(), key=lambda pair: pair[1] is not new.test)
        each = ((*pair, compare(*pair)) for pair in in_turn)
        main = next(each)
        self.old, self.new, self.changes = next(
            (one for one in chain([main], each) if not one[2].unchanged), main
        )
        self.unchanged = self.changes.unchanged

    @cached_property
    def scores(self) -> dict[str, ScoreComparison]:
        """The new model's scores and costs less the old one's, on each of ``tests`` that can rank them."""
        found, costs = {}, self._books[1].settings.decision.costs
        for name, (old, new) in self.tests.items():
            try:
                found[name] = compare_scores(new, old, costs=costs.options if costs else None)
            except NotApplicable:
                continue
        return found

    @cached_property
    def differences(self) -> pd.DataFrame:
        """The ``old`` and ``new`` of ``what`` differs in the models, their tables and their settings."""
        old, new = (dict(facts(book)) for book in self._books)
        both = all(book.settings.libraries for book in self._books)
        for side, book in zip((old, new), self._books, strict=True):
            side |= {
                f"Version of {name}": version for name, version in book.settings.libraries.items() if both
            }
        lines = [(what, old.get(what, "not set"), new.get(what, "not set")) for what in {**new, **old}]
        table = pd.DataFrame([line for line in lines if line[1] != line[2]], columns=["what", "old", "new"])
        # Values are withheld only now, so that a change in one still counts.
        for column, book in zip(("old", "new"), self._books, strict=True):
            withheld = withheld_settings(book.ex, unwrap(book.ex.model.source).final)
            table.loc[table["what"].isin([f"Setting {name}" for name in withheld]), column] = WITHHELD
        return table

    @cached_property
    def drift(self) -> pd.DataFrame:
        """The table of `drift` from the old training table to the new, for the features that both have."""
        old, new = (book.ex for book in self._books)
        shared = [name for name in new.features if name in old.features and is_alike(old, new, name)]
        return between_tables(old, new, shared).parts[0].table

    @cached_property
    def findings(self) -> pd.DataFrame:
        """Each check that is flagged for either model, with its ``change``: "new", "gone" or "stays"."""
        old, new = (book.findings.table.set_index("check") for book in self._books)
        was, now = (table["status"] == "flagged" for table in (old, new))
        gone = np.where(new["status"] == "passed", "gone", "no longer checked")
        change = np.where(now, np.where(was, "stays", "new"), gone)
        return new.assign(change=change)[was | now][["number", "title", "change", "evidence"]].reset_index()

    def _gate(self) -> dict[str, Any]:
        """A line for the manifest's findings, which `--fail-on worse` reads."""
        status, told = "passed", [one.summary() for one in self.scores.values()]
        if worse := [one.summary() for one in self.scores.values() if "worse" in set(one.overall["verdict"])]:
            status, told = "flagged", worse
        elif not self.tests:
            status, told = "not run", ["No test table has the target."]
        elif unranked := [name for name in self.tests if name not in self.scores]:
            status, told = "not run", [f"There are too few rows to rank the models on {listed(unranked)}."]
        return {"check": "worse", "status": status, "evidence": " ".join(told)}


def is_alike(old: Explainer, new: Explainer, name: str) -> bool:
    return len({kind_of(one.X[name]).replace("integer", "float") for one in (old, new)}) == 1


def facts(book: Book) -> Iterator[tuple[str, str]]:
    ex, data = book.ex, book.settings.data
    final = unwrap(ex.model.source).final
    yield "Kind of model", default_name(ex.model.source)
    yield "Library", type(final).__module__.partition(".")[0] if not adapter(final).is_function else "none"
    yield "Steps", listed(describe_model(ex)["kind"], 20)
    yield from ((f"Setting {name}", value) for name, value in chosen_settings(final).items())
    yield "Features", f"{len(ex.features):,}"
    yield "Cut-off", "none" if ex.threshold is None else cut_off(ex.threshold)
    yield "Training rows", f"{len(ex.X):,}"
    if ex.y is not None and ex.has_target:
        known = ~np.isnan(ex.y)
        values = 1.0 * (ex.y == ex.outputs[0]) if ex.classes else ex.y
        what = f"Share of {ex.subject.class_name}" if ex.classes else f"Mean {ex.subject.target_name}"
        yield f"{what} in training", number(mean(values[known], ex.rows.weights[known]), ex.subject.unit)
    yield from ((f"Setting data.{name}", getattr(data, name) or "none") for name in DATA_SETTINGS)
    if costs := book.settings.decision.costs:
        yield (
            "Costs of a false positive and negative",
            f"{costs.false_positive:g} and {costs.false_negative:g}",
        )
    yield from (
        (f"Expected direction of {ex.labels.name(name)}", way)
        for name, way in book.settings.review.directions.items()
    )
    yield from (
        (f"Limit of the check {name}", f"{limit:g}") for name, limit in book.settings.review.limits.items()
    )
