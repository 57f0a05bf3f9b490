"""Importance from partial dependence: a feature whose curve is flat does not matter."""

import numpy as np
import pandas as pd

from ihml.core.choices import Scale, Spacing
from ihml.core.curves import Curve
from ihml.explainer import Explainer
from ihml.methods.effects.grids import GridSetting, donors_of
from ihml.methods.effects.partial_dependence import shared_background
from ihml.methods.effects.pooling import pooled
from ihml.methods.effects.tails import grids_of
from ihml.methods.method import method
from ihml.results.importance import PDImportance, SpreadPart
from ihml.results.tables import ranked
from ihml.sampling import snap_outputs


@method
def pd_importance(
    ex: Explainer, grid: GridSetting = 20, spacing: Spacing = "quantile", scale: Scale | None = "response"
) -> PDImportance:
    """Rank the features by how far from flat their partial dependence is.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    grid : int, list or dict, default 20
        The values to try, as in `partial_dependence`.
    spacing : {"quantile", "even"}, default "quantile"
        How they are spaced, as in `partial_dependence`.
    scale : {"response", "link"}, default "response"
        The prediction or probability itself, or its log-odds, logarithm or class margin.

    Returns
    -------
    PDImportance
        Its table has feature and importance, the most important first.

    Notes
    -----
    The importance is the sample standard deviation of the curve over its grid, or a quarter of its range for
    a categorical feature. It needs no target.

    References
    ----------
    .. [1] Greenwell, B. M., Boehmke, B. C. and McCarthy, A. J. (2018). A Simple and Effective Model-Based
       Variable Importance Measure. arXiv:1805.04755.

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
    >>> ihml.pd_importance(ex).table["importance"].round(1).tolist()
    [51.6, 12.9]
    """
    out = ex.output(scale)
    grids = grids_of(ex, ex.features, grid, spacing, out)
    background = shared_background(ex, [[one] for one in grids], out)
    means = ex.engine.curves(donors_of(grids), list(map(len, grids)), background, out)
    means = [snap_outputs(ex, found, out) for found in means]
    parts, whole = [], ex.sampling.is_whole(background)
    for column, subject in enumerate(ex.subjects(out)):
        curves = [Curve(one, found[:, column]) for one, found in zip(grids, means, strict=True)]
        table = ranked(
            pd.DataFrame({"feature": ex.features, "importance": map(spread, curves)}), "importance"
        )
        curves = [Curve(*pooled(ex.labels.privacy, one.grid, one.mean)) for one in curves]
        parts.append(SpreadPart(subject, table, len(background), ex.seed, whole, curves=curves))
    return PDImportance(tuple(parts))


def spread(curve: Curve) -> float:
    if curve.is_flat:
        return 0.0
    if curve.grid.categorical:
        return curve.span / 4
    # A point in a tail counts only for the rows nearest to it, or one outlier could decide a ranking.
    counts, tails = np.ones(len(curve.grid)), list(curve.grid.tails)
    counts[tails] = np.minimum(1, curve.grid.shares[tails] * len(curve.grid))
    return float(np.sqrt(np.cov(curve.mean, aweights=counts)))
