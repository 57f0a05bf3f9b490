"""Ask a model whether it fits its training table far better when that is given in another way.

What fits better is only ever advice. It is never applied.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ihml.adapters.outside import TRANSFORMS, Columns, Function, Prepared, coded, frame_of
from ihml.core.errors import quoted
from ihml.core.intervals import Resampling, mean
from ihml.core.metrics import LOG_LOSS, ROC_AUC
from ihml.core.outcomes import Outcomes
from ihml.core.rows import Floats
from ihml.core.wording import number
from ihml.explainer import Explainer
from ihml.methods.outcomes import outcomes
from ihml.models.advice import SCALER, MissingSteps
from ihml.models.calling import calls
from ihml.models.model import Model
from ihml.models.outputs import numeric_call
from ihml.models.unwrap import unwrap

ROWS = 2000
STRICT = 800  # an interval that is one of so many reaches four standard errors
# Of the loss, which must be saved: if the ranking improves too, if the model had lost to a constant, or else.
SAVED_BY_RANKING, SAVED_BY_WINNING, SAVED = 0.03, 0.15, 0.35
BETTER_RANKING = 0.01


def clearly_positive(values: Floats, weights: Floats) -> bool:
    return Resampling(weights, tests=STRICT).interval(values).low > 0


def clearly_larger(losses: Floats, others: Floats, weights: Floats) -> bool:
    """On average, in their roots, or in most rows: a few wild predictions would drown the rest in a mean."""
    gaps = losses - others, np.sqrt(losses) - np.sqrt(others), np.sign(losses - others)
    return any(clearly_positive(gap, weights) for gap in gaps)


class Fit:
    """Predictions for the sampled rows. Amounts are compared with the target, or its best transform."""

    def __init__(self, seen: Outcomes, predicted: Floats, may_transform: bool) -> None:
        self.seen, self.transform = replace(seen, predicted=predicted, votes=None), None
        if seen.covered:
            shares = np.bincount(seen.actual.astype(np.intp), seen.weights) / seen.weights.sum()
            constant = mean(-np.log(shares[seen.actual.astype(np.intp)]), seen.weights)
            self.losses = LOG_LOSS.scores(self.seen) / constant
            return
        targets: dict[Any, Floats] = {None: seen.actual}
        with np.errstate(all="ignore"):
            targets |= {name: pair[0](seen.actual) for name, pair in TRANSFORMS.items() if may_transform}
            losses = {name: np.square(predicted[:, 0] - y) / np.var(y) for name, y in targets.items()}
        self.transform = min(losses, key=lambda name: np.nan_to_num(losses[name].mean(), nan=np.inf))
        self.losses = losses[self.transform]

    @property
    def loss(self) -> float:
        """As a multiple of a constant's."""
        return mean(self.losses, self.seen.weights)

    @property
    def ranking(self) -> float:
        if self.seen.covered:
            return ROC_AUC(self.seen)
        return np.nan_to_num(pd.Series(self.seen.expected).corr(pd.Series(self.seen.actual), "spearman"))

    @property
    def balanced_error(self) -> float:
        """The Brier score with all classes alike, which class weights or resampling do not make worse."""
        return pd.Series(self.seen.squared_errors).groupby(self.seen.actual).mean().mean()

    def beats(self, other: Fit) -> bool:
        needed = SAVED_BY_WINNING if other.loss > 1 else SAVED
        if self.ranking > other.ranking + BETTER_RANKING:
            needed = SAVED_BY_RANKING
        elif self.seen.covered and self.balanced_error > other.balanced_error:
            return False
        is_useful = self.loss < 1 or (
            bool(self.seen.covered) and needed == SAVED_BY_RANKING and self.ranking > 0.6
        )
        saves_enough = self.loss < (1 - needed) * other.loss
        return is_useful and saves_enough and clearly_larger(other.losses, self.losses, self.seen.weights)


