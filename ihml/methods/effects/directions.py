"""Whether each row's ICE curve runs the way that is expected of it."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
import pandas as pd

from ihml.core.choices import Direction, Scale, Spacing
from ihml.core.curves import Grid
from ihml.core.errors import IhmlError, require_choice
from ihml.core.quantiles import quantiles
from ihml.core.rounding import rounding_error
from ihml.explainer import Explainer
from ihml.methods.effects.grids import GridSetting
from ihml.methods.effects.ice import affordable_rows, row_curves
from ihml.methods.effects.tails import grids_of
from ihml.methods.interactions.friedman import variance
from ihml.methods.method import feature_names, method
from ihml.results.directions import DirectionsPart, ExpectedDirections


@method
def expected_directions(
    ex: Explainer,
    directions: Mapping[str, Direction],
    grid: GridSetting = 20,
    spacing: Spacing = "quantile",
    scale: Scale | None = "response",
) -> ExpectedDirections:
    """Count the rows whose prediction moves against the direction that you expect of a feature.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    directions : dict
        "increasing" or "decreasing", by feature. A flat step fits both.
    grid : int, list or dict, default 20
        The values to try, as in `partial_dependence`.
    spacing : {"quantile", "even"}, default "quantile"
        How they are spaced, as in `partial_dependence`.
    scale : {"response", "link"}, default "response"
        The prediction or probability itself, or its log-odds, logarithm or class margin.

    Returns
    -------
    ExpectedDirections
        Its table has feature, direction, share (of rows with a wrong step), worst_step (the largest in any
        row), average_step (the largest in the partial dependence), reversal (how far a curve goes the
        wrong way in all, in one row in twenty) and relative_reversal (the same, over the standard deviation
        of the predictions).

    Notes
    -----
    Each row's ICE curve is checked from one grid point to the next. A reversal between two points is not
    seen.

    References
    ----------
    .. [1] Goldstein, A., Kapelner, A., Bleich, J. and Pitkin, E. (2015). Peeking Inside the Black Box.
       Journal of Computational and Graphical Statistics 24(1).

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
    >>> ihml.expected_directions(ex, {"area": "increasing", "age": "increasing"}).table["share"].tolist()
    [0.0, 1.0]
    """
    if not isinstance(directions, Mapping):
        raise IhmlError('directions must be a dict such as {"Income": "decreasing"}.')
    out, ways = ex.output(scale), {str(name): way for name, way in directions.items()}
    grids = grids_of(ex, feature_names(ex, list(ways)), grid, spacing, out)
    for one in grids:
        require_choice("direction", ways[one.feature], get_args(Direction))
        if not one.ordered:
            raise IhmlError(f"The levels of {one.feature!r} have no order. Make it an ordered categorical.")
    samples = [ex.sampling.sample(affordable_rows(ex, one, out)) for one in grids]
    subjects = ex.subjects(out)
    found: list[list[tuple[Any, ...]]] = [[] for _ in subjects]
    steps: list[dict[str, tuple[Grid, int]]] = [{} for _ in subjects]
    for one, rows in zip(grids, samples, strict=True):
        (lines,) = row_curves(ex, [one], rows, out)
        sign, rounding = -1 if ways[one.feature] == "increasing" else 1, rounding_error(lines)
        for column in range(len(subjects)):
            wrong = sign * np.diff(lines[:, : one.known, column], axis=1)  # (rows, steps)
            wrong[np.abs(wrong) <= rounding] = 0
            share = np.average(wrong.max(axis=1, initial=0) > 0, weights=rows.weights)
            average = np.einsum("nk,n->k", wrong, rows.shares).max(initial=0)
            climb = np.cumsum(wrong, axis=1)  # how far a curve has gone the wrong way since its start
            reversals = (climb - np.minimum.accumulate(climb, axis=1).clip(max=0)).max(axis=1, initial=0)
            reversal = float(quantiles(reversals, rows.weights, 0.95))
            found[column].append(
                (one.feature, ways[one.feature], share, wrong.max(initial=0), average, reversal)
            )
            steps[column][one.feature] = (one, int(wrong.max(axis=0).argmax()) if share else 0)
    columns = ["feature", "direction", "share", "worst_step", "average_step", "reversal"]
    rows, tables = min(samples, key=len), [pd.DataFrame(own, columns=columns) for own in found]
    predicted = ex.engine.predict(rows, out)
    if ex.exposure:  # differences in the exposure are not the model's doing
        exposure = ex._exposures(rows)[:, None]
        predicted = predicted / exposure * (rows.shares @ exposure)
    spreads = np.sqrt(variance(predicted[None], rows)[0])
    for table, spread in zip(tables, spreads, strict=True):
        table["relative_reversal"] = table["reversal"] / (spread or 1)
    parts = [
        DirectionsPart(
            subject, table, len(rows), ex.seed, ex.sampling.is_whole(rows), steps=at, spread=float(spread)
        )
        for subject, table, at, spread in zip(subjects, tables, steps, spreads, strict=True)
    ]
    return ExpectedDirections(tuple(parts))
