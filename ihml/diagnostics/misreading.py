"""A model that is clearly worse than a constant on its own training table is more likely misread than bad."""

import numpy as np

from ihml.adapters import adapter
from ihml.adapters.base import Expected
from ihml.core.errors import IhmlError, quoted
from ihml.core.intervals import mean
from ihml.core.outcomes import Outcomes
from ihml.core.quantiles import quantiles
from ihml.core.rows import Column, Floats, Ints, Rows
from ihml.core.wording import number
from ihml.diagnostics.refitting import Fit, better_reading, clearly_larger, clearly_positive
from ihml.engines.base import Swap
from ihml.explainer import Explainer
from ihml.methods.outcomes import outcomes, scored_rows
from ihml.models.advice import MissingSteps

CLEAR = 4.0  # standard errors
ROWS_TRIED, LEVELS_TRIED = 30, 30
USED = 0.001  # of the trees' own importance
REVERSED_AUC = 0.45
# A model that has learnt only noise has up to twice the squared error of a constant.
NOISE_RATIO = 3.0
BIAS_RATIO = 1.4
CLEANING = (
    "The likely cause is cleaning that was done outside the model, or a wrong target or order of columns. "
    "Name the steps of the training script under prepare; a column of your own scores, named as predictions, "
    "shows where the table differs."
)


def require_plausible(ex: Explainer) -> None:
    if (found := misreading(ex)) is not None:
        text = (
            f"There is no book, because {ex.name} looks misread. {getattr(found, 'cause', found)} If "
            "the model really is like this, set accept_poor_fit, or --accept-poor-fit."
        )
        raise MissingSteps(text, found.settings) if isinstance(found, MissingSteps) else IhmlError(text)


def misreading(ex: Explainer) -> IhmlError | None:
    """The sign of it with its likely cause, and with the settings that would mend it if there are any."""
    if cause := unknown_levels(ex) or idle_levels(ex):
        return IhmlError(cause)
    if not ex.has_target or len(rows := scored_rows(ex)) < 2:
        return None
    return better_reading(ex) or (reversed_classes if ex.classes else wrong_amounts)(
        ex, outcomes(ex, rows), rows.positions
    )


def unknown_levels(ex: Explainer) -> str | None:
    for name, counts in ex.conformer.unseen(ex.table).items():
        column = ex.conformer.select(ex.table)[name]
        if counts.sum() > max(1, column.count() / 2):
            return (
                f"Most values of {name!r}, such as {quoted(counts.index[:1])} in row "
                f"{column.isin(counts.index[:1]).argmax()}, are unknown to the model, which saw "
                f"{quoted((ex.conformer.expected[name].levels or ())[:6])}. Spell them as in training."
            )
    return None


def idle_levels(ex: Explainer) -> str | None:
    """A model that keeps no levels shows that it knows none of them: its trees use the column in vain."""
    model = ex.model
    names = [name for name, expected in ex.conformer.expected.items() if expected == Expected("level")]
    totals = adapter(model.source).split_totals() if names and not model.overridden else None
    if totals is None:
        return None
    rows, out = ex.sampling.sample(ROWS_TRIED), ex.output(every_class=True)
    for name in names:
        values, codes = ex.rows.column(name)
        if len(values) > 1 and totals.iloc[model.inputs.index(name), -1] > USED * totals.iloc[:, -1].sum():
            commonest = np.argsort(-np.bincount(codes))[:LEVELS_TRIED]
            donors = Rows({name: Column(values, commonest)})
            (curves,) = ex.engine.swap(rows, donors, [Swap((name,), np.arange(len(commonest))[None])], out)
            if not np.ptp(curves, axis=1).any():
                return (
                    f"Its trees use {name!r}, but they know none of the table's levels, such as "
                    f"{quoted(values[:1])} in row 0. Spell them as in training."
                )
    return None


