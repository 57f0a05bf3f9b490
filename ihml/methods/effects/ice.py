"""Individual conditional expectation: each row's own curve, and whether it runs the expected way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ihml.core import limits
from ihml.core.curves import Curve, Grid
from ihml.engines.base import Output, Swap
from ihml.core.errors import IhmlError, require_choice, require_count
from ihml.explainer import Explainer
from ihml.core.rows import Floats, Rows
from ihml.core.subject import Subject
from ihml.core.wording import counted, listed, percent
from ihml.methods.costs import (
    FEWEST_ROWS,
    bars,
    batches,
    capped,
    course,
    curve_cost,
    curve_table,
    rounding_error,
    feature_names,
    grid_table,
    point,
    remembered,
    row_names,
)
from ihml.methods.effects.grids import GridSetting, quantiles, side_by_side
from ihml.methods.effects.pooling import pooled
from ihml.results.base import Part, Result, method
from ihml.methods.rounding import snap_to_zero, snap_outputs
from ihml.methods.effects.tails import grids_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_VALUES = 50_000_000  # in one table
MOST_VALUES_UNASKED = 2_000_000  # where ihml chooses the sample
MOST_CURVES_DRAWN = 200
BANDS = {"p05": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95}
PARALLEL = 0.001  # curves that part by less than this share of their range


class IndividualConditionalExpectation(Result):
    title = "Individual conditional expectation"

    def aggregates(self) -> pd.DataFrame:
        """The mean and the quantiles of the curves at each grid point."""
        tables = []
        for part in self.parts:
            curves, weights = part.facts["curves"], part.facts["shares"]
            columns = (column for curve in curves for column in curve.lines.T)
            table = curve_table(curves, "mean")
            table[list(BANDS)] = [quantiles(column, weights, list(BANDS.values())) for column in columns]
            tables.append(table)
        return self.stacked(tables)

    def describe(self, part: Part) -> str:
        subject, curves, shares = part.subject, part.facts["curves"], part.facts["shares"]
        centred, alone = part.facts["center"], part.rows_used == 1
        quantity = f"{'change in ' if centred else ''}{subject.quantity}"
        quantity = f"this row's {quantity}" if alone else f"the average {quantity}"
        widest = max(curves, key=lambda curve: curve.span)
        sentences = [course(subject, widest, quantity, signed=centred)]
        if not alone:
            gaps = sorted(((parting(c, shares), c) for c in curves), key=lambda found: -found[0])
            sentences += differences(subject, gaps, shares)
        return " ".join(sentences) + capped(subject, [curve.grid for curve in curves])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """A panel per feature and model: up to 200 of the curves, under the mean of them all."""
        from ihml.plots.curves import ice_panels

        series = {
            name: [replace(curve, lines=curve.lines[part.facts["drawn"]]) for curve in part.facts["curves"]]
            for name, part in self._drawn().items()
        }
        first, (quantity, unit) = self.parts[0], self._quantity
        label = f"change in {quantity}" if first.facts["center"] else quantity
        return ice_panels(ax, series, first.subject.labels, label, unit, self.rows_used)


def parting(curve: Curve, shares: Floats) -> float:
    """The root mean square gap between the rows' curves and their average, once all are level with it."""
    assert curve.lines is not None
    gaps = curve.lines - curve.mean
    gap = float(np.sqrt(np.sum(gaps.var(axis=1) * shares)))
    return gap if gap > max(rounding_error(curve.lines), PARALLEL * curve.span) else 0.0


def differences(subject: Subject, gaps: Sequence[tuple[float, Curve]], shares: Floats) -> list[str]:
    """Sentences on how far the rows' curves differ from the average, the widest gap first."""
    (gap, curve), rows = gaps[0], counted(len(shares), "row")
    if not gap:
        return [f"The curves of the {rows} are parallel, so the average speaks for each of them."]
    name = subject.labels.name(curve.grid.feature)
    which = f"differ most in shape for {name}, where they" if len(gaps) > 1 else "differ in shape: they"
    sentences = [
        f"The curves of the {rows} {which} typically stray {subject.amount(gap)} from an average that spans "
        f"{subject.amount(curve.span * (curve.span > gap * PARALLEL))}."
    ]
    last = curve.grid.known - 1
    if curve.grid.ordered and last > 0 and curve.lines is not None:
        change, rounding = curve.lines[:, last] - curve.lines[:, 0], rounding_error(curve.lines)
        up, down = (float(np.average(way > rounding, weights=shares)) for way in (change, -change))
        if up and down:
            sentences.append(f"From end to end, {percent(up)} of them rise and {percent(down)} fall.")
    if parallel := [subject.labels.name(other.grid.feature) for size, other in gaps if not size]:
        sentences.append(f"They are parallel for {listed(parallel, 4)}.")
    return sentences


