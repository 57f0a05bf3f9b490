"""Break Down: the path of the mean prediction as a row's values are fixed one at a time."""

from typing import get_args

import numpy as np

from ihml.core.choices import BreakDownOrder, Scale
from ihml.core.draws import Queue
from ihml.core.errors import require_choice
from ihml.core.rounding import snap_to_zero
from ihml.core.rows import Floats, Ints, Rows, RowSelection
from ihml.engines.base import Output
from ihml.explainer import Explainer
from ihml.methods.method import method
from ihml.results.attributions import BreakDown, BreakDownPart
from ihml.results.tables import long_table
from ihml.sampling import snap_outputs

FEWEST_ORDER_ROWS = 32
FEWEST_MEASURED_STEPS = 40
# Differences this small beside the predictions are rounding.
ROUNDING_SHARE = 1e-11


@method
def break_down(
    ex: Explainer, rows: RowSelection, direction: BreakDownOrder = "up", scale: Scale | None = None
) -> BreakDown:
    """Walk from the mean prediction to a row's own, fixing one feature at a time: Break Down.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    rows : int, list of int or table
        The rows to explain: 0-based positions in ``ex.X``, a boolean mask, or a table of new rows.
    direction : {"up", "down", "once"}, default "up"
        The order of the steps. "up" always fixes the feature that takes the mean farthest from the baseline.
        "down" starts at the prediction, always releases the feature that keeps the mean closest to it, and is
        reported in reverse. "once" orders the features by the size of their effects on their own.
    scale : {"response", "link"}, optional
        By default, the scale on which the model is additive: the link for boosting and GLMs, else the
        response.

    Returns
    -------
    BreakDown
        Its table has row, feature, value, contribution and cumulative, in the order of the steps.

    Notes
    -----
    Let :math:`v(S)` be the mean prediction over the background when the features in :math:`S` are fixed at
    the row's values. The feature of step :math:`t` contributes :math:`v(S_t) - v(S_{t-1})`. Ties go to the
    first column. Where features interact, the contributions depend on the order.

    References
    ----------
    .. [1] Staniak, M. and Biecek, P. (2018). Explanations of Model Predictions with live and breakDown
       Packages. arXiv:1804.01955.

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
    >>> steps = ihml.break_down(ex, rows=[0])
    >>> steps.baseline, steps.table["cumulative"].round(1).tolist()
    (135.0, [75.0, 70.0])
    """
    require_choice("direction", direction, get_args(BreakDownOrder))
    cases, out, background = ex.cases(rows), ex.output(scale), ex.sampling.background
    p = len(ex.model.columns)
    small, sweeps, measured = plan(ex, out, direction)
    samples = {}
    if small is not background:
        samples["rows for the order"] = len(small)
    if sweeps < p and direction != "once":
        samples["steps with a fresh search"] = sweeps
    if measured < p:
        samples["steps measured on the whole background"] = measured
    baselines, small_baselines = (one.shares @ ex.engine.predict(one, out) for one in (background, small))
    baselines, predictions = (
        snap_outputs(ex, values, out) for values in (baselines, ex.engine.predict(cases, out))
    )
    singles = [cases] if len(cases) == 1 else [cases.take(np.r_[place]) for place in range(len(cases))]

    parts = []
    for k, subject in enumerate(ex.subjects(out)):
        one = Output(out.scale, (out.columns[k],))
        orders, paths = np.empty((len(cases), p), dtype=np.intp), np.empty((len(cases), p + 1))
        for place, case in enumerate(singles):
            ends = small_baselines[k], predictions[place, k]
            orders[place], paths[place] = search(ex, case, small, one, direction, ends, sweeps)
            if samples or direction == "once":
                paths[place] = measure(ex, case, small, one, orders[place], (baselines[k], *ends), measured)
        sizes = np.abs(paths).max(axis=1, keepdims=True)
        paths[:, 1:-1] = snap_outputs(ex, snap_to_zero(paths[:, 1:-1], sizes), one)
        steps = np.diff(paths, axis=1)
        steps[np.abs(steps) <= ROUNDING_SHARE * sizes / p] = 0
        table = long_table(cases, ex.model.columns, orders)
        table = table.assign(contribution=steps.ravel(), cumulative=paths[:, 1:].ravel())
        part = BreakDownPart(
            subject,
            table,
            len(background),
            ex.seed,
            ex.sampling.is_whole(background) and not samples,
            samples,
            rows=cases.positions,
            baseline=float(baselines[k]),
            predictions=predictions[:, k],
            direction=direction,
        )
        parts.append(part)
    return BreakDown(tuple(parts))


