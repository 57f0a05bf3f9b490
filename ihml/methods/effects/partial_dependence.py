"""Partial dependence on one, two or three features."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ihml.core.choices import Scale, Spacing
from ihml.core.curves import Curve, Grid
from ihml.core.errors import IhmlError
from ihml.core.rows import Floats, Rows
from ihml.engines.base import Output
from ihml.explainer import Explainer
from ihml.methods.costs import FEWEST_ROWS, SURFACE_SHARE, cost, curve_cost
from ihml.methods.effects.grids import GridSetting, crossed
from ihml.methods.effects.pooling import pooled
from ihml.methods.effects.tails import grids_of
from ihml.methods.method import feature_names, method, remembered
from ihml.results.effects import CurvesPart, PartialDependence, SurfacePart
from ihml.results.tables import curve_table
from ihml.sampling import snap_outputs

SUFFIXES = ("", "_2", "_3")


@method
def partial_dependence(
    ex: Explainer,
    feature: str | Sequence[str],
    grid: GridSetting = 20,
    spacing: Spacing = "quantile",
    scale: Scale | None = "response",
) -> PartialDependence:
    r"""Average the predictions when every row is given the same value of a feature.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    feature : str, list of str or tuple of str
        A feature; a list, for one curve each; or a tuple of two or three, for their joint dependence.
    grid : int, list or dict, default 20
        The values to try: a number of points, a list of values, or a dict of either by feature.
    spacing : {"quantile", "even"}, default "quantile"
        "quantile" runs from the 1st to the 99th percentile, and on into a tail in which the model changes.
        "even" runs from the minimum to the maximum.
    scale : {"response", "link"}, default "response"
        The prediction or probability itself, or its log-odds, logarithm or class margin.

    Returns
    -------
    PartialDependence
        Its table has feature, value and prediction. A tuple adds feature_2, value_2 and so on.

    Notes
    -----
    With :math:`n` background rows, and :math:`x_{i,-j}` for row :math:`i` without feature :math:`j`:

    .. math:: \mathrm{PD}_j(v) = \frac1n \sum_i f(v, x_{i,-j})

    References
    ----------
    .. [1] Friedman, J. H. (2001). Greedy Function Approximation: A Gradient Boosting Machine. Annals of
       Statistics 29(5).

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
    >>> ihml.partial_dependence(ex, "area", grid=[50, 100]).table["prediction"].tolist()
    [75.0, 175.0]
    """
    names, out = feature_names(ex, feature), ex.output(scale)
    joint = isinstance(feature, tuple) and len(feature) > 1
    if joint and not len(feature) == len(names) <= len(SUFFIXES):
        raise IhmlError("A tuple names two or three different features. For a curve each, pass a list.")
    grids = grids_of(ex, names, grid, spacing, out)
    sets = [grids] if joint else [[one] for one in grids]
    backgrounds = [own_background(ex, together, out) for together in sets]
    surfaces = [dependence(ex, *asked, out) for asked in zip(sets, backgrounds, strict=True)]
    background = min(backgrounds, key=len)
    for place, grid_tried in enumerate(grids):
        which, axis = (0, place) if joint else (place, 0)
        grids[place], surfaces[which] = pooled(ex.labels.privacy, grid_tried, surfaces[which], axis)
    made = len(background), ex.seed, ex.sampling.is_whole(background)
    parts: list[CurvesPart | SurfacePart] = []
    for column, subject in enumerate(ex.subjects(out)):
        if joint:
            surface = surfaces[0][..., column]
            parts.append(
                SurfacePart(subject, surface_table(grids, surface), *made, grids=grids, surface=surface)
            )
        else:
            curves = [Curve(one, means[:, column]) for one, means in zip(grids, surfaces, strict=True)]
            parts.append(CurvesPart(subject, curve_table(curves, "prediction"), *made, curves=curves))
    return PartialDependence(tuple(parts))


def own_background(ex: Explainer, grids: Sequence[Grid], out: Output, share: float = SURFACE_SHARE) -> Rows:
    """The rows for one curve, or for one surface with its ``share`` of the budget."""
    if len(grids) == 1:
        return ex.sampling.background_within(
            lambda n: curve_cost(ex, "average", grids[0], n, out), FEWEST_ROWS
        )
    points = math.prod(map(len, grids))
    return ex.sampling.background_within(lambda n: cost(ex, "average", points, n, out) / share, FEWEST_ROWS)


def shared_background(ex: Explainer, sets: Sequence[Sequence[Grid]], out: Output) -> Rows:
    """The rows for a ranking, whose curves or surfaces share one budget."""
    sizes = Counter(math.prod(map(len, grids)) for grids in sets).items()
    return ex.sampling.background_within(
        lambda n: sum(count * cost(ex, "average", size, n, out) for size, count in sizes), FEWEST_ROWS
    )


def dependence(ex: Explainer, grids: Sequence[Grid], background: Rows, out: Output) -> Floats:
    """An axis per grid, then the outputs."""
    store = remembered(ex, "dependence", out, len(background))
    if (key := tuple((one.feature, *one.values.astype(object)) for one in grids)) not in store:
        means = ex.engine.average(crossed(grids), [grid.feature for grid in grids], background, out)
        store[key] = snap_outputs(ex, means, out).reshape(*map(len, grids), -1)
    return store[key]


def surface_table(grids: Sequence[Grid], surface: Floats) -> pd.DataFrame:
    points = crossed(grids).frame
    columns: dict[str, Any] = {}
    for grid, suffix in zip(grids, SUFFIXES, strict=False):
        columns |= {f"feature{suffix}": grid.feature, f"value{suffix}": points[grid.feature]}
    return pd.DataFrame({**columns, "prediction": surface.ravel()})
