"""Where the model does well and badly: by the groups of a named column, and across all features."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from ihml.core.errors import IhmlError, NotApplicable, require_choice
from ihml.explainer import Explainer
from ihml.models.names import find_column
from ihml.core.rows import Bools, Floats, Ints
from ihml.core.subject import Subject
from ihml.core.wording import counted, listed, number, percent
from ihml.diagnostics import outcomes
from ihml.core.binning import OTHER, quantile_codes, split
from ihml.results.base import Part, Result, method
from ihml.diagnostics.outcomes import Outcomes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SMALL = 30  # rows: a group under this is marked, and a segment is not judged
LEVELS = 15
# A segment is weak if it holds this share of the rows, and its error is this many times that of the others.
WEAK_SHARE, WEAK_RATIO = 0.05, 1.5
SEGMENT_ROWS = 50_000


def stated(subject: Subject, metric: str, value: float) -> str:
    return percent(value) if subject.classifier and metric != "ROC AUC" else subject.amount(value)


def extremes(table: pd.DataFrame, metric: str) -> tuple[Any, Any] | None:
    """The lowest and the highest group in one metric, of those whose intervals lie apart."""
    groups = table[(table["metric"] == metric) & ~table["small"]].sort_values("value", kind="stable")
    groups = groups.fillna({"low": groups["value"], "high": groups["value"]})  # errors that are all alike
    lows, highs = groups[groups["high"] < groups["low"].max()], groups[groups["low"] > groups["high"].min()]
    if not len(lows):
        return None
    return lows.iloc[0], highs[highs["low"] > lows["high"].iloc[0]].iloc[-1]


class GroupPerformance(Result):
    title = "Performance by group"

    def plot(self, ax: "Axes | None" = None, metrics: Sequence[str] | None = None) -> "Axes":
        """A panel for each of ``metrics`` (default: the first three). Small groups are drawn hollow."""
        from ihml.plots.groups import group_intervals

        first = self.parts[0]
        known = list(first.table["metric"].unique())
        for metric in metrics or ():
            require_choice("metric", metric, known)
        tables = {name: part.table for name, part in zip(self.part_names, self.parts, strict=True)}
        return group_intervals(ax, tables, list(metrics or known[:3]), first.subject, first.facts["column"])

    def describe(self, part: Part) -> str:
        table, subject = part.table, part.subject
        column = subject.labels.name(part.facts["column"])
        groups = table.drop_duplicates("group")
        sentences = [f"The {part.rows_used:,} rows fall into {counted(len(groups), 'group')} by {column}."]
        for metric, words in part.facts["compared"].items() if (~groups["small"]).sum() > 1 else ():
            if found := extremes(table, metric):
                low, high = (f"{stated(subject, metric, one['value'])} for “{one['group']}”" for one in found)
                sentences.append(f"The {words} runs from {low} to {high}.")
            else:
                sentences.append(f"The {words} differs by no more than chance would explain.")
        if small := [f"“{name}”" for name in groups.loc[groups["small"], "group"]]:
            verb = "has" if len(small) == 1 else "have"
            sentences.append(f"{listed(small, 4)} {verb} fewer than {SMALL} rows, too few to compare.")
        if withheld := part.facts["withheld"]:
            least = subject.labels.privacy.smallest_group
            sentences.append(
                f"Groups of under {least} rows are not shown: {counted(withheld, 'row')} in all."
            )
        return " ".join(sentences)


@method
def group_performance(ex: Explainer, column: str) -> GroupPerformance:
    """Performance and, for a classifier, selection rates by group, with 95% intervals.

    ``column`` is any column of ``ex.table``; the model need not use it. Numbers and dates are cut at their
    quartiles. Groups of under 30 rows are marked ``small``. Without a target, only predictions are compared.
    """
    column = find_column(ex.table, column, "group column")
    seen = scores.outcomes(ex, labelled=False)
    groups = split(ex.table[column].iloc[seen.rows.positions], ex.labels, 4, LEVELS, seen.rows.weights)
    if groups.names[0] == OTHER:
        raise IhmlError(f"Nearly every row has its own value of {column!r}. Name a column that holds groups.")
    least, sizes = ex.labels.privacy.smallest_group, np.bincount(groups.codes)
    if sizes.max() < least:
        raise NotApplicable(f"No group by {ex.labels.name(column)} has {least} rows, so none is shown.")
    # A mean over a group's few targets would give them away.
    labelled = np.bincount(groups.codes, ~np.isnan(seen.actual))
    seen = seen._replace(actual=np.where(labelled[groups.codes] < least, np.nan, seen.actual))
    decided = scores.decisions(ex, seen) if ex.classes else None
    parts = []
    for output, subject in zip(ex.outputs, ex.subjects(ex.output()), strict=True):
        tables = []
        for code, name in enumerate(groups.names):
            if sizes[code] < least:
                continue
            members, random = groups.codes == code, ex.sampling.random("groups", column, name)
            table = (
                _errors(seen, members, random)
                if decided is None
                else _rates(seen, members, decided, output, random)
            )
            tables.append(table.reset_index().assign(group=name, rows=int(members.sum())))
        table = pd.concat(tables, ignore_index=True).dropna(subset="value", ignore_index=True)
        table = table.assign(small=table["rows"] < SMALL)
        table = table[["group", "rows", "small", "metric", "value", "low", "high"]]
        words = {
            "Selection rate": f"share of rows predicted to be “{subject.output}”",
            "Error rate": "error rate",
            "Mean prediction": "mean prediction",
            "MAE": "mean absolute error",
        }
        compared = {metric: text for metric, text in words.items() if metric in set(table["metric"])}
        facts = {"column": column, "compared": compared, "withheld": int(sizes[sizes < least].sum())}
        samples = {"bootstrap draws": scores.DRAWS}
        parts.append(Part(subject, table, len(seen.rows), ex.seed, ex.sampling.is_whole(seen.rows), samples, facts))
    return GroupPerformance(tuple(parts))


def _errors(seen: Outcomes, members: Bools, random: np.random.Generator) -> pd.DataFrame:
    weights, predicted = seen.rows.weights, seen.predicted[:, 0]
    tables = [scores.estimates({"Mean prediction": predicted[members]}, weights[members], random)]
    if (known := members & ~np.isnan(seen.actual)).any():
        errors = (predicted - seen.actual)[known]
        measures = {"MAE": np.abs(errors), "Mean error": errors, "RMSE": np.square(errors)}
        tables.append(scores.without_points(scores.estimates(measures, weights[known], random)))
    return pd.concat(tables)


def _rates(
    seen: Outcomes, members: Bools, decided: Ints, output: int, random: np.random.Generator
) -> pd.DataFrame:
    weights, known = seen.rows.weights, members & ~np.isnan(seen.actual)
    chosen, hit = decided == output, seen.actual == output
    rates = {
        "Selection rate": (chosen, members),
        "True positive rate": (chosen, known & hit),
        "False positive rate": (chosen, known & ~hit),
        "Actual rate": (hit, known),
        "Error rate": (decided != seen.actual, known),
    }
    shares = {metric: scores.share(event, among, weights) for metric, (event, among) in rates.items()}
    lines = {metric: (share.scores[0], share.low, share.high) for metric, share in shares.items()}
    table = pd.DataFrame.from_dict(lines, "index", float, ["value", "low", "high"]).rename_axis("metric")
    if 0 < hit[known].sum() < known.sum():
        ranking = scores.Ranking(hit[known], seen.predicted[known, output], weights[known])
        auc = scores.bounded_auc(ranking, weights[known])
        table = pd.concat([table, scores.estimates({"ROC AUC": auc}, weights[known], random)])
    return table


class WeakSegments(Result):
    title = "Weak segments"

    def plot(self, ax: "Axes | None" = None, top: int = 10) -> "Axes":
        from ihml.plots.bars import ranked_bars

        series = {
            name: part.table.assign(name=part.table["segment"], value=part.table["ratio"])
            for name, part in zip(self.part_names, self.parts, strict=True)
        }
        label = "Error, as a multiple of that of other rows with similar predictions"
        return ranked_bars(ax, series, label, top=top, origin=1.0)

    def describe(self, part: Part) -> str:
        weak, tried = part.table[part.table["weak"]], counted(part.facts["tried"], "segment")
        if not len(weak):
            return (
                f"Of {tried} of the data, none has an error clearly over {WEAK_RATIO} times that of "
                "other rows "
                "with similar predictions."
            )
        worst = weak.iloc[0]
        others = f" Also weak, of {tried}: {listed(weak['segment'].iloc[1:], 3)}." if len(weak) > 1 else ""
        return (
            f"Where {worst['segment']} ({counted(worst['rows'], 'row')}), the error is "
            f"{number(worst['ratio'], digits=2)} times that of other rows with similar predictions.{others}"
        )


@method
def weak_segments(ex: Explainer) -> WeakSegments:
    """Each feature's quartile or level in which the model errs most, against rows with similar predictions.

    Errors are absolute for a regressor, and Brier scores for a classifier. A segment is ``weak`` if its error
    is 1.5 times the others', beyond what chance explains among all the segments tried.
    """
    ex.require_target("The search for weak segments")
    seen = scores.outcomes(ex, most=SEGMENT_ROWS)
    weights = seen.rows.weights
    errors = seen.squared_errors if ex.classes else np.sqrt(seen.squared_errors)
    # Large amounts and close calls have larger errors in any model: that alone makes no segment weak.
    level = seen.predicted.max(axis=1)
    band = quantile_codes(level, min(20, 1 + len(level) // SMALL), weights) if len(level) else level
    lines = []
    for name in ex.features if len(level) >= 2 * SMALL else ():
        codes, names = split(seen.rows.frame[name], ex.labels, 4, LEVELS, weights)
        for code, comparison in _compare(codes, band, errors, weights).items():
            verb = "is" if " to " in names[code] or names[code].startswith("(") else "="
            segment = f"{ex.labels.name(name)} {verb} {names[code]}".replace("is (missing)", "is missing")
            lines.append((name, segment, *comparison))
    if not lines:
        raise NotApplicable(f"No feature splits the rows with a target into parts of {SMALL} rows or more.")
    table = pd.DataFrame(lines, columns=["feature", "segment", "rows", "ratio", "z"])
    table["weak"] = (table["ratio"] >= WEAK_RATIO) & (special.ndtr(-table.pop("z")) < 0.05 / len(lines))
    table = table.sort_values(["weak", "ratio"], ascending=False, kind="stable")
    table = table.drop_duplicates("feature", ignore_index=True)
    whole, facts = scores.is_whole(ex, seen), {"tried": len(lines)}
    return WeakSegments((Part(scores.whole_subject(ex), table, len(weights), ex.seed, whole, facts=facts),))


def _compare(codes: Ints, band: Ints, errors: Floats, weights: Floats) -> dict[int, tuple[int, float, float]]:
    """For each large enough group: its rows, its error relative to the rest within bands, and a z-score."""
    usual = (np.bincount(band, weights * errors) / np.bincount(band, weights))[band]
    sizes = np.bincount(codes)

    def sums(values: Floats) -> Floats:
        """(2, groups): inside each group, and outside it."""
        inside = np.bincount(codes, values)
        return np.array([inside, inside.sum() - inside])

    with np.errstate(divide="ignore", invalid="ignore"):
        made, expected = weights * errors, weights * usual
        relative = sums(made) / sums(expected)
        scatter = sums(made**2) - 2 * relative * sums(made * expected) + relative**2 * sums(expected**2)
        z = (relative[0] - relative[1]) / np.sqrt((np.maximum(scatter, 0) / sums(expected) ** 2).sum(axis=0))
        ratios = np.nan_to_num(relative[0] / np.maximum(relative[1], 1e-3), nan=1.0)
    large = (sizes >= max(SMALL, WEAK_SHARE * len(codes))) & (sizes <= len(codes) - SMALL)
    return {int(code): (int(sizes[code]), ratios[code], z[code]) for code in np.flatnonzero(large)}
