"""A method's grids: they leave out the tails and the rarer levels, unless the model stands out there."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ihml.core.curves import Grid
from ihml.core.quantiles import as_numbers, from_numbers
from ihml.core.rounding import rounding_error
from ihml.core.rows import Floats, side_by_side
from ihml.engines.base import Output, Swap
from ihml.explainer import Explainer
from ihml.methods.effects.grids import GridSetting, grid_of, level_grid, levels_of, with_tails
from ihml.sampling import probe_sample, snap_outputs

INNER_POINTS = 5
LARGE = 0.25  # a change that counts, as a share of the inner curve's range
SLACK = 1.5  # a trend may steepen by this factor and still only continue
MOST = 0.8  # of a tail's largest change, which the added point must show
LEVEL = 0.01  # of the change up to an outlier, over a tenth of the way


class Probe(NamedTuple):
    """A few of a grid's points, and the values beyond its ends."""

    feature: str
    points: Floats  # in order
    inner: slice  # those of the grid


def grids_of(ex: Explainer, names: Sequence[str], grid: GridSetting, spacing: str, out: Output) -> list[Grid]:
    """Each feature's grid, which depends neither on the other features nor on the class explained."""
    grids = [grid_of(ex, name, grid, spacing) for name in names]
    every = ex.output(out.scale, every_class=True)
    # The table keeps its trimmed grids, so their identities last as long as this does.
    known: dict[int, Grid] = ex.rows.prepared(("tails", ex.engine, every), lambda _: {})
    if new := [one for one in grids if one.beyond and id(one) not in known]:
        probes = [probe_of(one) for one in new]
        for one, probe, means in zip(new, probes, tried(ex, probes, every), strict=True):
            added = [point for side in (-1, 1) for point in tail_point(ex, probe, means, side)]
            known[id(one)] = with_tails(ex.rows, one, added) if added else one
    for one in grids:
        if one.left_out and id(one) not in known:
            known[id(one)] = with_extreme_levels(ex, one, every)
    return [known.get(id(one), one) for one in grids]


def with_extreme_levels(ex: Explainer, grid: Grid, out: Output) -> Grid:
    """The grid with the highest and the lowest of all the levels that have enough rows to be shown."""
    name, privacy = grid.feature, ex.labels.privacy
    levels, mass, counts = levels_of(ex.rows, name)
    kept = levels.isin(grid.values).to_numpy(copy=True)
    tested = np.flatnonzero(kept | ((counts >= privacy.rows_per_mean) & ~privacy.is_rare(name, levels)))
    if name in privacy.private or kept[tested].all():
        return grid
    (means,) = mean_predictions(ex, {name: levels.take(tested)}, out)
    for heights in (*means.T, *-means.T):
        if heights.max() > heights[kept[tested]].max() + rounding_error(means):
            kept[tested[heights.argmax()]] = True
    return level_grid(ex.rows, name, levels, mass, np.flatnonzero(kept))


def probe_of(grid: Grid) -> Probe:
    own = as_numbers(grid.values)[: grid.known]
    inner = own[np.unique(np.abs(own[:, None] - np.linspace(own[0], own[-1], INNER_POINTS)).argmin(axis=0))]
    points = np.union1d(inner, grid.beyond)
    first = int(np.searchsorted(points, own[0]))
    return Probe(grid.feature, points, slice(first, first + len(inner)))


def tried(ex: Explainer, probes: Sequence[Probe], out: Output) -> list[Floats]:
    return mean_predictions(ex, {name: from_numbers(points, ex.X[name]) for name, points, _ in probes}, out)


def mean_predictions(ex: Explainer, values: Mapping[str, pd.Series], out: Output) -> list[Floats]:
    """Per feature, (values, o). All come from one question to the engine."""
    rows, sizes = probe_sample(ex, out), [len(own) for own in values.values()]
    donors = side_by_side(values)
    if ex.engine.adds_up(out):
        means = ex.engine.curves(donors, sizes, rows, out)
    else:
        swaps = [Swap((name,), np.arange(size)[None]) for name, size in zip(donors.names, sizes, strict=True)]
        means = [np.einsum("nko,n->ko", one, rows.shares) for one in ex.engine.swap(rows, donors, swaps, out)]
    return [snap_outputs(ex, one, out) for one in means]


def tail_point(ex: Explainer, probe: Probe, means: Floats, side: int) -> list[float]:
    """The nearest point below (``side`` -1) or above (1) the grid that shows that tail's change, if any."""
    points, changes = departures(probe, means, side)
    if not changes.any():
        return []
    inner = probe.points[probe.inner][::side]
    before = np.append(inner, points)[-2]
    outlier = abs(points[-1] - before) > abs(inner[-1] - inner[0])
    if outlier and (changes[:-1].any() or extrapolates(ex, probe.feature, before, points[-1])):
        changes[-1] = 0
    return points[(changes > 0) & (changes >= MOST * changes.max())][:1].tolist()


def extrapolates(ex: Explainer, feature: str, start: float, outlier: float) -> bool:
    """Whether the model still climbs or falls late in the gap, where a step would leave it level."""
    points = start + np.array([0, 0.8, 0.9, 1]) * (outlier - start)
    (means,) = tried(ex, [Probe(feature, points, slice(1))], ex.output(None, every_class=True))
    return bool(np.abs(means[2] - means[1]).max() > LEVEL * np.abs(means[3] - means[0]).max())


def departures(probe: Probe, means: Floats, side: int) -> tuple[Floats, Floats]:
    """A tail's points, outwards, and how far each lies from the inner curve continued; zero unless far."""
    inner = means[probe.inner]
    end = probe.inner.stop if side > 0 else len(means) - probe.inner.start
    points, means = probe.points[::side], means[::side]
    trend = np.zeros_like(means[end:])
    if len(inner) > 1:
        slope = (means[end - 1] - means[end - 2]) / (points[end - 1] - points[end - 2])
        trend = SLACK * np.outer(points[end:] - points[end - 1], slope)
    change = means[end:] - means[end - 1]
    beyond = np.abs(change - np.clip(change, np.minimum(trend, 0), np.maximum(trend, 0)))
    large = beyond > LARGE * np.ptp(inner, axis=0).max() + rounding_error(inner)
    return points[end:], np.where(large, beyond, 0).max(axis=1)
