"""How well the model predicts, beside a constant prediction."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ihml.core.errors import IhmlError, NotApplicable, require_choice
from ihml.explainer import Explainer
from ihml.core.rows import Floats, Ints
from ihml.core.wording import counted, number, percent
from ihml.diagnostics import outcomes
from ihml.core.binning import coarse_bins, means_by, merged, microaggregated, over_time, quantile_codes
from ihml.methods.importance.losses import precision_of
from ihml.results.base import Part, Result, method
from ihml.diagnostics.outcomes import Outcomes, Ranking, mean, ratio

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POINTS_DRAWN = 2000
POINTS_ON_CURVE = 200


class Performance(Result):
    title = "Performance"

    @property
    def kinds(self) -> tuple[str, ...]:
        """The figures that ``plot`` can draw and ``details`` can list."""
        return tuple(self.parts[0].facts["details"])

    def details(self, kind: str) -> pd.DataFrame:
        """The aggregate numbers behind one of the figures."""
        return self.stacked(self._details(kind))

    def _details(self, kind: str) -> list[pd.DataFrame]:
        if kind == "time" and "fit" in self.kinds and kind not in self.kinds:
            raise IhmlError("A figure over time needs the time column: call performance(ex, time=COLUMN).")
        for part in self.parts:
            require_choice("figure", kind, part.facts["details"])
        return [part.facts["details"][kind] for part in self.parts]

    def plot(self, ax: "Axes | None" = None, kind: str | Sequence[str] | None = None) -> "Axes":
        """Draw one of ``kinds`` (by default the first), or several as panels."""
        from ihml.plots.performance import performance_panels

        figures = {}
        for one in [kind] if isinstance(kind, str) else kind or self.kinds[:1]:
            tables = zip(self.part_names, self.parts, self._details(one), strict=True)
            figures[one] = {name: part.facts["drawn"].get(one, table) for name, part, table in tables}
        return performance_panels(ax, figures, self.parts[0].subject, self.parts[0].facts["time"])

    def describe(self, part: Part) -> str:
        metrics, facts = part.table.set_index("metric"), part.facts
        unit = part.subject.unit

        def stated(metric: str, show: Any = number) -> str:
            value, low, high, _ = metrics.loc[metric]
            return show(value) + (f" (95% interval {show(low)} to {show(high)})" if low < high else "")

        start = f"On {counted(part.rows_used, 'row')}"
        constant = metrics["baseline"]
        if "RMSE" in metrics.index:
            sentences = [
                f"{start}, the root mean squared error is "
                f"{stated('RMSE', lambda x: number(x, unit))}, against "
                f"{number(constant['RMSE'], unit)} for a constant prediction.",
                f"A prediction is off by {number(metrics.value['MAE'], unit)} on average"
                + (f", and R² is {number(metrics.value['R²'])}." if "R²" in metrics.index else "."),
            ]
            bias, low, high, _ = metrics.loc["Mean error"]
            if low * high > 0 and abs(bias) > 0.1 * metrics.value["RMSE"]:
                side = "high" if bias > 0 else "low"
                sentences.append(f"Predictions run too {side}, by {number(abs(bias), unit)} on average.")
        else:
            loss = f"{number(metrics.value['Log loss'])}, against {number(constant['Log loss'])}"
            sentences = [
                f"{start}, the ROC AUC is {stated('ROC AUC')}, where guessing scores 0.5."
                if "ROC AUC" in metrics.index
                else f"{start}, only one class occurs, so the ranking cannot be judged.",
                f"The log loss is {loss} for a constant prediction.",
                f"{facts['rule']}, the model is right for {percent(metrics.value['Accuracy'])} of rows, "
                "against "
                f"{percent(constant['Accuracy'])} for always choosing “{facts['commonest']}”.",
            ]
            if "Recall" in metrics.index and "Precision" in metrics.index:
                sentences[-1] = (
                    f"{sentences[-1][:-1]}; it finds {percent(metrics.value['Recall'])} of the "
                    f"“{facts['class']}”"
                    f" rows, and is right {percent(metrics.value['Precision'])} of the time when it says so."
                )
        if left_out := facts["without_target"]:
            sentences.append(
                f"{counted(left_out, 'row')} without a target {'is' if left_out == 1 else 'are'} left out."
            )
        return " ".join(sentences)


@method
def performance(ex: Explainer, reference: Explainer | None = None, time: str | None = None) -> Performance:
    """Measures of fit with 95% intervals, beside those of a constant prediction.

    Parameters
    ----------
    ex : the model on the table to be scored, such as ``ex.on(X_test, y_test)``.
    reference : the model on its training table, whose mean target is the constant. Default: ``ex``.
    time : a column of dates or numbers, for a regressor's figure over time.
    """
    y = ex.require_target("Performance")
    seen = scores.outcomes(ex)
    if not len(seen.rows):
        raise NotApplicable("Performance needs rows that have both a target and a positive weight.")
    weights = seen.rows.weights
    constant = seen._replace(predicted=_constant(ex, reference or ex, seen))
    facts: dict[str, Any] = {"time": None, "drawn": {}, "without_target": int(np.isnan(y).sum())}
    own: Mapping[str, Floats | scores.Bounded]
    plain: Mapping[str, Floats | scores.Bounded]
    if ex.classes:
        covered = scores.covered_classes(ex)
        decided, commonest = scores.decisions(ex, seen), constant.predicted.argmax(axis=1)
        rankings, epsilon = scores.rankings(seen, covered), precision_of(ex)
        own = scores.class_scores(seen, decided, rankings, covered, epsilon)
        plain = scores.class_scores(constant, commonest, scores.rankings(constant, covered), covered, epsilon)
        facts["details"] = _class_details(ex, seen, decided, rankings)
        likeliest = "With a cut-off of 0.5" if len(ex.classes) == 2 else "Choosing the likeliest class"
        facts["rule"] = "By its own vote" if ex.model.decide else likeliest
        if ex.model.threshold is not None:
            facts["rule"] = f"With its own cut-off of {ex.model.threshold:.3g} for “{ex.classes[1]}”"
        facts |= {"class": ex.classes[covered[0]], "commonest": ex.classes[commonest[0]]}
    else:
        counts = ex.model.link == "log" and seen.actual.min() >= 0 and seen.predicted.min() > 0
        own, plain = scores.regression_scores(seen, counts), scores.regression_scores(constant, counts)
        facts["details"] = _regression_details(seen, ex.labels.privacy.rows_per_mean)
        both = {"actual": seen.actual, "predicted": seen.predicted[:, 0]}
        size = ex.labels.privacy.smallest_group
        shown = np.sort(ex.sampling.random("performance", "points").permutation(len(weights))[: POINTS_DRAWN * size])
        facts["drawn"]["fit"] = microaggregated(pd.DataFrame(both).iloc[shown], size)
        if time is not None:
            facts["drawn"]["time"], facts["details"]["time"] = over_time(ex, time, seen.rows, both)
            facts["time"] = str(time)
    diagnostics = _diagnostics(seen, constant)
    table = scores.estimates({**own, **diagnostics}, weights, ex.sampling.random("performance"))
    facts["diagnostics"] = table.loc[list(diagnostics)]
    table["baseline"] = scores.estimates(plain, weights, None)["value"]
    if "RMSE" in own:  # a mean error that is only rounding
        table.loc["Mean error"] *= table.loc["Mean error"].abs() > 1e-10 * table["baseline"]["RMSE"]
    table = scores.without_points(table.loc[list(own)]).dropna(subset="value").reset_index()
    subject = scores.whole_subject(ex)
    whole = scores.is_whole(ex, seen)
    samples = {"bootstrap draws": scores.DRAWS}
    return Performance((Part(subject, table, len(weights), ex.seed, whole, samples, facts),))


def _constant(ex: Explainer, reference: Explainer, seen: Outcomes) -> Floats:
    """The mean target of ``reference`` for every row: per unit of exposure, or as shares of the classes."""
    if not isinstance(reference, Explainer) or reference.classes != ex.classes:
        raise IhmlError("reference must be the same model's Explainer on its training table.")
    if not reference.has_target:
        reference = ex
    y = reference.require_target("Performance")
    known = ~np.isnan(y)
    y, weights = y[known], reference.rows.weights[known]
    if ex.classes:
        shares = np.bincount(y.astype(np.intp), weights, len(ex.classes)) / weights.sum()
        return np.broadcast_to(shares, seen.predicted.shape)
    if ex.exposure is None:
        return np.full_like(seen.predicted, mean(y, weights))
    rate = mean(y, weights) / mean(reference.X[ex.exposure].to_numpy(dtype=float)[known], weights)
    return rate * ex.X[[ex.exposure]].to_numpy(dtype=float)[seen.rows.positions]


def _diagnostics(seen: Outcomes, constant: Outcomes) -> dict[str, Floats]:
    """The share of the constant's squared error that is removed, and the slope of actual on predicted."""
    weights = seen.rows.weights
    predicted, truth = (a - np.average(a, axis=0, weights=weights) for a in (seen.predicted, seen.truth))
    return {
        "skill": 1 - ratio(seen.squared_errors, constant.squared_errors, weights),
        "slope": ratio((predicted * truth).sum(axis=1), np.square(predicted).sum(axis=1), weights),
    }


