"""The parts of a book that are worded here, not by a method: headline, findings, rows and statements."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

import ihml

from ihml.diagnostics.checks.findings import CHECKS
from ihml.explainer import Explainer
from ihml.diagnostics.data import KINDS
from ihml.results.base import Result
from ihml.methods.rounding import snap_outputs
from ihml.core.wording import counted, listed, number, percent
from ihml.report.render import myst
from ihml.report.chapters import chapters_of
from ihml.report.scope import Scope

IN_TARGET_UNITS = ("RMSE", "MAE", "Mean error")
STATEMENTS = {
    "purpose": ("Purpose", "what the model is for"),
    "out_of_scope": ("Uses that are out of scope", "what the model must not be used for"),
    "data_origin": ("Origin of the data", "where the data came from"),
    "limits": ("Known limits", "where the model is known to be weak"),
    "monitoring": ("Monitoring", "how the model will be watched in use"),
    "owner": ("Owner", "who answers for the model"),
}
GUIDE = {
    "inside": ("What do the model’s own parts say?", "Coefficients, tree splits", "Global, model-specific"),
    "permutation": ("Which features does it need?", "Permutation importance", "Global"),
    "partial-dependence": ("How does it respond on average?", "Partial dependence, ALE", "Global"),
    "ice": ("Do all rows respond alike?", "ICE curves", "Both"),
    "interactions": ("Which features act together?", "Friedman’s H", "Global"),
    "lime": ("Which simple rule holds near one row?", "LIME", "Local"),
    "shapley": ("What does each feature contribute?", "Shapley values", "Both"),
    "break-down": ("How does one prediction build up?", "Break Down", "Local"),
}


class Overview(Scope):
    @cached_property
    def chapters(self) -> list[str]:
        return [chapter.slug for chapter in chapters_of(self.settings)]

    def link(self, chapter: str, text: str) -> myst.Markup:
        """A link to a chapter; only the text, if the book lacks that chapter."""
        return myst.Markup(f"{{ref}}`{text} <chapter-{chapter}>`" if chapter in self.chapters else text)

    def role(self, ex: Explainer) -> str:
        """What a model predicts, and from how much."""
        subject = ex.subjects(ex.output())[0]
        features = counted(len(ex.features), "feature")
        if not ex.classes:
            return f"predicts {subject.target_name if ex.target else 'a number'} from {features}"
        if len(ex.classes) == 2:
            return f"gives the {subject.quantity} from {features}"
        classes = listed(f"“{label}”" for label in ex.classes)
        return f"tells {len(ex.classes)} classes apart ({classes}) from {features}"

    def show_introduction(self) -> None:
        names = [ex.name for ex in self.explainers]
        self.styled(
            "lede",
            "This book explains %s, a model that %s" + (", and compares it with %s." if names[1:] else ".%s"),
            names[0],
            self.role(self.ex),
            listed(names[1:]),
        )
        tiles = [*self._score_tiles(), (f"{len(self.ex.rows):,}", f"rows in {self.data_name}")]
        table = self.findings.table
        ran, flagged = (
            table["check"][table["status"].isin(kinds)].nunique()
            for kinds in (["passed", "flagged"], ["flagged"])
        )
        tiles.append((f"{flagged} of {ran}", "checks flagged"))
        self.styled("tiles", "\n\n".join(["**%s** %s"] * len(tiles)), *np.ravel(tiles))
        self.styled("aside", "%s", " ".join(self._identity()))
        if self.has_target and self.held_out is not self.tests:
            self.styled("aside", "%s", self.held_out_caveat)
        if len(self.ex.outputs) < len(self.study.explainers[0].outputs):
            self.styled("aside", "Figures cover the %s commonest classes.", len(self.ex.outputs))

    def _identity(self) -> Iterator[str]:
        """Whether the models are known to be the author's."""
        unchecked = [ex.name for ex in self.explainers if ex.reproduced is None]
        for ex, test in zip_longest(self.explainers, self.tests):
            if ex.reproduced is not None:
                column, rows, what = ex.reproduced
                more = f" and {test.reproduced.rows:,} of the test data" if test and test.reproduced else ""
                yield (
                    f"{ex.name} reproduces the author’s own scores (its {what}, in the column {column}) on "
                    f"all {rows:,} scored rows of {self.data_name}{more}."
                )
        if unchecked:
            whose = f" for {listed(unchecked)}" * (len(self.explainers) > 1)
            yield (
                f"The author gave no scores of their own{whose}, so nothing confirms that the table is "
                "prepared here as it was for the model."
            )

    def show_purpose(self) -> None:
        if purpose := self.settings.statements.purpose:
            self.heading("Purpose, as the author states it")
            self.write(myst.authored(purpose))

    def _score_tiles(self) -> list[tuple[str, str]]:
        if not self.has_target:
            return []
        scores = ihml.performance(self.held_out, reference=self.ex, time=self.time_column)
        wanted = ("ROC AUC", "Accuracy") if self.ex.classes else ("RMSE", "R²")
        lines = scores.table[scores.table["metric"].isin(wanted)]
        several = len(self.explainers) > 1
        if several:
            lines = lines[lines["metric"] == lines["metric"].iloc[0]]
        tiles = []
        for line in lines.itertuples():
            words = f"{line.metric} of {line.model}" if several else str(line.metric)
            words += f" on {self.held_out_name}"
            if line.metric != "R²":
                words += f"; a constant scores {self._score(line.metric, line.baseline)}"
            tiles.append((self._score(line.metric, line.value), words))
        return tiles

    def _score(self, metric: Any, value: Any) -> str:
        if metric in ("Accuracy", "Balanced accuracy", "Precision", "Recall"):
            return f"{value:.1%}" if np.isfinite(value) else "–"
        unit = self.labels.unit(self.ex.target or "") if metric in IN_TARGET_UNITS else ""
        return number(value, unit) if np.isfinite(value) else "–"

    @property
    def held_out_caveat(self) -> str:
        if self.held_out is self.tests:
            return "The scores are for the test data, which the author gave as held out from fitting."
        return (
            "No test table with a target was given, so these rows are not known to be held out. "
            "If the model was fitted to them, its scores are too good."
        )

    def show_scores(self, name: str, scores: Result, caption: str) -> None:
        """A line per metric, and a column per model."""
        self.export(name, scores)
        table = scores.table
        table["cell"] = [
            self._score(line.metric, line.value)
            + f" ({self._score(line.metric, line.low)} to {self._score(line.metric, line.high)})"
            * bool(line.low < line.high)
            for line in table.itertuples()
        ]
        cells = table.drop_duplicates("metric").set_index("metric")
        columns = [table[table["model"] == ex.name].set_index("metric")["cell"] for ex in self.explainers]
        lines = [
            [metric, *(column.get(metric, "–") for column in columns), self._score(metric, baseline)]
            for metric, baseline in cells["baseline"].items()
        ]
        header = ["Measure", *(ex.name for ex in self.explainers), "Baseline"]
        self.show_table(name, pd.DataFrame(lines, columns=header), caption)

    @property
    def performance_figures(self) -> dict[str, str]:
        """A caption for each kind of figure that suits the model."""
        where, least = self.held_out_name, self.labels.privacy.smallest_group
        if self.ex.classes:
            return {
                "roc": f"ROC curve on {where}. The closer to the top left corner, the better the ranking.",
                "precision_recall": "Precision against recall: how often the model is right when it names a "
                "class, as it is made to find more of that class.",
                "calibration": "Calibration. On the diagonal, predicted probabilities match what happened.",
                "confusion": "Actual classes against those that the model chooses.",
            }
        figures = {
            "fit": f"Predicted against actual values on {where}. Perfect predictions lie on the diagonal."
            + f" Each dot is the mean of {least} similar rows." * (least > 1),
            "errors": "The distribution of the errors: prediction minus actual value.",
        }
        return figures | ({"time": "Predicted and actual values over time."} if self.time_column else {})

    @cached_property
    def findings(self) -> Result:
        review = self.settings.review
        options = {name: self.options(name) for name in ("permutation", "effects", "lime", "shapley")}
        tests: Any = self.tests or None
        found = ihml.findings(
            self.explainers, tests, self.rows, review.directions, review.groups, self.time_column, options
        )
        self.records["findings"] = found.table.to_dict("records")
        return found

    def show_flags(self, chapter: str | None = None) -> None:
        """A box for each flagged check: all of them, or those whose evidence is in one chapter."""
        if chapter and "summary" not in self.chapters:
            return
        table = self.findings.table
        flagged = table[(table["status"] == "flagged") & ((table["chapter"] == chapter) | (chapter is None))]
        if not len(flagged) and not chapter:
            self.say("No check is flagged.")
        for _, lines in flagged.groupby("number"):
            first, several = lines.iloc[0], len(self.explainers) > 1
            evidence = lines["model"] + ": " + lines["evidence"] if several else lines["evidence"]
            where = "" if chapter else myst.fill(" %s", self.link(first["chapter"], "See the evidence."))
            self.box(
                "flagged",
                f"Check {first['number']} is flagged: {first['title']}",
                "%s%s\n\n**Next step.** %s",
                self.led("\n\n".join(map(myst.one_line, evidence))),
                myst.Markup(where),
                first["next_step"],
            )

    def show_checks(self) -> None:
        self.export("findings", self.findings.table)
        marks = {
            "passed": "Passed",
            "flagged": myst.Markup("**Flagged**"),
            "not run": myst.Markup("*Not run*"),
        }
        for position, (model, lines) in enumerate(self.findings.table.groupby("model", sort=False), 1):
            cells = [
                [line.number, self.link(line.chapter, line.title), marks[line.status], line.evidence]
                for line in lines.itertuples()
            ]
            frame = pd.DataFrame(cells, columns=["No.", "Looks for", "Result", "Evidence"], dtype=object)
            self.show_table(f"checks-{position}", frame, f"Every check of {model}.", "checks")

    def show_limits(self) -> None:
        cells = [[place, check.title, check.limit] for place, check in enumerate(CHECKS.values(), 1)]
        frame = pd.DataFrame(cells, columns=["No.", "Looks for", "Flagged when"], dtype=object)
        with self.folded("When each check is flagged"):
            self.show_table("limits", frame, "The limit of each check.")

    def show_method_guide(self) -> None:
        lines = [[asks, self.link(slug, name), scope] for slug, (asks, name, scope) in GUIDE.items()]
        frame = pd.DataFrame(lines, columns=["Question", "Method", "Scope"], dtype=object)
        self.show_table("methods", frame, "The methods, by the question that each answers.")

    def show_features(self, description: Result) -> None:
        """The leading features first, since a page has room for only some."""
        table = description.table
        ranks = {name: rank for rank, name in enumerate(self.leaders(self.ranking, "importance"))}
        table = table.sort_values("feature", key=lambda names: names.map(ranks), kind="stable")
        self.disclose("features", description)
        table["kind"] = table["kind"].map(KINDS)
        table["missing"] = [percent(share) if share else "" for share in table["missing"]]
        columns = {"feature": "Feature", "kind": "Kind", "values": "Values", "missing": "Missing"}
        if not table["missing"].any():
            del columns["missing"]
        caption = f"The features, in the order of their {self.ranking.title.lower()}."
        self.table("features", table, caption, columns, most=20)

    def show_explained_rows(self) -> None:
        """A column per row, so that their features can be compared."""
        self.say(
            f"The local methods explain {counted(len(self.cases), 'row')} of {self.data_name}. "
            "Rows are counted from 0, in the order of the table."
        )
        columns = []
        for case in self.cases:
            cells = {"Why this row": case.reason}
            if column := self.settings.data.id_column:
                cells[self.labels.name(column)] = str(self.ex.table[column].iloc[case.row])
            for ex in case.explainers:
                (subject,) = ex.subjects(ex.output())
                if len(self.ex.outputs) > 1:
                    cells["Class explained"] = str(subject.output)
                what = "Probability" if len(self.ex.outputs) > 1 else subject.quantity
                whose = f" ({ex.name})" * (len(self.explainers) > 1)
                cells[what[0].upper() + what[1:] + whose] = subject.amount(
                    snap_outputs(ex, ex.predict([case.row]), ex.output())[0]
                )
            if self.ex.y is not None:
                actual = self.ex.y[case.row]
                shown = self.ex.classes[int(actual)] if self.ex.classes and actual == actual else actual
                cells[f"Actual {self.target_name}"] = self.labels.value(self.ex.target or "", shown)
            values = [self.labels.value(name, self.ex.X[name].iloc[case.row]) for name in self.top_features]
            names = [*cells, *map(self.labels.name, self.top_features)]
            columns.append(pd.Series([*cells.values(), *values], name=f"Row {case.row}"))
        frame = pd.concat([pd.Series(names, name=""), *columns], axis=1)
        self.export("explained-rows", frame)
        for start in range(1, frame.shape[1], 4):
            part = frame.iloc[:, [0, *range(start, min(start + 4, frame.shape[1]))]]
            self.show_table(f"explained-rows-{start}", part, "The explained rows and their leading features.")

    def show_lime_fits(self, fits: Sequence[tuple[Any, Any]]) -> None:
        tables = []
        for usual, tuned in fits:
            for result, score in ((usual, "untuned_score"), (tuned, "score")):
                named = [
                    "Tuned: " * (result is tuned) + lime_settings(one) for one in result.fit.itertuples()
                ]
                tables.append(result.fit.assign(settings=named, score=tuned.fit[score]))
                self.disclose(f"lime-{'tuned-' * (result is tuned)}{result.fit['row'].iloc[0]}", result)
        columns = {"row": "Row", "settings": "Settings", "r2": "R²", "score": "Fresh R²"}
        columns |= {"stability": "Stability", "effective_size": "Effective rows"}
        self.table("lime-fits", pd.concat(tables), "How well each local model fits.", columns)

    def show_reasons(self, reasons: Result) -> None:
        self.disclose("adverse-reasons", reasons)
        columns = {"row": "Row", "rank": "Rank", "feature": "Reason", "value": "Value"}
        subject = reasons.parts[0].subject
        caption = f"Adverse reasons of {subject.model}, with their contributions to the {subject.quantity}."
        columns["contribution"] = "Contribution"
        self.table("adverse-reasons", reasons.table, caption, columns, unit=subject.unit, most=80)

    def show_statements(self) -> None:
        for key, (title, topic) in STATEMENTS.items():
            if text := getattr(self.settings.statements, key):
                self.heading(title)
                self.write(myst.authored(text))
            elif self.settings.audience == "review":
                self.heading(title)
                self.box("gap", "Not supplied", "The author has not stated %s.", topic)

    def show_gaps(self) -> None:
        given = self.settings.statements.options
        if missing := [topic for key, (_, topic) in STATEMENTS.items() if key not in given]:
            link = self.link("statements", "See the statements.")
            self.box(
                "gap", "Gaps in the statements", "The author has not stated %s. %s", listed(missing), link
            )

    def show_sign_off(self) -> None:
        lines = [[role, "", "", "", ""] for role in ("Author", "Reviewer", "Approver")]
        frame = pd.DataFrame(lines, columns=["Role", "Name", "Decision", "Date", "Signature"])
        self.show_table("sign-off", frame, "Sign-off.", "sign-off")


def lime_settings(fit: Any) -> str:
    bins = "no bins" if pd.isna(fit.n_bins) else f"{fit.n_bins} bins"
    return f"{bins}, {fit.distance.capitalize()}" + f" {fit.kernel_width:.2g}" * (fit.kernel_width > 0)
