"""The list of checks, and the function that runs them."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ihml.core.choices import Direction, Scale
from ihml.core.errors import IhmlError, NotApplicable, require_choice
from ihml.diagnostics.checks import of_explanations, of_features, of_fit
from ihml.diagnostics.checks.evidence import Evidence, Lacking, Verdict
from ihml.diagnostics.choices import Options, extreme_rows
from ihml.explainer import Explainer
from ihml.methods.method import Explainers, counterpart, method
from ihml.models.names import find_column
from ihml.results.findings import Findings, FindingsPart


class Check(NamedTuple):
    run: Callable[[Evidence], Verdict]
    chapter: str
    title: str
    limit: str  # completes "Flagged when"
    next_step: str


# A check's number is its place here, and reviews cite it: add new ones at the end.
CHECKS = {
    "baseline": Check(
        of_fit.baseline,
        "performance",
        "No better than the baseline",
        "The 95% interval of the gain over a constant prediction reaches zero.",
        "Check that the target and the columns are those the model was fitted to. Until it clearly beats a "
        "constant, do not rely on its explanations.",
    ),
    "overfitting": Check(
        of_fit.overfitting,
        "performance",
        "Overfitting",
        "From training to test data, R² falls by 0.2 or the ROC AUC by 0.1, beyond chance.",
        "Quote only the test scores. If the test data resemble the training data, try a simpler or more "
        "strongly regularised model; if they have drifted, the fall may come from that.",
    ),
    "leak": Check(
        of_features.leak,
        "model-and-data",
        "A leak or an id among the features",
        "One feature explains 90% of the target’s variance (80% for classes), or looks like an id.",
        "Confirm that the feature is known at the time of prediction and means something for new rows. "
        "If not, refit without it.",
    ),
    "correlation": Check(
        of_features.correlated,
        "partial-dependence",
        "Correlated features",
        "A leading feature has a correlation of 0.8 with another.",
        "Partial dependence combines these features in ways that never occur. Prefer their ALE curves, and "
        "judge their importance as a group.",
    ),
    "interactions": Check(
        of_explanations.interactions,
        "interactions",
        "Strong interactions",
        "One feature’s interactions make up 15% of the variance of the predictions.",
        "One average curve misleads for these features. Read their ICE curves and two-way partial "
        "dependence.",
    ),
    "lime": Check(
        of_explanations.lime_fit,
        "lime",
        "Poor or unstable LIME",
        "Even when tuned, an explained row has an R² under 0.25 or a stability under 60%.",
        "Do not quote LIME’s weights for these rows. Use their Shapley values, which add up to the "
        "prediction.",
    ),
    "agreement": Check(
        of_explanations.disagreement,
        "final-thoughts",
        "Methods that disagree",
        "One method clearly rejects half of another’s leading features. LIME is not counted.",
        "Repeat only what the methods share. For the disputed features, look for interactions and "
        "rare values.",
    ),
    "unused": Check(
        of_features.unused,
        "permutation",
        "Unused features",
        "A tenth of the features change no prediction.",
        "Check that these columns reach the model as intended. If they do, consider dropping them.",
    ),
    "calibration": Check(
        of_fit.calibration,
        "performance",
        "Miscalibration",
        "Beyond chance, probabilities miss by a tenth of the rarer outcome’s share; or amounts are off "
        "by a quarter of the RMSE on average, or have a slope outside 0.8 to 1.25.",
        "Do not take the predictions at face value. Recalibrate them on held-out data, or refit on data more "
        "like the test data.",
    ),
    "drift": Check(
        of_features.drifted,
        "model-and-data",
        "Drift from training to test data",
        "A feature’s population stability index reaches 0.1, beyond chance.",
        "Find out why the tables differ, and which of them resembles the data that the model will meet.",
    ),
    "segments": Check(
        of_fit.segments,
        "performance",
        "Weak segments",
        "A segment with 5% of the rows has 1.5 times the error of similar rows, beyond chance.",
        "Treat predictions for these rows with more care. More such rows, or a feature that describes them, "
        "may help.",
    ),
    "directions": Check(
        of_features.directions,
        "groups",
        "Effects against the expected direction",
        "5% of the rows take a step of any size against an expected direction.",
        "Refit with monotonic constraints, or record why the exceptions are acceptable.",
    ),
    "groups": Check(
        of_fit.groups,
        "groups",
        "Gaps between groups",
        "Beyond chance, two groups’ selection rates have a ratio under 0.8, or their errors one of 1.5.",
        "Find out whether real differences in the outcome account for the gap, and whether it is acceptable "
        "for the decision that the model serves.",
    ),
}
COLUMNS = ["number", "check", "title", "status", "evidence", "next_step", "chapter"]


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
        The time column, if there is one.
    options : dict, optional
        Keyword arguments for the methods, under "permutation", "effects", "lime" and "shapley".
    scale : {"response", "link"}, optional
        The scale of H, Shapley values and Break Down. By default, the one on which the model is additive.
    checks : str or list of str, optional
        The names of the checks to run. By default, all.

    Returns
    -------
    Findings
        Its table has number, check, title, status ("passed", "flagged" or "not run"), evidence, next_step and
        chapter.

    Notes
    -----
    Each check compares one method's result with a fixed limit, which ``.limits`` states. A check that lacks
    its input, such as a test table, is not run.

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
    tests = [] if test is None else [counterpart(ex, test, "test")]
    if rows is not None and np.ndim(rows) == 2:
        raise IhmlError("rows must be a list of 0-based positions in X.")
    for name in options or {}:
        require_choice("section of options", name, ("permutation", "effects", "lime", "shapley"))
    for name in _as_list(checks):
        require_choice("check", name, CHECKS)
    if rows is None:
        explained = dict(extreme_rows(ex).values())
    else:
        explained = dict.fromkeys(ex.cases(rows).positions.tolist() if len(rows) else [], "chosen")
    time = None if time is None else find_column(ex.table, time, "time column")
    given = Evidence(
        [ex], tests, explained, options or {}, time, None, scale, directions or {}, _as_list(groups)
    )
    lines = []
    for place, (name, check) in enumerate(CHECKS.items(), 1):
        if checks is None or name in _as_list(checks):
            status, evidence = _run(check, given)
            next_step = check.next_step if status == "flagged" else ""
            lines.append((place, name, check.title, status, evidence, next_step, check.chapter))
    table = pd.DataFrame(lines, columns=COLUMNS)
    limits = [CHECKS[name].limit for name in table["check"]]
    return Findings((FindingsPart(ex.whole_subject, table, len(ex.rows), ex.seed, False, limits=limits),))


def _as_list(names: Sequence[str] | str | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _run(check: Check, given: Evidence) -> tuple[str, str]:
    try:
        flagged, evidence = check.run(given)
    except Lacking as reason:
        return "not run", f"Not run, because {reason}."
    except NotApplicable as reason:
        return "not run", f"Not run, because its method does not apply. {reason}"
    return "flagged" if flagged else "passed", evidence
