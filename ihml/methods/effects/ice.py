"""Individual conditional expectation: each row's own curve."""

from collections.abc import Iterator, Sequence

import numpy as np

from ihml.core import limits
from ihml.core.choices import SampleSize, Scale, Spacing
from ihml.core.curves import Curve, Grid
from ihml.core.errors import require_count
from ihml.core.rounding import snap_to_zero
from ihml.core.rows import Floats, Rows, RowSelection
from ihml.engines.base import Output, Swap
from ihml.explainer import Explainer
from ihml.methods.costs import FEWEST_ROWS, batches, curve_cost
from ihml.methods.effects.grids import GridSetting, donors_of
from ihml.methods.effects.pooling import pooled
from ihml.methods.effects.tails import grids_of
from ihml.methods.method import feature_names, method, remembered
from ihml.results.ice import IcePart, IndividualConditionalExpectation
from ihml.results.tables import grid_table
from ihml.sampling import snap_outputs

MOST_VALUES = 50_000_000  # in one table
MOST_VALUES_UNASKED = 2_000_000  # where ihml chooses the sample
MOST_CURVES_DRAWN = 200


@method
def ice(
    ex: Explainer,
    feature: str | Sequence[str],
    grid: GridSetting = 20,
    spacing: Spacing = "quantile",
    center: bool = False,
    rows: RowSelection | None = None,
    scale: Scale | None = "response",
    sample: SampleSize = None,
) -> IndividualConditionalExpectation:
    r"""Trace each row's prediction as one feature changes: individual conditional expectation.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    feature : str or list of str
        A feature, or a list for one curve each.
    grid : int, list or dict, default 20
        The values to try, as in `partial_dependence`.
    spacing : {"quantile", "even"}, default "quantile"
        How they are spaced, as in `partial_dependence`.
    center : bool, default False
        Whether to subtract each curve's first point, so that their shapes can be compared.
    rows : int, list of int or table, optional
        0-based positions in ``ex.X``, a boolean mask, or a table of new rows. By default, every row.
    scale : {"response", "link"}, default "response"
        The prediction or probability itself, or its log-odds, logarithm or class margin.
    sample : int or "auto", optional
        Use a random sample of at most this many of those rows. "auto" takes as many as the sampling budget
        allows.

    Returns
    -------
    IndividualConditionalExpectation
        Its table has row, feature, value and prediction.

    Notes
    -----
    Row :math:`i` keeps its other values :math:`x_{i,-j}` while feature :math:`j` is set to :math:`v`:

    .. math:: \mathrm{ICE}_{ij}(v) = f(v, x_{i,-j})

    The mean of the curves is the partial dependence. Curves that are not parallel show an interaction.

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
    >>> ihml.ice(ex, "area", grid=[50, 100], rows=[0, 1]).table["prediction"].tolist()
    [70.0, 170.0, 90.0, 190.0]
    """
    out = ex.output(scale)
    grids = grids_of(ex, feature_names(ex, feature), grid, spacing, out)
    cases = asked = ex.cases(rows)
    values_per_row = sum(map(len, grids)) * len(out.columns)
    if sample == "auto":
        most = (
            max(FEWEST_ROWS, MOST_VALUES_UNASKED // values_per_row) if ex.sampling.may_sample else len(asked)
        )
        sample = affordable_rows(ex, max(grids, key=len), out, min(most, len(asked)))
    if sample is not None:
        require_count("sample", sample)
        if int(sample) < len(asked):
            chosen = np.sort(ex.sampling.random("ice").permutation(len(asked))[: int(sample)])
            cases = ex.sampling.sample(int(sample)) if rows is None else asked.take(chosen)
    limits.require_within("ICE values", len(cases) * values_per_row, MOST_VALUES, "Pass rows= or sample=.")
    # A book asks for the same curves plain and centred.
    store = remembered(ex, "ice", out, len(cases)) if rows is None else {}
    keys = {(one.feature, *one.values.astype(object)): one for one in grids}
    new = {key: one for key, one in keys.items() if key not in store}
    store.update(zip(new, row_curves(ex, list(new.values()), cases, out), strict=True))
    shown = [pooled(ex.labels.privacy, one, store[key], axis=1) for key, one in keys.items()]
    grids, lines = [one for one, _ in shown], [found for _, found in shown]
    if center:
        lines = [snap_to_zero(found - found[:, :1], found[:, :1]) for found in lines]
    shares = cases.shares if cases.weights.any() else np.full(len(cases), 1 / len(cases))
    drawn = np.sort(ex.sampling.random("ice drawn").permutation(len(cases))[:MOST_CURVES_DRAWN])

    starts = np.cumsum([0, *map(len, grids)])
    index = np.concatenate(
        [np.tile(np.arange(len(g)) + at, len(cases)) for g, at in zip(grids, starts, strict=False)]
    )
    table = grid_table(grids).take(index).reset_index(drop=True)
    table.insert(0, "row", np.concatenate([np.repeat(cases.positions, len(one)) for one in grids]))
    parts = []
    for column, subject in enumerate(ex.subjects(out)):
        own = [found[..., column] for found in lines]
        means = [snap_to_zero(np.einsum("nk,n->k", each, shares), each.min(axis=0)) for each in own]
        curves = list(map(Curve, grids, means, own, strict=True))
        predictions = table.assign(prediction=np.concatenate([each.ravel() for each in own]))
        parts.append(
            IcePart(
                subject,
                predictions,
                len(cases),
                ex.seed,
                cases is asked,
                curves=curves,
                shares=shares,
                centred=center,
                drawn=drawn,
            )
        )
    return IndividualConditionalExpectation(tuple(parts))


def affordable_rows(ex: Explainer, grid: Grid, out: Output, most: int | None = None) -> int:
    return ex.sampling.afford(lambda n: curve_cost(ex, "swap", grid, n, out), FEWEST_ROWS, most)


def row_curves(ex: Explainer, grids: Sequence[Grid], rows: Rows, out: Output) -> Iterator[Floats]:
    """Per grid, (rows, points, o)."""
    for batch in batches(grids, len(rows) * max(map(len, grids), default=1) * len(out.columns)):
        swaps = [Swap((grid.feature,), np.arange(len(grid))[None]) for grid in batch]
        for lines in ex.engine.swap(rows, donors_of(batch), swaps, out):
            yield snap_outputs(ex, lines, out)
