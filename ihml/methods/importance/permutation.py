"""Permutation importance: how much worse the model does once a feature is shuffled."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ihml.engines.base import Swap
from ihml.engines.threads import in_threads
from ihml.core.errors import IhmlError, NotApplicable, require_choice, require_count
from ihml.explainer import Explainer
from ihml.core.rows import Floats, Ints
from ihml.core.wording import listed, number
from ihml.methods.costs import (
    HANDLING,
    bars,
    batches,
    cost,
    rounding_error,
    feature_names,
    ranked,
    remembered,
    row_names,
    some_of,
)
from ihml.methods.effects.grids import quantile_positions
from ihml.methods.importance.losses import at_precision, find_loss
from ihml.results.base import Part, Result, method

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FEWEST_ROWS = 100
MOST_REPEATS = 10_000
# Bootstrap resamples: fewer for a loss that must see all rows afresh each time, and for very long tables.
RESAMPLES, FEWEST_RESAMPLES, RESAMPLED_ROWS = 200, 30, 20_000_000
Z_95 = 1.959964


class PermutationImportance(Result):
    title = "Permutation importance"

    @property
    def baseline(self) -> Any:
        """The loss before any shuffle."""
        return self.fact("baseline")

    def describe(self, part: Part) -> str:
        table, facts = part.table, part.facts
        loss, unit, ratio = facts["loss"], facts["unit"], facts["compare"] == "ratio"
        noun = ("feature or group", "features and groups") if facts["grouped"] else ("feature", "features")

        def size(value: float) -> str:
            return number(value, "" if ratio else unit)

        opening = (
            f"On {part.rows_used:,} rows, the {loss} is {number(facts['baseline'], unit)} before any shuffle."
        )
        clear = table[table["low"] > float(ratio)]
        if not len(clear):
            unmoved = (table["importance"] == float(ratio)).all()
            return f"{opening} No {noun[0]} " + (
                "changes it when shuffled."
                if unmoved
                else "raises it by more than chance would when shuffled."
            )
        names, first = row_names(part.subject, clear), clear.iloc[0]
        items = [
            f"{name} ({'×' if ratio else '+'}{size(value)})"
            for name, value in zip(names, clear["importance"], strict=True)
        ]
        tied = int((clear["high"] >= first["low"]).cummin().sum())
        verb = "multiplies" if ratio else "raises"
        if tied == 1:
            lead = (
                f"The model relies most on {names[0]}: shuffling it {verb} the loss by "
                f"{size(first['importance'])} (95% interval {size(first['low'])} to {size(first['high'])})."
            )
        else:
            lead = f"Shuffling {verb} it most for {listed(items[:tied], 5)}, which are too close to rank."
        sentences = [opening, lead]
        passed_over = table[: clear.index[: max(4, tied)].max()].drop(clear.index, errors="ignore")
        unsure = listed(row_names(part.subject, passed_over), 4)
        if following := items[tied : max(4, tied)]:
            start = "Of those that are clear, next" if unsure else "Next"
            sentences.append(f"{start} {'comes' if len(following) == 1 else 'come'} {listed(following)}.")
        if unsure:
            sentences.append(f"For {unsure}, the rise is as large but uncertain.")
        if len(clear) < len(table):
            rest = some_of(len(table) - len(clear), len(table), *noun)
            sentences.append(f"For {rest}, shuffling does no clear harm.")
        return " ".join(sentences)

    def plot(self, ax: "Axes | None" = None, *, top: int = 15) -> "Axes":
        """Bars for the ``top`` features, with their 95% intervals."""
        facts = self.parts[0].facts
        if facts["compare"] == "ratio":
            return bars(self, ax, "importance", f"{facts['loss']} after shuffling, as a ratio", top, origin=1)
        return bars(self, ax, "importance", f"rise in {facts['loss']} when shuffled", top, unit=facts["unit"])


@method
def permutation_importance(
    ex: Explainer,
    loss: str | Callable[..., Any] | None = None,
    compare: str = "difference",
    repeats: int = 5,
    sample_frac: float = 1.0,
    groups: Mapping[str, Sequence[Any]] | None = None,
) -> PermutationImportance:
    """The loss after shuffling each feature, against the loss on the same rows before.

    Parameters
    ----------
    loss : "rmse" (the default), "mse", "mae", "mape", "r2" or "poisson"; for a classifier "log_loss" (the
        default), "brier", "error" or "auc"; or a function ``loss(y_true, y_pred)``.
    compare : "difference" or "ratio".
    repeats : shuffles per feature.
    sample_frac : the share of the rows to use.
    groups : features to shuffle together, by the group's name. The others are shuffled one by one.

    Returns
    -------
    A result with the columns feature, importance, std (over the repeats), and low and high (a 95% interval
    from a paired bootstrap of the rows).
    """
    require_choice("comparison", compare, ("difference", "ratio"))
    require_count("repeats", repeats, most=MOST_REPEATS)
    if not (isinstance(sample_frac, int | float) and 0 < sample_frac <= 1):
        raise IhmlError(f"sample_frac must be above 0 and at most 1, not {sample_frac!r}.")
    target = ex.require_target("Permutation importance")
    measure, players = at_precision(ex, find_loss(ex, loss)), shuffled_together(ex, groups)
    out = ex.output("response", every_class=True)
    labelled = int(np.count_nonzero(~np.isnan(target) & (ex.rows.weights > 0)))
    if labelled < 2:
        raise NotApplicable("Permutation importance needs at least two rows with a known target.")
    # The bootstrap's work per row, in numbers handled.
    scoring = RESAMPLES / 20 if measure.by_row else FEWEST_RESAMPLES * repeats * len(out.columns)
    count = ex.sampling.afford(
        lambda n: len(ex.features) * (cost(ex, "swap", n, repeats, out) + HANDLING * scoring * n),
        FEWEST_ROWS,
        max(2, round(labelled * sample_frac)),
    )
    rows = ex.sampling.sample(count, labelled=True)
    y, weights, before = target[rows.positions], rows.weights, ex.engine.predict(rows, out)
    baseline = measure(y, before, weights)
    if not np.isfinite(baseline):
        raise NotApplicable(f"The {measure.label} is undefined on these rows, so another loss is needed.")
    if compare == "ratio" and baseline <= 0:
        raise NotApplicable(f"The {measure.label} is not above zero, so only a difference can be taken.")

    contrast = np.divide if compare == "ratio" else np.subtract
    resamples = bootstrap(ex, weights, RESAMPLES if measure.by_row else FEWEST_RESAMPLES)
    resampled_baseline, rounding = measure(y, before, resamples), rounding_error(before)

    def importance(after: Floats) -> tuple[float, float, float]:
        """Mean, deviation over repeats, and standard error over rows, of (rows, repeats, o) predictions."""
        if np.abs(after - before[:, None]).max() <= rounding:
            return float(compare == "ratio"), 0.0, 0.0
        each = contrast([measure(y, after[:, k], weights) for k in range(repeats)], baseline)
        with np.errstate(divide="ignore", invalid="ignore"):
            resampled = contrast(measure(y, after, resamples), resampled_baseline)
        return each.mean(), deviation(each), deviation(resampled[np.isfinite(resampled)])

    # A book asks again with groups, which leaves most features as they were.
    found = remembered(ex, "permutation", measure, compare, repeats, count)
    for batch in batches(
        [names for names in players.values() if names not in found], before.size * repeats // 2
    ):
        swaps = [Swap(names, shuffles(ex.sampling.random("permutation", *names), weights, repeats)) for names in batch]
        answers = ex.engine.swap(rows, rows, swaps, out)
        # Only ihml's own losses are known to be safe in threads.
        found.update(
            zip(batch, in_threads(importance, answers, ex.n_jobs if measure.by_row else 1), strict=True)
        )
    mean, std, error = np.transpose([found[names] for names in players.values()])
    table = pd.DataFrame({"feature": list(players), "importance": mean, "std": std})
    table["low"], table["high"] = mean - Z_95 * error, mean + Z_95 * error
    subject = replace(ex.subjects(out)[0], output=None)
    unit = subject.unit if measure.in_target_units else ""
    facts = {"baseline": baseline, "loss": measure.label, "unit": unit, "compare": compare}
    samples = {"repeats": repeats, "bootstrap resamples": len(resamples)}
    facts["grouped"] = bool(groups)
    part = Part(subject, ranked(table, "importance"), len(rows), ex.seed, False, samples, facts)
    return PermutationImportance((part,))


def shuffled_together(
    ex: Explainer, groups: Mapping[str, Sequence[Any]] | None
) -> dict[str, tuple[str, ...]]:
    """The user's groups, then each feature that is in none."""
    if not isinstance(groups, Mapping | None):
        raise IhmlError("groups must be a dict from each group's name to a list of its features.")
    players = {
        str(name): tuple(sorted(feature_names(ex, members))) for name, members in (groups or {}).items()
    }
    grouped = {name for members in players.values() for name in members}
    for name in ex.features:
        if name not in grouped:
            if name in players:
                raise IhmlError(f"The group {name!r} has the name of a feature outside it. Rename the group.")
            players[name] = (name,)
    return players


def shuffles(random: np.random.Generator, weights: Floats, repeats: int) -> Ints:
    """(rows, repeats) donors. Each row gives as often as its weight says: once, if all weigh alike."""
    count = len(weights)
    donors = np.tile(np.arange(count), (repeats, 1))
    if np.ptp(weights):
        donors = quantile_positions(weights, (donors + random.random((repeats, 1))) / count)
    return np.ascontiguousarray(random.permuted(donors, axis=1).T)


def bootstrap(ex: Explainer, weights: Floats, wanted: int) -> Floats:
    """(resamples, rows): the weights, times how often each resample drew the row."""
    count, random = len(weights), ex.sampling.random("permutation bootstrap")
    resamples = np.empty((max(FEWEST_RESAMPLES, min(wanted, RESAMPLED_ROWS // count)), count))
    for resample in resamples:
        resample[:] = weights * np.bincount(random.integers(count, size=count), minlength=count)
    return resamples


def deviation(values: Floats) -> float:
    return float(np.std(values, ddof=1)) if len(values) > 1 else np.nan
