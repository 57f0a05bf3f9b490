"""Importance from partial dependence: a feature whose curve is flat does not matter."""

import numpy as np
import pandas as pd

from ihml.core.choices import Scale, Spacing
from ihml.core.curves import Curve
from ihml.core.rounding import rounding_error
from ihml.explainer import Explainer
from ihml.methods.effects.grids import GridSetting, side_by_side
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
    """How far from flat each feature's partial dependence is.

    That is the sample standard deviation over the grid, or a quarter of the range for a categorical.
    The parameters are those of ``partial_dependence``.

    Returns
    -------
    A result with the columns feature and importance.
    """
    out = ex.output(scale)
    grids = grids_of(ex, ex.features, grid, spacing, out)
    background = shared_background(ex, [[one] for one in grids], out)
    means = ex.engine.curves(side_by_side(grids), list(map(len, grids)), background, out)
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
    if curve.span <= rounding_error(curve.mean):
        return 0.0
    if curve.grid.categorical:
        return curve.span / 4
    # A point in a tail counts only for the rows nearest to it, or one outlier could decide a ranking.
    counts, tails = np.ones(len(curve.grid)), list(curve.grid.tails)
    counts[tails] = np.minimum(1, curve.grid.shares[tails] * len(curve.grid))
    return float(np.sqrt(np.cov(curve.mean, aweights=counts)))