def plan(ex: Explainer, out: Output, direction: str) -> tuple[Rows, int, int]:
    """The rows that choose the order, how many steps search afresh, and how many are measured in full."""
    background, p = ex.sampling.background, len(ex.model.columns)
    n, sweeps = len(background), 1 if direction == "once" else p
    if ex.engine.adds_up(out) or not ex.sampling.may_sample:
        return background, sweeps, p
    # What a row costs in one class: the whole search, and one pass over the features.
    search_cost = ex.engine.work("walk", 1, n, out) / n * max(1, len(out.columns) / 3)
    pass_cost = search_cost * 2 / (p + 1)
    search_cost = pass_cost if direction == "once" else search_cost
    if search_cost * n <= ex.sampling.budget:
        return background, sweeps, p
    measured = p if pass_cost * n <= ex.sampling.budget else int(ex.sampling.budget / (2 * n * pass_cost / p))
    measured = min(p, max(measured, FEWEST_MEASURED_STEPS))
    left = ex.sampling.budget / 2
    count = max(FEWEST_ORDER_ROWS, int(left / search_cost))
    if search_cost * min(count, n) > left:
        sweeps = min(sweeps, max(2, int(left / (pass_cost * min(count, n)))))
    queue = Queue(background, ex.sampling.random("break down"))
    if count >= len(queue):
        return background, sweeps, p
    return background.take(queue.order[:count], queue.front(count)[0]), sweeps, measured


def search(
    ex: Explainer, case: Rows, rows: Rows, out: Output, direction: str, ends: tuple[float, float], sweeps: int
) -> tuple[Ints, Floats]:
    """The order and the path of means. After ``sweeps`` steps, each feature's last known effect is used."""
    down, p = direction == "down", len(ex.model.columns)
    walk = ex.engine.walk(case, rows, out, fixed=down)
    origin, rounding = ends[down], ROUNDING_SHARE * max(map(abs, ends))
    left, order, path = np.arange(p), [], [origin]
    for step in range(p):
        if step < sweeps:
            effects = walk.means(left) - path[-1]
        distance = np.abs(effects if direction == "once" else path[-1] + effects - origin)
        merit = -distance if down else distance
        best = int(np.argmax(merit >= merit.max() - max(rounding, ROUNDING_SHARE * distance.max())))
        if step + 1 < sweeps:
            walk.toggle(int(left[best]))
        order.append(left[best])
        path.append(path[-1] + effects[best])
        left, effects = np.delete(left, best), np.delete(effects, best)
    path[-1] = ends[not down]
    return np.array(order[::-1] if down else order), np.array(path[::-1] if down else path)


def measure(
    ex: Explainer, case: Rows, small: Rows, out: Output, order: Ints, ends: tuple[float, ...], measured: int
) -> Floats:
    """The path of means along ``order``, on the shared background for the ``measured`` largest steps."""
    baseline, small_baseline, prediction = ends
    p, place = len(order), np.argsort(order)

    def means(rows: Rows, stops: Ints) -> Floats:
        if not len(stops):
            return np.empty(0)
        return ex.engine.coalitions(case, np.zeros_like(stops), place < stops[:, None], rows, out)[:, 0]

    if measured == p:
        return np.r_[baseline, means(ex.sampling.background, np.arange(1, p)), prediction]
    rough = np.r_[small_baseline, means(small, np.arange(1, p)), prediction]
    sizes = np.abs(np.diff(rough))
    largest = np.argsort(-sizes, kind="stable")[:measured]
    stops = np.setdiff1d(np.r_[largest, largest + 1], [0, p])
    known = np.r_[0, stops, p]
    gaps = np.r_[baseline, means(ex.sampling.background, stops), prediction] - rough[known]
    # Between two measured points, the small steps share the correction by their size.
    travelled = np.r_[0, np.cumsum(sizes + ROUNDING_SHARE * (sizes.max() or 1))]
    return rough + np.interp(travelled, travelled[known], gaps)
