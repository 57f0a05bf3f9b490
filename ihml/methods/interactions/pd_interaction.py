"""Interaction as the change in one feature's partial dependence along another."""

from collections.abc import Sequence
from itertools import combinations
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from ihml.core.choices import Scale, Spacing
from ihml.core.errors import IhmlError
from ihml.core.rounding import rounding_error
from ihml.core.rows import Floats
from ihml.explainer import Explainer
from ihml.methods.costs import cost
from ihml.methods.effects.grids import GridSetting
from ihml.methods.effects.partial_dependence import dependence, own_background, shared_background
from ihml.methods.effects.tails import grids_of
from ihml.methods.importance.pd_importance import pd_importance
from ihml.methods.interactions.pairs import affordable_features, pairable, restricted, strength_parts
from ihml.methods.method import feature_names, method
from ihml.results.interactions import PDInteraction

NAMED_PAIR_SHARE = 1 / 8  # of the budget, for each pair that the user names
SURFACE_WORK = 10  # our own, for a grid of two features


@method
def pd_interaction(
    ex: Explainer,
    pairs: Sequence[Sequence[Any]] | None = None,
    grid: GridSetting = 20,
    spacing: Spacing = "quantile",
    scale: Scale | None = "response",
) -> PDInteraction:
    """Measure how much the importance of one feature changes with the value of another.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    pairs : list of tuple, optional
        Pairs of features. By default all or, if the sampling budget does not cover them, those of the
        features with the highest `pd_importance`.
    grid : int, list or dict, default 20
        The values to try, as in `partial_dependence`.
    spacing : {"quantile", "even"}, default "quantile"
        How they are spaced, as in `partial_dependence`.
    scale : {"response", "link"}, default "response"
        The prediction or probability itself, or its log-odds, logarithm or class margin.

    Returns
    -------
    PDInteraction
        Its table has feature, feature_2 and strength, the strongest first.

    Notes
    -----
    On the pair's joint partial dependence, take the standard deviation along one feature, and then the
    standard deviation of that along the other. The strength is the mean of the two orders. It is zero for
    some strong interactions, such as XOR, which `h_pairwise` finds.

    References
    ----------
    .. [1] Greenwell, B. M., Boehmke, B. C. and McCarthy, A. J. (2018). A Simple and Effective Model-Based
       Variable Importance Measure. arXiv:1805.04755.

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> ex = ihml.Explainer(lambda X: X["area"] * X["age"], X)
    >>> ihml.pd_interaction(ex).table["strength"].round(1).tolist()
    [333.3]
    """
    out, names = ex.output(scale), pairable(ex)
    if pairs is not None:
        listed_pairs = pairs if pd.api.types.is_list_like(pairs) else []
        chosen = list(dict.fromkeys(tuple(feature_names(ex, pair)) for pair in listed_pairs))
        if not chosen or any(len(pair) != 2 for pair in chosen):
            raise IhmlError('pairs must be a list of pairs of different features, such as [("a", "b")].')
        names, possible = list(dict.fromkeys(name for pair in chosen for name in pair)), len(chosen)
    grids = dict(zip(names, grids_of(ex, names, grid, spacing, out), strict=True))
    if pairs is None:
        sizes, possible = sorted(map(len, grids.values()), reverse=True), comb(len(names), 2)

        def work(features: int, n: int) -> float:
            points = round(np.median(sizes[:features]) ** 2)
            return comb(features, 2) * (cost(ex, "average", points, n, out) + SURFACE_WORK)

        names = affordable_features(
            ex, names, work, out, lambda: pd_importance(ex, grid, spacing, scale), "importance"
        )
        chosen = list(combinations(names, 2))
    sets = [[grids[name] for name in pair] for pair in chosen]
    if pairs is None:
        backgrounds = [shared_background(ex, sets, out)] * len(sets)
    else:
        backgrounds = [own_background(ex, pair, out, NAMED_PAIR_SHARE) for pair in sets]
    background = min(backgrounds, key=len)
    predictions = ex.engine.predict(background, out)
    surfaces = (dependence(ex, *asked, out) for asked in zip(sets, backgrounds, strict=True))
    strength = np.array([changing_spread(surface) for surface in surfaces])
    strength *= strength > rounding_error(predictions)
    table = pd.DataFrame(chosen, columns=["feature", "feature_2"])
    parts = strength_parts(ex, out, background, predictions, table, strength=strength)
    used = [grids[name] for name in names]
    return PDInteraction(restricted(parts, possible, "highest PD importance", grids=used))


def changing_spread(surface: Floats) -> Floats:
    """(o,): the deviation over one feature of the deviation over the other, averaged over both ways."""
    one_way, other_way = (
        sample_deviation(sample_deviation(way)) for way in (surface, surface.swapaxes(0, 1))
    )
    return (one_way + other_way) / 2


def sample_deviation(values: Floats) -> Floats:
    """Along the first axis; zero for a single value."""
    return values.std(axis=0, ddof=min(1, len(values) - 1))
