"""Permutation importance: how much worse the model does once a feature is shuffled."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from ihml.core.choices import Contrast, LossName
from ihml.core.errors import IhmlError, NotApplicable, require_choice, require_count
from ihml.core.intervals import FEW_DRAWS
from ihml.core.quantiles import quantile_positions
from ihml.core.rounding import rounding_error
from ihml.core.rows import Floats, Ints
from ihml.engines.base import Swap
from ihml.engines.threads import in_threads
from ihml.explainer import Explainer
from ihml.methods.costs import HANDLING, batches, cost
from ihml.methods.importance.losses import MetricLoss, Shuffles, find_loss
from ihml.methods.method import feature_groups, method, remembered
from ihml.methods.outcomes import outcomes
from ihml.results.importance import PermutationImportance, PermutationPart
from ihml.results.tables import ranked

FEWEST_ROWS = 100
MOST_REPEATS = 10_000
SCORING = 10  # the work of scoring one row's shuffles with a metric, in numbers handled


@method
def permutation_importance(
    ex: Explainer,
    loss: LossName | Callable[..., float] | None = None,
    compare: Contrast = "difference",
    repeats: int = 5,
    sample_frac: float = 1.0,
    groups: Mapping[str, Sequence[Any]] | None = None,
) -> PermutationImportance:
    """Measure how much the loss rises when each feature is shuffled.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table with the target, or several to compare.
    loss : str or callable, optional
        For a regressor "rmse", "mse", "mae", "mape", "r2" or "poisson". For a classifier "log_loss",
        "brier", "error" or "auc". Or a function ``loss(y_true, y_pred)``; as in scikit-learn, more is better
        if its name ends in ``_score``. By default, the model's own: the log loss, the deviance or pinball
        loss that it was fitted with, or else the RMSE.
    compare : {"difference", "ratio"}, default "difference"
        Whether to subtract the loss before the shuffle, or divide by it.
    repeats : int, default 5
        How often each feature is shuffled.
    sample_frac : float, default 1.0
        The largest share of the rows to use.
    groups : dict, optional
        Lists of features to shuffle together, by the group's name. The others are shuffled one by one.

    Returns
    -------
    PermutationImportance
        Its table has feature, importance, std (over the repeats, so shuffling noise only), and low and high
        (a 95% interval), the most important first.

    Notes
    -----
    With the model :math:`f`, the loss :math:`L`, and feature :math:`j` shuffled in :math:`X^{(j)}`:

    .. math:: I_j = L(y, f(X^{(j)})) - L(y, f(X))

    The interval pairs each row's loss before and after the shuffle, and resamples as in `performance`.
    It allows for chance in the values that are handed out, too.

    References
    ----------
    .. [1] Breiman, L. (2001). Random Forests. Machine Learning 45(1).
    .. [2] Fisher, A., Rudin, C. and Dominici, F. (2019). All Models Are Wrong, but Many Are Useful. Journal
       of Machine Learning Research 20(177).

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ex = ihml.Explainer(LinearRegression().fit(X, y), X, y)
    >>> sorted(ihml.permutation_importance(ex).table["feature"][:3])
    ['bmi', 's1', 's5']
    """
    require_choice("comparison", compare, get_args(Contrast))
    require_count("repeats", repeats, most=MOST_REPEATS)
    if not (isinstance(sample_frac, int | float) and 0 < sample_frac <= 1):
        raise IhmlError(f"sample_frac must be above 0 and at most 1, not {sample_frac!r}.")
    target = ex.require_target("Permutation importance")
    measure, players = find_loss(ex, loss), feature_groups(ex, groups)
    out = ex.output("response", every_class=True)
    labelled = int(np.count_nonzero(~np.isnan(target) & (ex.rows.weights > 0)))
    if labelled < 2:
        raise NotApplicable("Permutation importance needs at least two rows with a known target.")
    is_metric = isinstance(measure, MetricLoss)
    scoring = SCORING if is_metric else 2 * FEW_DRAWS * repeats * len(out.columns)
    count = ex.sampling.afford(
        lambda n: len(ex.features) * (cost(ex, "swap", n, repeats, out) + HANDLING * scoring * n),
        FEWEST_ROWS,
        max(2, round(labelled * sample_frac)),
    )
    rows = ex.sampling.sample(count, labelled=True)
    weights, before = rows.weights, ex.engine.predict(rows, out)
    seen = replace(outcomes(ex, rows), predicted=before, votes=None)
    resampling = seen.resampling()
    baseline = measure(seen)
    if not np.isfinite(baseline):
        raise NotApplicable(f"The {measure.label} is undefined on these rows, so another loss is needed.")
    if compare == "ratio" and baseline <= 0:
        raise NotApplicable(f"The {measure.label} is not above zero, so only a difference can be taken.")

    contrast = np.divide if compare == "ratio" else np.subtract
    rounding, unmoved = rounding_error(before), float(compare == "ratio")

    def importance(asked: tuple[Ints, Floats]) -> tuple[float, float, float, float]:
        """The mean, the deviation over repeats and the interval, from donors and their predictions."""
        donors, after = asked  # (rows, repeats) and (rows, repeats, outputs)
        if np.abs(after - before[:, None]).max() <= rounding:
            return unmoved, 0.0, unmoved, unmoved
        versions = [replace(seen, predicted=after[:, k]) for k in range(repeats)]
        losses, (_, low, high) = measure.rise(
            Shuffles(seen, versions, donors, resampling, compare == "ratio", ex.seed)
        )
        each = contrast(losses, baseline)
        return each.mean(), each.std(ddof=1) if repeats > 1 else np.nan, low, high

    # A book asks again with groups, which leaves most features as they were.
    found = remembered(ex, "permutation", measure, compare, repeats, count)
    for batch in batches(
        [names for names in players.values() if names not in found], before.size * repeats // 2
    ):
        donors = [shuffles(ex.sampling.random("permutation", *names), weights, repeats) for names in batch]
        answers = list(
            zip(
                donors,
                ex.engine.swap(rows, rows, list(map(Swap, batch, donors, strict=True)), out),
                strict=True,
            )
        )
        # Only ihml's own losses are known to be safe in threads.
        found.update(zip(batch, in_threads(importance, answers, ex.n_jobs if is_metric else 1), strict=True))
    table = pd.DataFrame(
        [found[names] for names in players.values()], columns=["importance", "std", "low", "high"]
    )
    table.insert(0, "feature", list(players))
    part = PermutationPart(
        ex.whole_subject,
        ranked(table, "importance"),
        len(rows),
        ex.seed,
        False,
        {"repeats": repeats},
        baseline=float(baseline),
        loss=measure.label,
        unit=ex.whole_subject.unit if measure.in_target_units else "",
        is_ratio=compare == "ratio",
        grouped=bool(groups),
    )
    return PermutationImportance((part,))


def shuffles(random: np.random.Generator, weights: Floats, repeats: int) -> Ints:
    """(rows, repeats) donors. Each row gives as often as its weight says: once, if all weigh alike."""
    count = len(weights)
    donors = np.tile(np.arange(count), (repeats, 1))
    if np.ptp(weights):
        donors = quantile_positions(weights, (donors + random.random((repeats, 1))) / count)
    return np.ascontiguousarray(random.permuted(donors, axis=1).T)
