"""The list of checks, and the function that runs them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from ihml.core.choices import TEST, Direction, Scale
from ihml.core.errors import IhmlError, NotApplicable, require_choice
from ihml.core.intervals import Answer
from ihml.core.thresholds import DRIFTED, FOUR_FIFTHS, OVERLAPPING, POOR_FIT, WEAK_RATIO, WEAK_SHARE
from ihml.core.wording import listed
from ihml.diagnostics.checks import of_explanations, of_features, of_fit, of_leaks
from ihml.diagnostics.checks.causes import with_one_cause
from ihml.diagnostics.checks.evidence import Evidence, Lacking, TooFew, Verdict
from ihml.diagnostics.choices import Options, Place, extreme_rows
from ihml.explainer import Explainer
from ihml.methods.method import Explainers, counterpart, method
from ihml.results.findings import Finding, Findings, FindingsPart
from ihml.results.scores import TOO_FEW


class Limit(NamedTuple):
    value: float
    words: str  # complete "Flagged when", with {} for the value


class Check(NamedTuple):
    run: Callable[[Evidence, float], Verdict]
    chapter: str
    title: str
    limit: Limit
    next_step: str
    for_classes: Limit | None = None  # where a classifier has another
    # The figure or table that holds the evidence. It may depend on the flagged {model} and {group}, which
    # count from 1, and on the {table}, which is "" for the first test table and "-2" for the second.
    shown_in: str = ""
    each_sample: bool = False  # it runs on every test table, and on out-of-fold scores
    needs_target: bool = True  # in such a table
    is_note: bool = False  # it says how to read an explanation, and is no fault of the model

    def limit_for(self, ex: Explainer, chosen: float | None) -> Limit:
        usual = self.for_classes if ex.classes and self.for_classes else self.limit
        return usual if chosen is None else usual._replace(value=chosen)


LEAKS = "One feature explains {:.0%} of the target’s variance, or looks like an id."
# A check's number is its place here, and reviews cite it: add new ones at the end.
CHECKS = {
    "baseline": Check(
        of_fit.baseline,
        "performance",
        "No better than the baseline",
        Limit(
            0.01, "The model removes no more than {:.0%} of a constant’s loss, and clearly no useful share."
        ),
        "Check that the target and the columns are those the model was fitted to. Until it clearly beats a "
        "constant, do not rely on its explanations.",
        for_classes=Limit(
            0.05, "The Gini coefficient, 2 AUC − 1, is no more than {:g}, and clearly of no useful size."
        ),
        each_sample=True,
        shown_in="table-scores",
    ),
    "overfitting": Check(
        of_fit.overfitting,
        "performance",
        "Overfitting, or a fall on new rows",
        Limit(
            0.2, "On held-out rows R², or its like for the model’s own loss, falls by {:g}, beyond chance."
        ),
        "Quote only the test scores. If the test data resemble the training data, try a simpler or more "
        "strongly regularised model; if they have drifted, the fall may come from that.",
        for_classes=Limit(0.1, "On held-out rows the ROC AUC falls by {:g}, beyond chance."),
        each_sample=True,
        shown_in="table-samples-{model}",
    ),
    "leak": Check(
        of_leaks.leak,
        "model-and-data",
        "A leak or an id among the features",
        Limit(0.9, LEAKS),
        "Confirm that the feature is known at the time of prediction and means something for new rows. "
        "If not, refit without it.",
        for_classes=Limit(0.8, LEAKS),
        shown_in="table-alone",
    ),
    "correlation": Check(
        of_features.correlated,
        "partial-dependence",
        "Correlated features",
        Limit(0.8, "A leading feature has a correlation of {:g} with another."),
        "Partial dependence combines these features in ways that never occur. Prefer their ALE curves, and "
        "judge their importance as a group.",
        is_note=True,
        shown_in="figure-correlation",
    ),
    "interactions": Check(
        of_explanations.interactions,
        "interactions",
        "Strong interactions",
        Limit(0.15, "One feature’s interactions make up {:.0%} of the variance of the predictions."),
        "One average curve misleads for these features. Read their ICE curves and two-way partial "
        "dependence.",
        is_note=True,
        shown_in="figure-h-share",
    ),
    "lime": Check(
        of_explanations.lime_fit,
        "lime",
        "Poor or unstable LIME",
        Limit(
            POOR_FIT,
            "For an explained row, no fit, tuned or not, is stable and has an R² of {:g} or more.",
        ),
        "Do not quote LIME’s weights for a row that is named here. Use their Shapley values, which add "
        "up to the prediction.",
        is_note=True,
        shown_in="table-lime-fits",
    ),
    "agreement": Check(
        of_explanations.disagreement,
        "final-thoughts",
        "Methods that disagree",
        Limit(0.5, "One method clearly rejects {:.0%} of another’s leading features. LIME is not counted."),
        "Repeat only what the methods share. For the disputed features, look for interactions and "
        "rare values.",
        is_note=True,
        shown_in="figure-agreement",
    ),
    "unused": Check(
        of_features.unused,
        "permutation",
        "Unused features",
        Limit(0.1, "{:.0%} of the features change no prediction."),
        "Check that these columns reach the model as intended. If they do, consider dropping them.",
        is_note=True,
        shown_in="table-every-feature",
    ),
    "calibration": Check(
        of_fit.calibration,
        "performance",
        "Miscalibration",
        Limit(
            0.25,
            "Beyond chance, predictions are off by {:.0%} of the RMSE or a tenth of the mean, "
            "overall or on average over ten bands, or have a "
            f"slope outside {of_fit.SLOPES[0]} to {of_fit.SLOPES[1]}.",
        ),
        "Do not take the predictions at face value. Recalibrate them on held-out data, or refit on data more "
        "like the test data.",
        for_classes=Limit(
            0.1,
            "Beyond chance, probabilities miss by {:.0%} of the rarer outcome’s share, overall or on "
            f"average over ten bands, or have a slope outside {of_fit.SLOPES[0]} to {of_fit.SLOPES[1]}.",
        ),
        each_sample=True,
        shown_in="figure-score-bands",
    ),
    "drift": Check(
        of_features.drifted,
        "model-and-data",
        "Drift from training to test data",
        Limit(DRIFTED, "A feature’s population stability index reaches {:g}, beyond chance."),
        "Find out why the tables differ, and which of them resembles the data that the model will meet.",
        each_sample=True,
        needs_target=False,
        shown_in="figure-drift{table}",
    ),
    "segments": Check(
        of_fit.segments,
        "performance",
        "Weak segments",
        Limit(
            WEAK_RATIO,
            f"A segment with {WEAK_SHARE:.0%} to 50% of the rows has {{:g}} times the error of similar "
            "rows, beyond chance.",
        ),
        "Treat predictions for these rows with more care. More such rows, or a feature that describes them, "
        "may help.",
        each_sample=True,
        shown_in="table-segments",
    ),
    "directions": Check(
        of_features.directions,
        "groups",
        "Effects against the expected direction",
        Limit(
            0.3,
            "In one row in twenty, the prediction goes against an expected direction by over {:.0%} of "
            "the predictions’ standard deviation.",
        ),
        "Refit with monotonic constraints, or record why the exceptions are acceptable.",
        shown_in="figure-directions",
    ),
    "groups": Check(
        of_fit.groups,
        "groups",
        "Gaps between groups",
        Limit(
            FOUR_FIFTHS,
            "Beyond chance, two groups have a ratio under {:g} in the share selected or in actual against "
            "predicted, or under the square of that in an error rate.",
        ),
        "Decide whether the gap is acceptable for the decision that the model serves, and record why. If it "
        "is not, look for features that stand in for the group, and for groups that the training data lack.",
        each_sample=True,
        shown_in="table-groups-{group}",
    ),
    "overlap": Check(
        of_fit.overlap,
        "performance",
        "Test rows that are training rows",
        Limit(
            OVERLAPPING,
            "{:.0%} of a test table’s rows match a training row, and chance does not explain that.",
        ),
        "The scores on this table are too good. Take those rows out of it, or split the data again by id.",
        each_sample=True,
        needs_target=False,
        shown_in="table-overlap",
    ),
}
COLUMNS = ["number", "check", "title", "status", "evidence", "next_step", "chapter", "response"]


@method
def findings(
    ex: Explainer,
    test: Explainers | None = None,
    rows: Sequence[int] | None = None,
    directions: Mapping[str, Direction] | None = None,
    groups: Sequence[str] | str | None = None,
    time: str | None = None,
    options: Options | None = None,
    scale: Scale | None = None,
    checks: Sequence[str] | str | None = None,
    limits: Mapping[str, float] | None = None,
    responses: Mapping[str, str] | None = None,
) -> Findings:
    """Run the numbered checks of a model and its explanations.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model on its training table.
    test : Explainer or list of Explainer, optional
        The same model on its test table, ``ex.on(X_test, y_test)``.
    rows : list of int, optional
        The positions of the rows whose explanations are checked. By default, those with the highest and the
        lowest prediction.
    directions : dict, optional
        "increasing" or "decreasing", by feature.
    groups : str or list of str, optional
        Columns whose groups are compared.
    time : str, optional
        The time column, in place of the explainer's ``time_column``.
    options : dict, optional
        Keyword arguments for the methods, under "permutation", "effects", "lime" and "shapley".
    scale : {"response", "link"}, optional
        The scale of H, Shapley values and Break Down. By default, the one on which the model is additive.
    checks : str or list of str, optional
        The names of the checks to run. By default, all.
    limits : dict, optional
        Your own limit, by the name of a check.
    responses : dict, optional
        Your answer to a finding, by the name of its check.

    Returns
    -------
    Findings
        Its table has number, check, title, status ("passed", "flagged" or "not run"), evidence, next_step,
        chapter and response.

    Notes
    -----
    Each check compares one method's result with a limit, which ``.limits`` states. A check is flagged if it
    is past the limit beyond chance, and passed if it is within it. It is not run if it lacks its input, such
    as a test table, or has too few rows to tell.

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ex = ihml.Explainer(LinearRegression().fit(X, y), X, y)
    >>> ihml.findings(ex, checks=["baseline", "overfitting"]).table["status"].tolist()
    ['passed', 'not run']
    """
    ex = ex._timed(time)
    tables = {} if test is None else {TEST: [counterpart(ex, test, "test")._with(time_column=ex.time_column)]}
    if rows is not None and np.ndim(rows) == 2:
        raise IhmlError("rows must be a list of 0-based positions in X.")
    for name in options or {}:
        require_choice("section of options", name, ("permutation", "effects", "lime", "shapley"))
    for name in [*_as_list(checks), *(limits or ()), *(responses or ())]:
        require_choice("check", name, CHECKS)
    if rows is None:
        explained = dict(extreme_rows(ex).values())
    else:
        explained = dict.fromkeys(ex.cases(rows).positions.tolist() if len(rows) else [], "chosen")
    places = {Place(None, row): reason for row, reason in explained.items()}
    given = Evidence([ex], tables, places, options or {}, scale, directions or {}, _as_list(groups))
    return run_checks(given, CHECKS if checks is None else _as_list(checks), limits or {}, responses or {})


def run_checks(
    given: Evidence, wanted: Collection[str], limits: Mapping[str, float], responses: Mapping[str, str]
) -> Findings:
    ex, lines, words, samples = given.ex, [], [], cache(given.by_sample)
    flags: dict[str, dict[str, Verdict]] = {}  # by check and sample
    for place, (name, check) in enumerate(CHECKS.items(), 1):
        if name in wanted:
            limit = check.limit_for(ex, limits.get(name))
            each = samples(check.needs_target) if check.each_sample else {"": given}
            verdicts = {title: _run(check, one, limit.value) for title, one in each.items()}
            found, evidence = _together(verdicts)
            flags[name] = {
                title: one
                for title, one in verdicts.items()
                if isinstance(one, Verdict) and one.answer is Answer.YES
            }
            next_step, response = check.next_step if flags[name] else "", responses.get(name, "")
            lines.append(
                (place, name, check.title, found.value, evidence, next_step, check.chapter, response)
            )
            words.append(limit.words.format(limit.value) + (" Set by the author." if name in limits else ""))
    table = pd.DataFrame(lines, columns=COLUMNS)
    part = FindingsPart(
        ex.whole_subject,
        table,
        len(ex.rows),
        ex.seed,
        False,
        limits=words,
        concerned={
            name: [one for flag in own.values() for one in flag.features] for name, own in flags.items()
        },
        flagged_on={name: list(own) for name, own in flags.items()},
        faults=_faults(table, flags, samples(True)),
    )
    return Findings((part,))


def _faults(
    table: pd.DataFrame, flags: Mapping[str, Mapping[str, Verdict]], samples: Mapping[str, Evidence]
) -> list[Finding]:
    """One for each cause: flags that share one, then each other flag that is no mere note."""
    shared = [
        finding
        for title, given in samples.items()
        if (
            finding := with_one_cause(
                given, {name: own[title] for name, own in flags.items() if title in own}
            )
        )
    ]
    return shared + [
        Finding([line.check], line.title, line.evidence, line.next_step)
        for line in table.itertuples()
        if not CHECKS[line.check].is_note
        and len(flags[line.check]) > sum(line.check in one.checks for one in shared)
    ]


def _together(verdicts: Mapping[str, Verdict | str]) -> tuple[Answer, str]:
    """The gravest answer on any sample, with the evidence of the first sample that has it."""
    ran = {name: one for name, one in verdicts.items() if isinstance(one, Verdict)}
    if not ran:
        return Answer.TOO_FEW, str(next(iter(verdicts.values())))
    found = Answer.gravest([one.answer for one in ran.values()])
    first, *others = (name for name, one in ran.items() if one.answer is found)
    told = [ran[first].evidence, ran[first].cause if found is Answer.YES else ""]
    if len(verdicts) > 1 and first not in told[0]:
        told.insert(0, f"This is for {first}.")
    if found is Answer.TOO_FEW and TOO_FEW.lower() not in ran[first].evidence.lower():
        told.insert(0, f"{TOO_FEW}.")
    if others:
        told.append(f"The result is the same on {listed(others)}.")
    return found, " ".join(filter(None, told))


def _as_list(names: Sequence[str] | str | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _run(check: Check, given: Evidence, limit: float) -> Verdict | str:
    """The verdict, or why the check does not apply."""
    try:
        return check.run(given, limit)
    except TooFew as reason:
        return Verdict(Answer.TOO_FEW, f"{TOO_FEW}: {reason}.")
    except Lacking as reason:
        return f"Not run, because {reason}."
    except NotApplicable as reason:
        return f"Not run, because its method does not apply. {reason}"
