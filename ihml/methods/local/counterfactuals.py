"""Counterfactuals: the fewest and smallest changes that bring a row's prediction to a goal."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ihml.core import limits
from ihml.core.errors import IhmlError, NotApplicable, require_count
from ihml.core.rows import Floats, RowSelection
from ihml.engines.base import Output
from ihml.engines.threads import spans
from ihml.explainer import Explainer
from ihml.methods.local.change_search import NO_LEVER, Goal, Search, States
from ihml.methods.local.levers import levers_of
from ihml.methods.local.options import plausible, refined
from ihml.methods.method import method
from ihml.results.counterfactuals import Counterfactuals, CounterfactualsPart

MOST_ROWS = 100_000
MOST_CHANGES, MOST_OPTIONS = 10, 100
VALUES_AT_ONCE = 10_000  # cases times the values on offer
COLUMNS = ["row", "option", "feature", "value", "new_value", "prediction", "decision", "plausible"]


@method
def counterfactuals(
    ex: Explainer,
    rows: RowSelection,
    goal: tuple[float | None, float | None] | None = None,
    vary: Mapping[str, Any] | None = None,
    options: int = 3,
    max_changes: int = 3,
) -> Counterfactuals:
    """Find the fewest and smallest changes that bring a row's prediction to a goal.

    They describe the model, and are not advice: the change may be impossible, or do nothing in the world.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    rows : int, list of int or table
        The rows to explain: 0-based positions in ``ex.X``, a boolean mask, or a table of new rows.
    goal : tuple, optional
        ``(low, high)`` for the prediction or probability, with None for an open end. For two classes, the
        default is the other side of the threshold. For more, it is that the explained class becomes the
        likeliest, or stops being so.
    vary : dict, optional
        By feature, "any", "up", "down", a range ``(low, high)`` or a list of levels. The other features stay
        as they are. By default all may change, except ids, names and free text.
    options : int, default 3
        How many ways to give for each row. None changes all the features of another.
    max_changes : int, default 3
        The most features that one way may change.

    Returns
    -------
    Counterfactuals
        Its table has a line for each change: row, option (from 1), feature, value, new_value, and the
        option's prediction, decision (of a classifier) and whether it is plausible. A row that meets the
        goal, or for which no way was found, has no line.

    Notes
    -----
    The search tries values of the table: all of a number's if it has about a hundred or fewer, else 51
    quantiles, and any level that is not rare. A number of many values is then taken back to the nearest
    that works, with the digits that are printed. A column that is a function of another changes only with it.

    Plausible options come first: those whose new values the table has beside each of the row's others. Then
    come fewer changes, then the least sum of shifts in percentile, in which a new level or a filled gap
    counts as 1.

    One and two changes are searched in full, and more by a beam. If the sampling budget does not cover all
    pairs, the features that do most on their own are paired. ``.exact`` says whether the search was
    exhaustive. Each prediction in the table comes from the model itself.

    References
    ----------
    .. [1] Wachter, S., Mittelstadt, B. and Russell, C. (2017). Counterfactual Explanations without Opening
       the Black Box: Automated Decisions and the GDPR. arXiv:1711.00399.

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
    >>> found = ihml.counterfactuals(ex, rows=[0], goal=(150, None))
    >>> found.table[["feature", "value", "new_value", "prediction"]].to_numpy().tolist()
    [['area', 50, 90, 150.0]]
    """
    require_count("options", options, most=MOST_OPTIONS)
    require_count("max_changes", max_changes, most=MOST_CHANGES)
    cases, ends = ex.cases(rows), checked_goal(ex, goal)
    limits.require_within("Rows", len(cases), MOST_ROWS, "Ask for fewer at a time.")
    (levers, held), now = levers_of(ex, cases, vary), ex.model(cases.frame, "response")
    step = VALUES_AT_ONCE // max(1, sum(len(one.values) for one in levers))
    parts = []
    for output, subject in zip(ex.outputs, ex.subjects(ex.output()), strict=True):
        lines, met, paired = [], [], len(levers)
        for span in spans(len(cases), step):
            own = [replace(one, shifts=one.shifts[span]) for one in levers]
            search = Search(ex, cases.take(np.r_[span]), own, goal_of(ex, output, ends, now[span]))
            met.append(search.goal.gap(now[span][:, search.goal.out.columns], np.r_[span] - span.start) <= 0)
            if levers and not met[-1].all():
                found = search.options(np.flatnonzero(~met[-1]), options, max_changes)
                confirmed = changes(search, found, output) if len(found.case) else ()
                lines += [(span.start + case, *line) for case, *line in confirmed]
                paired = min(paired, search.paired)
        table = pd.DataFrame(lines, columns=["place", *COLUMNS], dtype=object)
        table = table.astype({"place": np.intp, "row": np.intp, "option": int, "prediction": float})
        table = table.astype({"plausible": bool}).drop(columns=[] if ex.classes else ["decision"])
        most = min(max_changes, len(levers))
        places = table.pop("place").to_numpy()
        part = CounterfactualsPart(
            subject,
            table,
            len(cases),
            ex.seed,
            paired == len(levers) and most <= 2 and all(one.complete for one in levers),
            {"features in pairs": paired} if paired < len(levers) else {},
            rows=cases.positions,
            places=places,
            predictions=now[:, output],
            met=np.concatenate(met),
            goal=ends,
            threshold=ex.threshold,
            varied={
                name: one.limit if name == one.feature else f"with {ex.labels.name(one.feature)}"
                for one in levers
                for name in one.columns
            },
            held=held,
            max_changes=most,
        )
        parts.append(part)
    return Counterfactuals(tuple(parts))


def checked_goal(ex: Explainer, goal: Any) -> tuple[float, float] | None:
    if goal is None:
        if not ex.classes:
            raise IhmlError("A number has no other side. Give a goal, as in goal=(200_000, None).")
        if ex.model.decide and not ex.rule:
            raise NotApplicable("This model decides by a vote, not by a cut-off. Give a goal or a threshold.")
        return None
    ends = list(goal) if isinstance(goal, Sequence | np.ndarray) else []
    given = [end for end in ends if end is not None]
    if len(ends) != 2 or not given or not all(isinstance(end, Real) and end == end for end in given):
        raise IhmlError(f"goal must be (low, high), with None for an open end; not {goal!r}.")
    low, high = (
        float(side * np.inf if end is None else end) for side, end in zip((-1, 1), ends, strict=True)
    )
    if low > high:
        raise IhmlError(f"The goal {goal!r} runs backwards. Give its lower end first.")
    if ex.classes and (low > 1 or high < 0):
        raise IhmlError(f"The goal of a classifier is a probability from 0 to 1, not {goal!r}.")
    return low, high


def goal_of(ex: Explainer, output: int, ends: tuple[float, float] | None, now: Floats) -> Goal:
    """``now`` has every output of the cases as they are."""

    def first(outputs: Floats) -> Floats:
        return outputs[..., 0]

    def lead(outputs: Floats) -> Floats:
        return outputs[..., output] - np.delete(outputs, output, axis=-1).max(axis=-1)

    if ends:
        return Goal(Output("response", (output,)), first, *np.tile(ends, (len(now), 1)).T)
    if ex.rule:
        out, measure, edge = Output("response", (ex.rule.output,)), first, ex.rule.threshold
    else:
        out, measure, edge = ex.output(every_class=True), lead, 0.0
    above = now[:, ex.rule.output] >= edge if ex.rule else now.argmax(axis=1) == output
    low = edge if ex.rule else np.nextafter(edge, np.inf)
    return Goal(
        out, measure, np.where(above, -np.inf, low), np.where(above, np.nextafter(edge, -np.inf), np.inf)
    )


def changes(search: Search, found: States, output: int) -> Iterator[tuple[Any, ...]]:
    """The case, and a line of the table, for each change of the options that the model itself confirms."""
    ex, goal, frame = search.ex, search.goal, refined(search, found)
    outputs, numbers = ex.model(frame, "response"), Counter[int]()
    votes = ex.model.decide(frame) if ex.model.decide else outputs.argmax(axis=1)
    decisions = ex.rule.decide(outputs) if ex.rule else votes
    moved = [
        [name for j in line[line < NO_LEVER] for name in search.levers[j].columns] for line in found.levers
    ]
    usual = plausible(ex, frame, np.array([np.isin(ex.features, names) for names in moved]))
    confirmed = goal.gap(outputs[:, goal.out.columns], found.case) <= 0
    for at in filter(confirmed.__getitem__, np.lexsort((~usual, found.case))):
        case, decision = int(found.case[at]), ex.classes[decisions[at]] if ex.classes else None
        numbers[case] += 1
        for name in moved[at]:
            (old,), (new,) = search.own[name].take([case]).tolist(), frame[name].take([at]).tolist()
            if pd.notna(new) and (pd.isna(old) or old != new):
                row = search.cases.positions[case]
                yield case, row, numbers[case], name, old, new, outputs[at, output], decision, usual[at]
