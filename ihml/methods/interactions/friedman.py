"""Friedman's H: how much of a joint effect the separate effects leave over."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from ihml.core.choices import Scale
from ihml.core.errors import NotApplicable
from ihml.core.rounding import rounding_error
from ihml.core.rows import Floats, Rows, RowSelection
from ihml.engines.base import Output
from ihml.engines.threads import spans
from ihml.explainer import Explainer
from ihml.methods.costs import FEWEST_ROWS, batches, cost
from ihml.methods.interactions.pairs import affordable_features, pairable, restricted, strength_parts
from ihml.methods.method import feature_names, method
from ihml.results.interactions import HPairwise, HStatistic, InteractionPart

PAIR_WORK = 0.2  # our own, for a line of the table
CELLS_AT_ONCE = 1 << 18  # that stay in the cache


@method
def h_statistic(ex: Explainer, scale: Scale | None = None, rows: RowSelection | None = None) -> HStatistic:
    r"""Measure how much each feature interacts with all the others: Friedman's H.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    scale : {"response", "link"}, optional
        By default, the scale on which the model is additive: the link for boosting and GLMs, else the
        response.
    rows : list of int or table, optional
        Positions in ``ex.X``, or a table, to use in place of the background.

    Returns
    -------
    HStatistic
        Its table has feature, h, h2 and strength, the strongest first.

    Notes
    -----
    The prediction :math:`f`, the partial dependence on feature :math:`j` and that on all other features are
    each taken at the rows and centred:

    .. math:: H_j^2 = \frac{\sum_i (f - \mathrm{PD}_j - \mathrm{PD}_{-j})^2}{\sum_i f^2}

    ``h2`` is this ratio and ``h`` its root. ``strength`` is the root mean square of the difference in the
    numerator, in the units of the output.

    References
    ----------
    .. [1] Friedman, J. H. and Popescu, B. E. (2008). Predictive Learning via Rule Ensembles. Annals of
       Applied Statistics 2(3).

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"a": [-1, -1, 1, 1], "b": [-1, 1, -1, 1], "c": [-1, 1, 1, -1]})
    >>> ex = ihml.Explainer(lambda X: X["a"] * X["b"] + X["c"], X)
    >>> ihml.h_statistic(ex).table.set_index("feature")["strength"].round(2).sort_index().to_dict()
    {'a': 1.0, 'b': 1.0, 'c': 0.0}
    """
    out, names = ex.output(scale), ex.features
    if rows is None:
        used = ex.sampling.background_within(
            lambda n: len(names) * cost(ex, "overall", n, n, out), FEWEST_ROWS
        )
    else:
        used = ex.cases(rows)
    require_rows(used)
    predictions = ex.engine.predict(used, out)
    residuals = (ex.engine.overall_residuals(used, batch, out) for batch in batches(names, predictions.size))
    squares = np.concatenate([variance(batch, used) for batch in residuals])
    totals = np.broadcast_to(variance(predictions[None], used), squares.shape)
    return HStatistic(h_parts(ex, out, used, predictions, pd.DataFrame({"feature": names}), squares, totals))


@method
def h_pairwise(ex: Explainer, feature: str | None = None, scale: Scale | None = None) -> HPairwise:
    r"""Measure how much each pair of features interacts: Friedman's pairwise H.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    feature : str, optional
        Take only the pairs that hold this feature.
    scale : {"response", "link"}, optional
        By default, the scale on which the model is additive: the link for boosting and GLMs, else the
        response.

    Returns
    -------
    HPairwise
        Its table has feature, feature_2, h, h2 and strength, the strongest first.

    Notes
    -----
    Each partial dependence is taken at the rows and centred:

    .. math::
        H_{jk}^2 = \frac{\sum_i (\mathrm{PD}_{jk} - \mathrm{PD}_j - \mathrm{PD}_k)^2}
        {\sum_i \mathrm{PD}_{jk}^2}

    The columns are as in `h_statistic`. Pairs are ranked by ``strength``, because the ratio can be large for
    features that hardly matter. If the sampling budget does not cover all pairs, those of the features with
    the strongest overall interactions are taken, and the summary says so.

    References
    ----------
    .. [1] Friedman, J. H. and Popescu, B. E. (2008). Predictive Learning via Rule Ensembles. Annals of
       Applied Statistics 2(3).

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"a": [-1, -1, 1, 1], "b": [-1, 1, -1, 1], "c": [-1, 1, 1, -1]})
    >>> ex = ihml.Explainer(lambda X: X["a"] * X["b"] + X["c"], X)
    >>> ihml.h_pairwise(ex).table.loc[0, ["feature", "feature_2"]].tolist()
    ['a', 'b']
    """
    out = ex.output(scale)
    fixed = [] if feature is None else feature_names(ex, [feature])
    names = [name for name in pairable(ex) if name not in fixed]

    def count_pairs(features: int) -> int:
        return features if fixed else comb(features, 2)

    def work(features: int, n: int) -> float:
        each = cost(ex, "pairwise", n, n, out) + PAIR_WORK
        return count_pairs(features) * each + (features + len(fixed)) * cost(ex, "overall", n, n, out)

    possible = count_pairs(len(names))
    names = affordable_features(ex, names, work, out, lambda: h_statistic(ex, scale), "strength")
    pairs = [(fixed[0], name) for name in names] if fixed else list(combinations(names, 2))
    used = ex.sampling.background_within(lambda n: work(len(names), n), FEWEST_ROWS)
    require_rows(used)
    predictions, names = ex.engine.predict(used, out), fixed + names
    alone = ex.engine.dependence_at_rows(used, [[name] for name in names], out)
    singles = dict(zip(names, alone, strict=True))
    squares, totals = [], []
    for batch in batches(pairs, -(-predictions.size // 2)):  # large, since each is a pass over the model
        residuals = ex.engine.pair_residuals(used, batch, singles, out)
        for span in spans(len(batch), 1 + CELLS_AT_ONCE // predictions.size):
            squares.append(variance(residuals[span], used))
            joint = np.stack([singles[first] + singles[second] for first, second in batch[span]])
            totals.append(variance(joint + residuals[span], used))
    table = pd.DataFrame(pairs, columns=["feature", "feature_2"])
    parts = h_parts(ex, out, used, predictions, table, np.concatenate(squares), np.concatenate(totals))
    return HPairwise(restricted(parts, possible, "strongest overall interactions"))


def require_rows(rows: Rows) -> None:
    if np.count_nonzero(rows.weights) < 2:
        raise NotApplicable("Friedman's H needs at least two rows.")


def variance(values: Floats, rows: Rows) -> Floats:
    """(k, rows, o) to (k, o), with the rows' weights."""
    lines = np.moveaxis(values, 1, -1)
    squares = lines - np.einsum("kon,n->ko", lines, rows.shares)[..., None]
    squares *= squares
    return np.einsum("kon,n->ko", squares, rows.shares)


def h_parts(
    ex: Explainer,
    out: Output,
    rows: Rows,
    predictions: Floats,
    names: pd.DataFrame,
    squares: Floats,
    totals: Floats,
) -> tuple[InteractionPart, ...]:
    """From the (lines, o) variances of the interactions and of the functions that they are part of."""
    floor = rounding_error(predictions) ** 2
    squares = squares * (squares > floor)
    h2 = np.divide(squares, totals, out=np.where(squares > 0, np.nan, 0), where=totals > floor)
    return strength_parts(ex, out, rows, predictions, names, h=np.sqrt(h2), h2=h2, strength=np.sqrt(squares))