def _regression_details(seen: Outcomes, least: int) -> dict[str, pd.DataFrame]:
    weights, predicted = seen.rows.weights, seen.predicted[:, 0]
    codes = merged(quantile_codes(predicted, coarse_bins(len(weights), 20), weights), least)
    bins = min(60, math.ceil(2 * len(weights) ** 0.42))
    errors = predicted - seen.actual
    # Rounding leaves a perfect model errors too close together to be binned.
    ends = (errors.min(), max(errors.max(), errors.min() + 1e-9 * (np.abs(errors).max() or 1)))
    shares, edges = np.histogram(errors, bins, ends, weights=seen.rows.shares)
    return {
        "fit": means_by(codes, weights, {"predicted": predicted, "actual": seen.actual}),
        "errors": pd.DataFrame({"low": edges[:-1], "high": edges[1:], "share": shares}),
    }


def _class_details(
    ex: Explainer, seen: Outcomes, decided: Ints, rankings: Mapping[int, Ranking]
) -> dict[str, pd.DataFrame]:
    weights, width = seen.rows.weights, len(ex.classes)
    curves: dict[str, dict[Any, pd.DataFrame]] = {"roc": {}, "precision_recall": {}, "calibration": {}}
    for output in ex.outputs:
        label, probability = ex.classes[output], seen.predicted[:, output]
        codes = quantile_codes(probability, coarse_bins(len(weights) // 4, 10), weights)
        codes = merged(codes, ex.labels.privacy.rows_per_mean)
        table = means_by(codes, weights, {"predicted": probability, "actual": (seen.actual == output) * 1.0})
        effective = np.bincount(codes, weights) ** 2 / np.bincount(codes, np.square(weights))
        table["effective_rows"] = effective
        table["low"], table["high"] = scores.wilson(table["actual"].to_numpy(), effective)
        curves["calibration"][label] = table
        if ranked := rankings.get(output):
            along = ranked.recall + ranked.false_alarms
            kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], POINTS_ON_CURVE)))
            curves["roc"][label] = pd.DataFrame(
                {"false_positive_rate": [0, *ranked.false_alarms[kept]], "recall": [0, *ranked.recall[kept]]}
            )
            curves["precision_recall"][label] = pd.DataFrame(
                {"recall": ranked.recall[kept], "precision": ranked.precision[kept]}
            )
    details = {}
    for kind, tables in curves.items():
        pieces = [table.assign(output=label)[["output", *table]] for label, table in tables.items()]
        details[kind] = pd.concat(pieces, ignore_index=True) if pieces else pd.DataFrame({"output": []})
    cells = pd.MultiIndex.from_product([ex.classes, ex.classes], names=["actual", "predicted"])
    counts = np.bincount(seen.actual.astype(np.intp) * width + decided, weights, width * width)
    details["confusion"] = pd.DataFrame({"rows": counts}, index=cells).reset_index()
    return details