def better_reading(ex: Explainer) -> MissingSteps | None:
    """The scaling or the reversed codes under which the model fits far better, if there are any."""
    rows = ex.sampling.sample(ROWS, labelled=True)
    seen, source = outcomes(ex, rows), ex.model.source
    if len(rows) < 2 or seen.actual.min() == seen.actual.max():
        return None
    may_transform = not (isinstance(source, Prepared) and any(map(is_transformed, [source, source.model])))

    def fit(model: Model, table: pd.DataFrame) -> Fit | None:
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                predicted = model(table, "response")
        except Exception:  # a model need not take what it was not fitted on
            return None
        return Fit(seen, predicted, may_transform) if np.isfinite(predicted).all() else None

    given = best = Fit(seen, seen.predicted, may_transform)
    model, table, told, settings = ex.model, rows.frame, [], dict[str, Any]()
    for words, rescaled in rescaled_models(ex):
        if (found := fit(rescaled, table)) and found.beats(given) and found.loss < best.loss:
            best, model, settings = found, rescaled, {"prepare": [SCALER]}
            told = [f"It was likely fitted on scaled columns: it fits far better once they are {words}."]
    codes = {}
    for name, own in coded_columns(ex).items():
        turned = dict(zip(own, reversed(own), strict=True))
        other = table.assign(**{name: table[name].cat.rename_categories(turned)})
        if (found := fit(model, other)) and found.beats(best):
            best, table, codes[name] = found, other, {str(word): own[turned[word]] for word in own}
    if codes:
        told.append(f"It fits far better with the codes of {quoted(codes)} in reverse order.")
    if best is given:
        return None
    told.append(f"Its loss falls from {number(given.loss)} to {number(best.loss)} times that of a constant.")
    if "prepare" in settings:
        told.append(
            "Name the scaler that was fitted in training; if it was not saved, save it with joblib.dump."
        )
    data: dict[str, Any] = {"codes": codes} if codes else {}
    if best.transform:
        told.append(f"It was likely fitted to {best.transform}({ex.target}), too.")
        data["target_transform"] = best.transform
    return MissingSteps(" ".join(told), settings | ({"data": data} if data else {}))


def is_transformed(model: Any) -> bool:
    return isinstance(model, Prepared) and model.transform is not None


def coded_columns(ex: Explainer) -> dict[str, dict[Any, float]]:
    """By feature, the owner's code for each level, from the lowest up."""
    first = unwrap(ex.model.source).first
    made = first.made if isinstance(first, Columns) else ()
    return {
        one.source: dict(zip(levels, coded(levels, one.codes).tolist(), strict=True))
        for one in made
        if one.codes and ex.X[one.source].dtype == "category" and (levels := first.levels[one.source])
    }


def rescaled_models(ex: Explainer) -> Iterator[tuple[str, Model]]:
    """The model behind each usual scaler: on all numbers, or without dummies, codes or derived columns."""
    model = ex.model
    choices = [(fewest, {model.exposure}) for fewest in (2, 3, 11)]
    functions = [step for step in getattr(model.source, "steps", ()) if isinstance(step, Function)]
    if derived := {name for step in functions for name in step.made or ()} - set(ex.features):
        choices.append((11, {model.exposure, *derived}))
    for words, standardised in (("standardised", True), ("scaled from 0 to 1", False)):
        for fewest, spared in choices:
            step = Rescaling(standardised, fewest, spared)
            if isinstance(model.source, Prepared) and not model.overridden and not model.offset:
                respond = model.form.feeding(numeric_call(calls(model.source.followed_by(step))))
            else:
                respond = behind(step, model.respond)
            yield words, replace(model, respond=respond)


def behind(step: Rescaling, respond: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda table: respond(step.transform(table))


class Rescaling:
    """Scales each column that has ``fewest`` values or more, by the very rows that it is given."""

    def __init__(self, standardised: bool, fewest: int, spared: set[str | None]) -> None:
        self.standardised, self.fewest, self.spared = standardised, fewest, spared

    def transform(self, table: Any) -> Any:
        columns = dict(frame_of(table).items())
        for name, column in columns.items():
            if column.dtype.kind in "biuf" and name not in self.spared and column.nunique() >= self.fewest:
                x = column.astype(float)
                shift, scale = (
                    (x.mean(), x.std(ddof=0)) if self.standardised else (x.min(), x.max() - x.min())
                )
                columns[name] = (x - shift) / scale
        frame = pd.DataFrame(columns)
        return frame if isinstance(table, pd.DataFrame) else frame.to_numpy()
