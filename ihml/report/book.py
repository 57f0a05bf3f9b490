"""The object through which a chapter reads its study and writes its page."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import matplotlib
import numpy as np
import pandas as pd

from ihml.core.errors import NotApplicable
from ihml.core.rows import Ints
from ihml.core.wording import Markup, listed
from ihml.diagnostics.checks.evidence import Evidence
from ihml.diagnostics.checks.findings import CHECKS, run_checks
from ihml.diagnostics.choices import Case, Choices
from ihml.diagnostics.features import feature_overview
from ihml.explainer import Explainer
from ihml.methods.local.levers import changeable
from ihml.methods.method import combine, shared_scale
from ihml.plots.look import style
from ihml.report.blocks import Box, Figure, Fold, Heading, Statement, Table, Text
from ihml.report.chapters import templates_of
from ihml.report.folder.manifest import versions
from ihml.report.folder.sources import require_inputs
from ihml.report.markdown import escape, fill
from ihml.report.page import Page
from ihml.report.pairing import study_of
from ihml.report.run import session
from ihml.report.settings import overridden, read_settings
from ihml.report.study import Study
from ihml.report.tables import as_csv, is_numeric, with_ids, worded
from ihml.report.versions import Versions
from ihml.results.attributions import RowsPart
from ihml.results.base import Result, Summary
from ihml.results.features import FeatureOverview
from ihml.results.findings import Findings
from ihml.results.importance import PDImportance, PermutationImportance

if TYPE_CHECKING:
    from matplotlib.axes import Axes


MOST_CLASSES = 10
MOST_TABLE_LINES = 25
SUMMARY_FEATURES = 6


class Book:
    """The models, tables and settings of a report, and the means to put results on a page.

    `open_book` makes one. Every string that goes onto a page stays text, except the ``markup`` of `write`
    and `box`.

    Attributes
    ----------
    settings : Settings
        Those of ``report.yml``, as in ``book.settings.explain.pairs``.
    explainers, tests : list of Explainer
        Each model on the training table, and on the main test table: the first that has the target.
    ex, test : Explainer
        The first of each; ``test`` is None without a test table.
    held_out : list of Explainer
        ``tests`` if that table has the target, else ``explainers``.
    data_name, held_out_name : str
        What a sentence calls those two tables.
    tables : dict
        The models on each test table, by its name.
    samples : list of Sample
        The training rows, their out-of-fold scores, and each test table that has the target.
    sample : Sample
        The one by which the models are judged.
    decides : bool
        Whether there are two classes and a target, so that a cut-off can be judged.
    rows : list of int
        The positions of the explained rows that are in the training table. ``cases`` has them all.
    scale : str
        "link" if every model adds up on the same link, else "response".
    versions : Versions or None
        In a comparison, the old and the new model. The other members are then the new one's.
    """

    def __init__(self, study: Study) -> None:
        self._study, self._page, self.settings = study, Page(study.settings.n_jobs), study.settings
        self._samples: dict[str, dict[str, Any]] = {}
        explainers, data = with_commonest_classes(study.explainers, study.explainers[0]), self.settings.data
        tables = {
            name: with_commonest_classes(some, study.explainers[0]) for name, some in study.tables.items()
        }
        options = {name: section.options for name, section in self.settings.methods}
        self._choices = chosen = Choices(explainers, tables, study.rows, options, data.time_column)
        self.explainers, self.tests, self.held_out = chosen.explainers, chosen.tests, chosen.held_out
        self.ex, self.test, self.scale = chosen.ex, chosen.test, shared_scale(explainers)
        self.tables, self.samples, self.sample = chosen.tables, chosen.samples, chosen.sample
        self.rows = [row for table, row in study.rows if table is None]
        self.data_name = self.samples[0].name
        self.held_out_name = next(one.name for one in self.samples if one.explainers is self.held_out)
        self.decides = len(self.ex.classes) == 2 and self.sample.explainers[0].has_target
        self.versions = study.previous and Versions(Book(study.previous), self, study.left_out)

    def _idle_chapters(self) -> list[str]:
        """Those that would have nothing to say, and that a book therefore leaves out by default."""
        if self.versions and self.versions.changes.unchanged:
            return ["changes-scores", "changes-rows", "changes-reasons"]
        return [] if self.decides else ["decisions"]

    @property
    def cases(self) -> list[Case]:
        """The explained rows, from any of the tables."""
        return self._choices.cases

    @property
    def ranking(self) -> PermutationImportance | PDImportance:
        """Permutation importance on the training table; without a target, PD importance."""
        return self._choices.ranking

    @cached_property
    def overview(self) -> FeatureOverview:
        """Every feature's direction, ranked on held-out rows where there are any."""
        top = min(SUMMARY_FEATURES, self.settings.explain.top_features)
        return feature_overview(self.explainers, self._choices.drivers, top, **self.options("effects"))

    @cached_property
    def top_features(self) -> list[str]:
        """Those that the settings name, else the first model's most important."""
        explain = self.settings.explain
        return explain.features or self.leaders(self.ranking, "importance")[: explain.top_features]

    @cached_property
    def findings(self) -> Findings:
        """The numbered checks of every model."""
        review, chosen = self.settings.review, self._choices
        # A comparison explains no row, and these two checks are about explained rows.
        results, wanted = [], set(CHECKS) - ({"lime", "agreement"} if self._study.compared else set())
        for model, ex in enumerate(self.explainers):
            given = Evidence(
                [ex],
                {name: [some[model]] for name, some in chosen.tables.items()},
                chosen.rows,
                chosen.options,
                chosen.time,
                scale=self.scale,
                directions={name: way for name, way in review.directions.items() if name in ex.features},
                groups=review.groups,
            )
            results.append(run_checks(given, wanted, review.limits, review.responses))
        return combine(results)

    def options(
        self, method: Literal["permutation", "effects", "lime", "shapley", "counterfactuals"]
    ) -> dict[str, Any]:
        """Get the keyword arguments that the settings give a method.

        Parameters
        ----------
        method : {"permutation", "effects", "lime", "shapley", "counterfactuals"}
            A section of ``methods`` in the settings. Those of counterfactuals stand under ``explain``.

        Returns
        -------
        dict
            Only what the settings name, and without ``groups``. By default, a counterfactual changes neither
            the time nor a column of ``review.groups``.
        """
        if method == "counterfactuals":
            explain, fixed = (
                self.settings.explain,
                {self.settings.data.time_column, *self.settings.review.groups},
            )
            free = {name: "any" for name in changeable(self.ex) if name not in fixed}
            return {"vary": free if explain.vary is None else explain.vary} | (
                {"goal": explain.goal} if explain.goal else {}
            )
        return self._choices.arguments(method)

    def leaders(self, result: Result[Any], column: str, of: str = "feature") -> list[str]:
        """List a result's features, from the largest value down.

        Parameters
        ----------
        result : Result
            A ranking, such as that of `h_statistic`.
        column : str
            The column of its table to sort by.
        of : str
            The column that names the features.

        Returns
        -------
        list of str
            Those of the first model whose values may be shown.
        """
        return self._choices.leaders(result, column, of)

    def rankings(self, case: Case | None = None) -> dict[str, Result[Any]]:
        """Get the results that `agreement` compares.

        Parameters
        ----------
        case : Case, optional
            One of ``cases``, for the local methods. By default, the global ones.

        Returns
        -------
        dict
            The results by short names. LIME is there only if its fit may be quoted.
        """
        if case is None:
            return self._choices.global_results()
        fits = self._choices.lime_fits(case)
        return self._choices.attributions(case) | {name: fit for name, fit in fits.items() if fit.sound}

    def select(self, query: str) -> Ints:
        """Find the rows that match a query.

        Parameters
        ----------
        query : str
            As in the settings, such as ``"Age < 25"``.

        Returns
        -------
        ndarray
            Their positions in the training table.
        """
        return self._study.select(query)

    def provenance(self) -> dict[str, Any]:
        """Say what the book is made from.

        Returns
        -------
        dict
            As in ``manifest.json``: ``inputs`` and ``versions``, and the ``samples`` and ``findings``
            so far.
        """
        found = {"inputs": [one._asdict() for one in self._study.inputs], "versions": versions()}
        checked = self.findings.table.to_dict("records") if "findings" in vars(self) else []
        checked += [self.versions._gate()] if self.versions else []
        return {**found, "samples": self._samples, **({"findings": checked} if checked else {})}

    def heading(self, text: str, level: int = 2) -> None:
        """Start a section.

        Parameters
        ----------
        text : str
            Its title.
        level : int
            1 for the chapter's title, 2 for a section, 3 for a part of one.
        """
        self._page.show(Heading(text=text, level=level))

    def say(self, text: str) -> None:
        """Write plain paragraphs.

        Parameters
        ----------
        text : str
            Paragraphs with blank lines between them, or a result's summary. Of a summary, any sentence
            that the page has already is left out.
        """
        if isinstance(text, Summary):
            paragraphs = [(name, said) for name, own in text.paragraphs if (said := self._page.unsaid(own))]
        else:
            paragraphs = [("", one) for one in re.split(r"\n\s*\n", text)]
            self._page.unsaid(text)
        if paragraphs:
            self.write(led(paragraphs))

    def aside(self, text: str) -> None:
        """Write a remark in smaller type.

        Parameters
        ----------
        text : str
            The remark. If it is empty, or the page has it already, nothing is written.
        """
        if text := self._page.unsaid(text):
            self.write("%s", text, style="aside")

    def write(self, markup: str, *values: object, style: Literal["", "lede", "aside", "tiles"] = "") -> None:
        """Write Markdown.

        Parameters
        ----------
        markup : str
            MyST Markdown, in which ``%s`` stands for a value.
        *values : object
            What goes there, as text unless it is `text.Markup`.
        style : {"", "lede", "aside", "tiles"}
            A look: an opening sentence, smaller type, or headline numbers.
        """
        self._page.show(Text(markdown=fill(markup, *values), style=style))

    def quote(self, statement: str) -> None:
        """Write one of the author's statements.

        Parameters
        ----------
        statement : str
            Markdown, which may format and link. Any HTML, image or directive stays text.
        """
        self._page.show(Statement(text=statement))

    def box(
        self,
        style: Literal["flagged", "gap", "algorithm", "exercise"],
        title: str,
        markup: str,
        *values: object,
    ) -> None:
        """Write Markdown in a box.

        Parameters
        ----------
        style : {"flagged", "gap", "algorithm", "exercise"}
            Its colour.
        title : str
            Its first line.
        markup : str
            MyST Markdown, in which ``%s`` stands for a value.
        *values : object
            What goes there, as text unless it is `text.Markup`.
        """
        self._page.show(Box(style=style, title=title, markdown=fill(markup, *values)))

    def link(self, chapter: str, text: str) -> str:
        """Make a link to a chapter, for `write` or a table's cell.

        Parameters
        ----------
        chapter : str
            Its name, such as "shapley".
        text : str
            What the reader sees.

        Returns
        -------
        str
            Markup; or only the text, if the book lacks that chapter.
        """
        slugs = list(templates_of(self.settings))
        page = chapter if chapter not in slugs[:1] else "index"
        return fill(f"[%s]({page}.ipynb)", text) if chapter in slugs else text

    @contextmanager
    def fold(self, title: str) -> Iterator[None]:
        """Fold away what is written inside ``with book.fold(title):``.

        Parameters
        ----------
        title : str
            What the reader clicks on.

        Yields
        ------
        None
            Nothing.
        """
        self._page.folds.append(Fold(title=title, blocks=[]))
        try:
            yield
        finally:
            self._page.show(self._page.folds.pop())

    def figure(self, name: str, axes: "Axes", numbers: Result[Any] | pd.DataFrame, caption: str) -> None:
        """Show a numbered figure, and save it as ``figures/NAME.png``.

        Parameters
        ----------
        name : str
            Small letters, digits and hyphens. It must be unique in the book.
        axes : Axes
            What a result's ``plot`` or `new_axes` returned.
        numbers : Result or DataFrame
            What it draws, for ``export``.
        caption : str
            The sentence under it.
        """
        caption += (
            f" It covers all classes, and not only “{self.ex.subject.output}”."
            * self._is_wider_than_the_book(numbers)
        )
        self._page.draw(Figure(name=name, caption=caption), axes.figure)
        self.export(name, numbers)

    def _is_wider_than_the_book(self, numbers: Result[Any] | pd.DataFrame) -> bool:
        one_class = len(self.ex.outputs) == 1
        return one_class and isinstance(numbers, Result) and numbers.subject.covers_all_classes

    def table(
        self,
        name: str,
        numbers: Result[Any] | pd.DataFrame,
        caption: str,
        columns: Mapping[str, str] | None = None,
        *,
        unit: str = "",
        most: int | None = MOST_TABLE_LINES,
        style: str = "",
        save: bool = True,
    ) -> None:
        """Show a numbered table.

        Parameters
        ----------
        name : str
            Small letters, digits and hyphens. It must be unique in the book.
        numbers : Result or DataFrame
            Its lines.
        caption : str
            The sentence above it.
        columns : dict, optional
            The header of each column to show. By default, all under their own names.
        unit : str
            That of its amounts.
        most : int or None
            How many lines to show, if all are saved.
        style : str
            A class of the style sheet.
        save : bool
            Whether to ``export`` it too.
        """
        frame = numbers.table if isinstance(numbers, Result) else numbers
        if save:
            self.export(name, numbers)
        if save and most is not None and len(frame) > most:
            caption += f" The first {most} of {len(frame):,} lines; tables/{name}.csv has them all."
            frame = frame.head(most)
        cells = worded(
            frame, columns, numbers.subject.labels if isinstance(numbers, Result) else self.ex.labels, unit
        )
        right = [place > 0 and is_numeric(cells.iloc[:, place]) for place in range(cells.shape[1])]
        lines, header = cells.to_numpy().tolist(), list(cells.columns)
        self._page.show(
            Table(name=name, caption=caption, header=header, lines=lines, flush_right=right, style=style)
        )

    def export(self, name: str, numbers: Result[Any] | pd.DataFrame) -> None:
        """Save numbers as ``tables/NAME.csv``.

        Parameters
        ----------
        name : str
            Small letters, digits and hyphens. It must be unique in the book.
        numbers : Result or DataFrame
            Of a result, only the explained rows are listed one by one, unless ``row_tables`` is set.
        """
        if isinstance(numbers, Result):
            made = {"method": numbers.title, "exact": numbers.exact, "rows": numbers.rows_used}
            self._samples[name] = made | numbers.samples
            explained = all(
                isinstance(part, RowsPart) and np.isin(part.rows, [case.row for case in self.cases]).all()
                for part in numbers.parts
            )
            by_row = explained or (self.settings.row_tables and "row" in numbers.table)
            numbers = with_ids(numbers.table, numbers.subject.labels) if by_row else numbers.aggregates()
        if file := self._page.place("tables", name, "csv"):
            file.write_bytes(as_csv(numbers, self.ex.labels.privacy))

    def flags(self, chapter: str | None = None, feature: str | None = None) -> None:
        """Show a box for each flagged check.

        Parameters
        ----------
        chapter : str, optional
            Only the checks whose evidence is in this chapter.
        feature : str, optional
            In place of boxes, a line on the checks that are about this feature.
        """
        if (chapter or feature) and "summary" not in templates_of(self.settings):  # a book without findings
            return
        if feature:
            links = [
                self._evidence(one.check, f"check {one.number}, {one.title.lower()}")
                for one in self.findings.about(feature).itertuples()
            ]
            if links:
                self.write(
                    "**Flagged** for %s: " + "; ".join(["%s"] * len(links)) + ".",
                    self.ex.labels.name(feature),
                    *links,
                )
            return
        table = self.findings.table
        flagged = table[(table["status"] == "flagged") & ((table["chapter"] == chapter) | (chapter is None))]

        def turn(lines: pd.DataFrame) -> tuple[bool, bool]:
            """Findings about the first model come before those about a method or a challenger."""
            return self.ex.name not in set(lines["model"]), CHECKS[lines["check"].iloc[0]].about_method

        for lines in sorted((lines for _, lines in flagged.groupby("number")), key=turn):
            first, models = lines.iloc[0], lines["model"] if len(self.explainers) > 1 else [""] * len(lines)
            evidence = led(
                [
                    (model, said)
                    for model, own in zip(models, lines["evidence"], strict=True)
                    if (said := self._page.unsaid(own))
                ][:1]
            )
            if len(lines) > 1 or (len(self.explainers) > 1 and not evidence):
                evidence = fill("%s It is flagged for %s.", evidence, listed(lines["model"]))
            where = "" if chapter else self._evidence(first["check"], "See the evidence.")
            title = f"Check {first['number']} is flagged: {first['title']}"
            answer = fill("\n\n**The owner’s response.** %s", first["response"]) if first["response"] else ""
            self.box(
                "flagged", title, "%s %s\n\n**Next step.** %s%s", evidence, where, first["next_step"], answer
            )

    def _evidence(self, check: str, text: str) -> str:
        label = CHECKS[check].shown_in
        return (
            fill(f"[%s](#{label})", text)
            if label in self._page.labels
            else self.link(CHECKS[check].chapter, text)
        )

    @contextmanager
    def if_applicable(self) -> Iterator[None]:
        """Where a method inside ``with book.if_applicable():`` does not apply, say why.

        Yields
        ------
        None
            Nothing.
        """
        try:
            yield
        except NotApplicable as reason:
            self.aside(str(reason))

    def end_chapter(self, reason: str) -> None:
        """End a chapter that does not apply. The cells after this one do not run.

        Parameters
        ----------
        reason : str
            What the page says in their place.
        """
        self._page.show(Text(markdown=escape(reason), ends_chapter=True))
        if not session.running:
            raise SystemExit(0)


