"""What becomes of the options that a search has found: they are refined, and tested for plausibility."""

import numpy as np
import pandas as pd

from ihml.core.quantiles import as_numbers
from ihml.core.rows import Bools, Floats, Rows
from ihml.engines.threads import spans
from ihml.explainer import Explainer
from ihml.methods.costs import VALUES_PER_CALL
from ihml.methods.local.change_search import Search, States
from ihml.methods.local.levers import known_values

ROUNDS, STEPS = 3, 16  # the gap between two values on offer is cut into steps, and then one step again
COMPARED_WITH = 2000  # rows
NEAR = 0.1  # in percentile
EXPECTED = 8  # rows; where chance would put so many, it is telling to find none


def refined(search: Search, found: States) -> pd.DataFrame:
    """The changed rows, with each number taken back towards the row's own as far as the goal allows."""
    frame, goal = search.rows(found).frame.copy(), search.goal
    for j, lever in enumerate(search.levers):
        changed, name = np.flatnonzero((found.levers == j).any(axis=1)), lever.feature
        if lever.rounding is None or not len(changed):
            continue
        offered, values = as_numbers(lever.values), as_numbers(frame[name]).copy()
        own = as_numbers(search.own[name])[found.case]
        changed = changed[np.isfinite(own[changed])]
        for span in spans(len(changed), max(1, VALUES_PER_CALL // STEPS // frame.shape[1])):
            at = changed[span]
            start, works, each = own[at], values[at], np.arange(len(at))
            before = np.searchsorted(offered, works) - np.sign(works - start).astype(int)
            fails = offered[before.clip(0, len(offered) - 1)]
            fails = fails.clip(np.minimum(start, works), np.maximum(start, works))
            trial = frame.take(at.repeat(STEPS)).reset_index(drop=True)
            for _ in range(ROUNDS):
                tried = lever.rounding(np.linspace(fails, works, STEPS, axis=1).ravel()).reshape(-1, STEPS)
                tried[:, -1] = works
                trial[name] = pd.Series(tried.ravel()).astype(frame[name].dtype)
                outputs = search.ex.model(trial, "response")[:, goal.out.columns]
                reached = goal.gap(outputs, found.case[at].repeat(STEPS)).reshape(-1, STEPS) <= 0
                reached &= (tried - start[:, None]) * (works - start)[:, None] > 0
                reached[:, -1] = True
                first = reached.argmax(axis=1)
                fails, works = tried[each, np.maximum(first - 1, 0)], tried[each, first]
            frame.loc[at, name] = pd.Series(works, at).astype(frame[name].dtype)
    return frame


def plausible(ex: Explainer, frame: pd.DataFrame, changed: Bools) -> Bools:
    """Whether the data has each ``changed`` value (rows by features) beside each other value of its row."""
    rows = ex.sampling.ex.sampling.sample(COMPARED_WITH)

    def positions(table: pd.DataFrame) -> Floats:
        return np.column_stack([known_values(rows, name).positions(table[name]) for name in ex.features])

    def own_positions(own: Rows) -> Floats:
        return positions(own.frame)

    known, verdicts = rows.prepared(("positions", tuple(ex.features)), own_positions), []
    for line, new in zip(positions(frame), changed, strict=True):
        near = np.abs(known - line) <= NEAR
        together = np.array([near[column].any(axis=0) for column in near.T[new]])
        expected = np.outer(near[:, new].sum(axis=0), near.mean(axis=0))
        verdicts.append((together | (expected < EXPECTED)).all())
    return np.array(verdicts)