def reversed_classes(ex: Explainer, seen: Outcomes, positions: Ints) -> IhmlError | None:
    """Going by the ranking alone, since class weights make a sound model's probabilities look bad."""
    weights = seen.weights
    for output, ranking in seen.ranked.items():
        auc, hits = ranking.auc(), int(ranking.hit.sum())
        chance = np.sqrt((len(auc) + 1) / (12 * hits * (len(auc) - hits)))  # the spread of a blind model's
        if mean(auc, weights) < min(REVERSED_AUC, 0.5 - CLEAR * chance):
            label, row = (
                str(ex.classes[output]),
                np.argmin(np.where(ranking.hit, seen.predicted[:, output], 2)),
            )
            text = (
                f"It ranks the class {label!r} of {ex.target or 'the target'!r} backwards, with a ROC AUC of "
                f"{number(mean(auc, weights))}: row {positions[row]} is one, and gets a "
                f"probability of {number(seen.predicted[row, output])}. The classes are likely swapped."
            )
            if ex._target_codes and len(ex._target_codes) == 2:
                turned = dict(
                    zip(map(str, ex._target_codes), [*ex._target_codes.values()][::-1], strict=True)
                )
                return MissingSteps(text, {"data": {"codes": {ex.target: turned}}})
            return IhmlError(
                f"{text} Give the target's codes as they were in training, or have predict return a column "
                "for each class, in their order."
            )
    return None


def wrong_amounts(ex: Explainer, seen: Outcomes, positions: Ints) -> IhmlError | None:
    actual, predicted, weights = seen.actual, seen.predicted[:, 0], seen.weights
    level, own_level = mean(actual, weights), mean(predicted, weights)
    errors, spread = np.square(predicted - actual), np.square(actual - level)
    if not np.ptp(actual) or not (
        mean(errors - spread, weights) > 0 and clearly_larger(errors, spread, weights)
    ):
        return None
    if ex.model.link != "log" and is_a_quantile(seen):
        return None
    opposed = clearly_positive((level - actual) * (predicted - own_level), weights)
    out_of_scale = min(level, own_level) > 0 and not 1 / BIAS_RATIO < own_level / level < BIAS_RATIO
    biased = out_of_scale and clearly_positive((predicted - actual) * np.sign(own_level - level), weights)
    biased |= (own_level - level) ** 2 > mean(spread, weights)
    if not (opposed or biased or mean(errors, weights) > NOISE_RATIO * mean(spread, weights)):
        return None
    row, name = int(np.argmin(np.abs(errors - np.median(errors)))), ex.target or "the target"
    text = (
        f"It is clearly worse than a constant on its training table: {name!r} averages {number(level)} and "
        f"the predictions {number(own_level)}, and row {positions[row]} has {number(actual[row])} "
        f"against {number(predicted[row])}."
    )
    if (fit := Fit(seen, seen.predicted, may_transform=True)).transform and fit.loss < 1.1:
        cause = f"{text} It was likely fitted to {fit.transform}({name})."
        return MissingSteps(cause, {"data": {"target_transform": fit.transform}})
    return IhmlError(f"{text} {likely_cause(ex, seen)}")


def is_a_quantile(seen: Outcomes) -> bool:
    """A model of a median or another quantile is worse than the mean by design, but beats a constant
    quantile.
    """
    actual, predicted, weights = seen.actual, seen.predicted[:, 0], seen.weights
    share = mean((actual <= predicted).astype(float), weights)

    def pinball(guess: Floats) -> float:
        return mean(np.maximum(share * (actual - guess), (share - 1) * (actual - guess)), weights)

    return 0.002 < share < 0.998 and pinball(predicted) < 1.05 * pinball(quantiles(actual, weights, [share]))


def likely_cause(ex: Explainer, seen: Outcomes) -> str:
    with np.errstate(all="ignore"):
        correlation = np.corrcoef(seen.actual, seen.predicted[:, 0])[0, 1]
    if ex.exposure is not None and ex.model.offset:
        return (
            f"The exposure {ex.exposure!r} likely entered its fit in another way, or not at all. Check "
            "exposure_as."
        )
    if ex.model.link == "log":
        return (
            "It likely predicts a rate for each unit of exposure. Name that column: exposure, or --exposure."
        )
    if correlation > 0.7:
        return (
            "It was likely fitted to the target in other units. Give the target in those, or convert "
            "through predict. If its columns were scaled in training, name the scaler under prepare."
        )
    return CLEANING