def led(paragraphs: Sequence[tuple[str, str]]) -> Markup:
    """Each paragraph once, behind the names in bold of those that it is about."""
    names: dict[str, list[str]] = {}
    for name, said in paragraphs:
        names.setdefault(said, []).append(name)
    return Markup(
        "\n\n".join(
            fill("**%s**: %s", listed(own), said) if any(own) else escape(said) for said, own in names.items()
        )
    )


def with_commonest_classes(explainers: list[Explainer], first: Explainer) -> list[Explainer]:
    """A page has room for only so many classes."""
    if len(first.outputs) <= MOST_CLASSES:
        return explainers
    shares = first.predict(first.sampling.sample(1000).positions).mean(axis=0)
    kept = [first.classes[first.outputs[at]] for at in np.sort(np.argsort(-shares)[:MOST_CLASSES])]
    return [ex.for_output(kept) for ex in explainers]


def open_book(
    config: str | Path | None = None,
    *,
    model: str | Path | Mapping[str, str] | None = None,
    data: str | Path | None = None,
    target: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Book:
    """Open the book that a template's parameters describe. The chapters of one build share it.

    Parameters
    ----------
    config : str or Path, optional
        The path of a ``report.yml``. It need not exist if ``model`` and ``data`` are given.
    model : str, Path or dict, optional
        A model's file, or such files by name, in place of those in ``config``.
    data : str or Path, optional
        The table's file.
    target : str, optional
        The column that the model predicts.
    settings : dict, optional
        Any other settings, in the shape of ``report.yml``.

    Returns
    -------
    Book
        The models and tables, loaded and checked, with the means to put results on a page.

    Notes
    -----
    Outside a build, the book shows its text and figures in Jupyter or on the console. It saves them in
    ``../figures`` and ``../tables``, unless that would change a finished report.

    Examples
    --------
    >>> import joblib, ihml
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> _ = joblib.dump(Ridge().fit(X, y), "model.joblib")
    >>> X.join(y).to_csv("table.csv", index=False)
    >>> book = ihml.open_book(model="model.joblib", data="table.csv", target="target")
    >>> book.top_features[:2]
    ['bmi', 's5']
    """
    named = {"model": model, "data": data, "target": target, "settings": settings}
    given: dict[str, Any] = {key: value for key, value in named.items() if value}
    build = session.running
    if build and config == build.parameters["config"]:
        base, given = (
            build.settings,
            {key: given[key] for key in given if given[key] != build.parameters[key]},
        )
        if not given:
            if build.book is None:
                matplotlib.rcParams.update(style())  # so that a chapter's own drawing has the book's look
                build.book = Book(study_of(base))
            build.book._page.said.clear()  # a chapter begins
            return build.book
    else:
        base = read_settings(None if config and model and data and not Path(config).exists() else config)
    flags = {"models": given.get("model"), "train": given.get("data"), "target": given.get("target")}
    chosen = overridden(
        base, **{**given.get("settings", {}), **{key: flags[key] for key in flags if flags[key]}}
    )
    require_inputs(chosen)
    return Book(study_of(chosen))