@method
def ice(
    ex: Explainer,
    feature: Any,
    grid: GridSetting = 20,
    spacing: str = "quantile",
    center: bool = False,
    rows: Any = None,
    scale: str | None = "response",
    sample: int | str | None = None,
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
        most = max(FEWEST_ROWS, MOST_VALUES_UNASKED // values_per_row) if ex.sampling.may_sample else len(asked)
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
        facts = {"curves": curves, "shares": shares, "center": center, "drawn": drawn}
        predictions = table.assign(prediction=np.concatenate([each.ravel() for each in own]))
        parts.append(Part(subject, predictions, len(cases), ex.seed, cases is asked, facts=facts))
    return IndividualConditionalExpectation(tuple(parts))


def affordable_rows(ex: Explainer, grid: Grid, out: Output, most: int | None = None) -> int:
    return ex.sampling.afford(lambda n: curve_cost(ex, "swap", grid, n, out), FEWEST_ROWS, most)


def row_curves(ex: Explainer, grids: Sequence[Grid], rows: Rows, out: Output) -> Iterator[Floats]:
    """Per grid, (rows, points, o)."""
    for batch in batches(grids, len(rows) * max(map(len, grids), default=1) * len(out.columns)):
        swaps = [Swap((grid.feature,), np.arange(len(grid))[None]) for grid in batch]
        for lines in ex.engine.swap(rows, side_by_side(batch), swaps, out):
            yield snap_outputs(ex, lines, out)


class ExpectedDirections(Result):
    title = "Expected directions"

    def describe(self, part: Part) -> str:
        subject, table = part.subject, part.table
        names = np.array(row_names(subject, table))
        ways = np.where(table["direction"] == "increasing", "falls", "rises")
        broken = np.argsort(-table["share"].to_numpy(), kind="stable")[: (table["share"] > 0).sum()]
        sentences = []
        if len(broken):
            shares = [f"of {names[k]} in {percent(table['share'][k])}" for k in broken[:4]]
            shares[0] += " of the rows"
            shares += [f"of {counted(len(broken) - 4, 'other feature')}"] * (len(broken) > 4)
            worst = table["worst_step"].idxmax()
            grid, step = part.facts["steps"][table["feature"][worst]]
            sentences += [
                f"The {subject.quantity} takes a step against the expected direction {listed(shares)}.",
                f"At worst it {ways[worst]} by {subject.amount(table['worst_step'][worst])}, as "
                f"{names[worst]} goes from {point(subject, grid, step)} to {point(subject, grid, step + 1)}.",
                f"In the average curve, no wrong step exceeds {subject.amount(table['average_step'].max())}."
                if table["average_step"].any()
                else "The average curve takes no wrong step.",
            ]
        if len(broken) < len(table):
            sentences.append(
                f"At every step of every row tried, the {subject.quantity} keeps to the expected "
                f"direction of {listed(np.delete(names, broken))}."
            )
        return " ".join(sentences)

    def plot(self, ax: "Axes | None" = None, *, top: int = 15) -> "Axes":
        """A bar per feature: the share of rows whose curve goes the wrong way somewhere."""
        from ihml.plots.curves import as_shares

        parts = []
        for part in self.parts:
            names = zip(row_names(part.subject, part.table), part.table["direction"], strict=True)
            table = part.table.assign(feature=[f"{name} ({direction})" for name, direction in names])
            parts.append(replace(part, table=table))
        label = "rows that go against the expected direction"
        return as_shares(bars(replace(self, parts=tuple(parts)), ax, "share", label, top))


@method
def expected_directions(
    ex: Explainer,
    directions: Mapping[Any, str],
    grid: GridSetting = 20,
    spacing: str = "quantile",
    scale: str | None = "response",
) -> ExpectedDirections:
    """How often a row's ICE curve takes a step against the direction that is expected of it.

    Parameters
    ----------
    directions : "increasing" or "decreasing", by feature. A flat step fits both.
    grid, spacing, scale : as for ``partial_dependence``.

    Returns
    -------
    A result with the columns feature, direction, share (of rows with a wrong step), worst_step (the largest
    in any row) and average_step (the largest in the partial dependence).
    """
    if not isinstance(directions, Mapping):
        raise IhmlError('directions must be a dict such as {"Income": "decreasing"}.')
    out, ways = ex.output(scale), {str(name): way for name, way in directions.items()}
    grids = grids_of(ex, feature_names(ex, list(ways)), grid, spacing, out)
    for one in grids:
        require_choice("direction", ways[one.feature], ("increasing", "decreasing"))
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
            found[column].append((one.feature, ways[one.feature], share, wrong.max(initial=0), average))
            steps[column][one.feature] = (one, int(wrong.max(axis=0).argmax()) if share else 0)
    columns = ["feature", "direction", "share", "worst_step", "average_step"]
    rows, tables = min(samples, key=len), [pd.DataFrame(own, columns=columns) for own in found]
    parts = [
        Part(subject, table, len(rows), ex.seed, ex.sampling.is_whole(rows), facts={"steps": at})
        for subject, table, at in zip(subjects, tables, steps, strict=True)
    ]
    return ExpectedDirections(tuple(parts))
