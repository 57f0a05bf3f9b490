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
from ihml.methods.effects.grids import GridSetting, side_by_side
from ihml.methods.effects.pooling import pooled
from ihml.methods.effects.tails import grids_of
from ihml.methods.method import feature_names, method, remembered
from ihml.results.effects import IcePart, IndividualConditionalExpectation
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
    """Each row's prediction as one feature runs along its grid.

    Parameters
    ----------
    feature : a name, or a list of names.
    grid, spacing, scale : as for ``partial_dependence``.
    center : subtract each curve's first point.
    rows : positions in ``X``, or a table of new rows; every row by default.
    sample : use a seeded sample of at most this many of those rows; "auto" for as many as the budget affords.

    Returns
    -------
    A result with the columns row, feature, value and prediction.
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
        curves = list(map(Curve, grids, means, own))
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
        for lines in ex.engine.swap(rows, side_by_side(batch), swaps, out):
            yield snap_outputs(ex, lines, out)
