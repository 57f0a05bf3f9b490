"""The object through which a chapter reads its study and writes its page."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import matplotlib
import numpy as np
import pandas as pd

from ihml.core.errors import NotApplicable
from ihml.core.rows import Ints
from ihml.core.wording import Markup, percent
from ihml.diagnostics.checks.evidence import Evidence
from ihml.diagnostics.checks.findings import CHECKS, run_checks
from ihml.diagnostics.checks.of_leaks import each_alone
from ihml.diagnostics.choices import Case, Choices
from ihml.diagnostics.features import feature_overview
from ihml.explainer import Explainer
from ihml.methods.effects.fidelity import fidelity
from ihml.methods.local.levers import changeable
from ihml.methods.method import combine, shared_scale
from ihml.plots.look import style
from ihml.report import query
from ihml.report.chapters import templates_of
from ihml.report.flags import NUMBERS, Flag, flag_box, flag_title, flags_of, label_of, notes_of
from ihml.report.folder.manifest import versions
from ihml.report.folder.sources import require_inputs
from ihml.report.lookup import folds
from ihml.report.markdown import escape, fill
from ihml.report.pairing import study_of
from ihml.report.run import session
from ihml.report.settings import overridden, read_settings
from ihml.report.study import Study
from ihml.report.versions import Versions
from ihml.report.writer import Writer
from ihml.results.base import Result
from ihml.results.features import FeatureOverview
from ihml.results.findings import Findings
from ihml.results.importance import PDImportance, PermutationImportance

MOST_CLASSES = 10
SUMMARY_FEATURES = 6

MOST_PAIRED = 200  # features


class Book(Writer):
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
        self._study, self.settings = study, study.settings
        explainers = with_commonest_classes(study.explainers, study.explainers[0])
        tables = {
            name: with_commonest_classes(some, study.explainers[0]) for name, some in study.tables.items()
        }
        options = {name: section.options for name, section in self.settings.methods}
        self._choices = chosen = Choices(explainers, tables, study.rows, options)
        self.explainers, self.tests, self.held_out = chosen.explainers, chosen.tests, chosen.held_out
        super().__init__(study.settings, chosen.ex, [row for _, row in study.rows])
        self.test, self.scale = chosen.test, shared_scale(explainers)
        self.tables, self.samples, self.sample = chosen.tables, chosen.samples, chosen.sample
        self.rows = [row for table, row in study.rows if table is None]
        self.data_name = self.samples[0].name
        self.held_out_name = next(one.name for one in self.samples if one.explainers is self.held_out)
        self.decides = len(self.ex.classes) == 2 and self.sample.explainers[0].has_target
        self.versions = study.previous and Versions(Book(study.previous), self, study.left_out)

    def _plan(self) -> dict[str, list[str]]:
        """The chapters that would have nothing to say, and the methods that belong in the main part."""
        if self.versions:
            idle = ["changes-scores", "changes-rows", "changes-reasons"] if self.versions.unchanged else []
            return {"idle": idle, "leading": []}
        leading = ["inside"] if not self.teaching and self.additive else []
        return {"idle": [] if self.decides else ["decisions"], "leading": leading}

    @property
    def cases(self) -> list[Case]:
        """The explained rows, from any of the tables."""
        return self._choices.cases

    @property
    def ranking(self) -> PermutationImportance | PDImportance:
        """The importance by which the whole book orders the features.

        It is permutation importance, on held-out rows where there are any; without a target, PD importance.
        """
        return self._choices.drivers

    @cached_property
    def overview(self) -> FeatureOverview:
        """Every feature's direction, ranked on held-out rows where there are any."""
        top = min(SUMMARY_FEATURES, self.settings.explain.top_features)
        return feature_overview(self.explainers, self.ranking, top, **self.options("effects"))

    @cached_property
    def top_features(self) -> list[str]:
        """Those that the settings name, else the first of ``ranking`` that have any importance."""
        explain, table = self.settings.explain, self.overview.table
        useful = set(table["feature"][(table["model"] == self.ex.name) & (table["importance"] > 0)])
        first, *others = self.leaders(self.ranking, "importance")
        return explain.features or [first, *filter(useful.__contains__, others)][: explain.top_features]

    @property
    def teaching(self) -> bool:
        """Whether the audience is teaching."""
        return self.settings.audience == "teaching"

    @cached_property
    def additive(self) -> bool:
        """Whether every model is a sum of one curve for each feature, on its own scale."""
        try:
            parts = fidelity(self.explainers).parts
        except NotApplicable:
            return False
        return all(part.table["share"].iloc[-1] > 1 - 1e-9 for part in parts)

    @property
    def has_exact_pairs(self) -> bool:
        """Whether the first model's Shapley interaction values are exact and cheap."""
        return 1 < len(self.ex.features) <= MOST_PAIRED and self.ex.engine.adds_up(self.ex.output(None))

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

    def in_words(self, text: str) -> str:
        """Word a query for a reader.

        Parameters
        ----------
        text : str
            As in the settings, such as ``"Age < 25"``.

        Returns
        -------
        str
            Such as "Age is under 25".
        """
        return query.in_words(text, self.ex.labels)

    def look_up(self, title: str, note: str, tables: Mapping[str, pd.DataFrame], anchor: str = "") -> None:
        """Fold away a small table for each feature. The PDF and the Word file leave them out.

        Parameters
        ----------
        title : str
            What the reader clicks on, after the words "Look up".
        note : str
            What the tables hold.
        tables : dict
            By feature, as ``worded_values`` gives them.
        anchor : str, optional
            Small letters and hyphens, if `look_up_links` is to lead to the tables.
        """
        if tables:
            with self.fold(f"Look up {title}"):
                self.write("%s", note, style="aside")
                for fold in folds(tables, self.ex.labels, anchor):
                    self._page.show(fold)

    def look_up_links(self, tables: Mapping[str, pd.DataFrame], anchor: str) -> dict[str, str]:
        """Make links that open the tables of `look_up`.

        Parameters
        ----------
        tables : dict
            As given to `look_up`.
        anchor : str
            Likewise.

        Returns
        -------
        dict
            By feature, its name as markup.
        """
        return {
            name: fill(f'<a class="look-up" href="#{anchor}-{place}">%s</a>', self.ex.labels.name(name))
            for place, name in enumerate(tables, 1)
        }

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

    def flags(self, chapter: str | None = None, feature: str | None = None, most: int | None = None) -> None:
        """Show a box for each finding. In a method's chapter, a flagged check is a note.

        Parameters
        ----------
        chapter : str, optional
            Only the checks whose evidence is in this chapter.
        feature : str, optional
            In place of boxes, a line on the checks that are about this feature.
        most : int, optional
            How many findings get a box. The others are only named.
        """
        if (chapter or feature) and not self._has_findings:
            return
        if feature:
            own = self.findings.about(feature).itertuples()
            links = [
                escape(self.evidence(one.check, f"check {one.number}, {one.title.lower()}")) for one in own
            ]
            if links:
                self.write(
                    "**See also**, for %s: %s.", self.ex.labels.name(feature), Markup("; ".join(links))
                )
            return
        for note in notes_of(self.findings, chapter, self._page) if chapter else ():
            self.write("%s", note, style="aside")
        flags = [flag for flag in self._flags if chapter in (None, CHECKS[flag.check].chapter)]
        for flag in flags[:most]:
            if chapter and flag.check == "leak":
                self._show_leaks(flag)
            if chapter and "overlap" in flag.finding.checks:
                self._show_overlap()
            self._page.show(flag_box(flag, self._page, len(self.explainers) > 1, bool(chapter)))
        if most is not None and flags[most:]:
            titles = [flag_title(flag, self._page, len(self.explainers) > 1) for flag in flags[most:]]
            self.write("**Also found.** %s.", Markup(". ".join(titles)))

    @property
    def _has_findings(self) -> bool:
        return not {"summary", "checks"}.isdisjoint(templates_of(self.settings))

    def limit(self, check: str) -> float:
        """Get the limit at which a check is flagged, to draw it.

        Parameters
        ----------
        check : str
            Its name, such as "drift".

        Returns
        -------
        float
            That of ``review.limits``, or else the usual one.
        """
        return CHECKS[check].limit_for(self.ex, self.settings.review.limits.get(check)).value

    def limit_note(self, check: str) -> str:
        """State a flagged check's limit, for the caption of its evidence.

        Parameters
        ----------
        check : str
            Its name, such as "segments".

        Returns
        -------
        str
            A sentence with a space before it; empty unless the book flags the check.
        """
        if not (self._has_findings and any(part.flagged_on.get(check) for part in self.findings.parts)):
            return ""
        words = self.findings.limits.set_index("number")["limit"][NUMBERS[check]]
        return f" Check {NUMBERS[check]} is flagged when {words[0].lower()}{words[1:]}"

    @property
    def _flags(self) -> list[Flag]:
        return flags_of(self.findings, self._choices, self.settings.review.groups)

    def _show_leaks(self, flag: Flag) -> None:
        """No method's figure shows this check, so its flag brings a table."""
        place = [ex.name for ex in self.explainers].index(flag.models[0])
        ex, names = self.explainers[place], list(dict.fromkeys(self.findings.parts[place].concerned["leak"]))
        alone = dict.fromkeys(names, "–")
        if ex.has_target:
            alone = each_alone(ex, names)["values"].clip(lower=0).map(percent)
        lines = [[ex.labels.name(name), f"{ex.X[name].nunique():,}", alone[name]] for name in names]
        table = pd.DataFrame(
            lines, columns=["Feature", "Distinct values", "Variance of the target that it explains"]
        )
        caption = f"The suspect features of {ex.name}, on {len(ex.X):,} rows.{self.limit_note('leak')}"
        self.table("alone", table, caption)

    def _show_overlap(self) -> None:
        """Nor does any show this one."""
        counts = {own[0].labels.table: self._choices.overlap(own[0]) for own in self.tables.values()}
        lines = [
            [name, f"{rows:,}", f"{found:,}", percent(found / rows)] for name, (found, rows) in counts.items()
        ]
        if "table-overlap" not in self._page.labels:
            table = pd.DataFrame(lines, columns=["Table", "Rows", "Also in training", "Share"])
            caption = f"Test rows that match a training row of {self.ex.name}.{self.limit_note('overlap')}"
            self.table("overlap", table, caption)

    def evidence(self, check: str, text: str) -> str:
        """Make a link to the figure or table that shows a check's evidence, if it has been shown.

        Parameters
        ----------
        check : str
            Its name, such as "calibration".
        text : str
            What the reader sees.

        Returns
        -------
        str
            Markup; or only the text, if the book has no such figure.
        """
        parts = list(enumerate(self.findings.parts, 1))
        place, part = next((one for one in parts if one[1].flagged_on.get(check)), parts[0])
        label = label_of(check, part, place, self._choices, self.settings.review.groups)
        return fill(f"[%s](#{label})", text) if label in self._page.labels else text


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
