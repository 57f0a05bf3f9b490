"""The search for counterfactuals: sets of changes grow by one feature at a time.

A state is a case with some changes. A change is one number: its lever times ``STRIDE``, plus the position of
the new value. A state's changes stand in order, and ``NO_CHANGE`` fills the rest.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ihml.core.rows import Bools, Column, Floats, Ints, Rows, side_by_side
from ihml.engines.base import Output, Swap
from ihml.engines.hybrids import joined, kinds
from ihml.engines.threads import spans
from ihml.explainer import Explainer
from ihml.methods.costs import VALUES_PER_CALL, cost
from ihml.methods.local.levers import Lever

STRIDE = 1 << 8
NO_LEVER = 1 << 16
NO_CHANGE = NO_LEVER * STRIDE
BEAM = 12  # states that go on to a third change and beyond
TRIMS = 2  # changes of each that are then taken back
FEWEST_PAIRED = 6  # features whose pairs are searched, whatever the budget
MOST_PAIRS = 10_000_000  # of values, for one row at effort 1
BLOCKS = 3  # states are cut into this many, so that few pairs are tried in both orders
TIE = 1e-6  # this near to the goal's edge, an engine's rounding could decide, so the model is asked


@dataclass(frozen=True)
class Goal:
    """For each case, the range in which ``measure`` of the outputs is to lie."""

    out: Output
    measure: Callable[[Floats], Floats]  # (..., o) to (...)
    low: Floats
    high: Floats

    def gap(self, outputs: Floats, case: Ints) -> Floats:
        """How far from the goal; zero or less within it."""
        value = self.measure(outputs)
        return np.maximum(self.low[case] - value, value - self.high[case])


class States(NamedTuple):
    case: Ints
    changes: Ints  # (states, most changes)
    shift: Floats  # the sum over its changes
    gap: Floats

    @property
    def levers(self) -> Ints:
        return self.changes // STRIDE

    def take(self, index: Any) -> States:
        return States(self.case[index], self.changes[index], self.shift[index], self.gap[index])

    def with_change(self, lever: Any, value: Ints) -> States:
        changes = np.column_stack([self.changes[:, :-1], lever * STRIDE + value])
        return self._replace(changes=np.sort(changes, axis=1))


class Search:
    def __init__(self, ex: Explainer, cases: Rows, levers: Sequence[Lever], goal: Goal) -> None:
        self.ex, self.cases, self.levers, self.goal = ex, cases, levers, goal
        self.sizes = np.array([len(one.values) for one in levers], dtype=np.intp)
        offered = {name: values for one in levers for name, values in one.columns.items()}
        self.donors = side_by_side(offered) if levers else cases
        self.own = {name: cases.frame[name] for name in cases.names}
        self.pools = {name: joined(self.own[name], values) for name, values in offered.items()}
        self.shifts = np.full((len(cases), len(levers), int(self.sizes.max(initial=1))), np.inf)
        for j, one in enumerate(levers):
            self.shifts[:, j, : len(one.values)] = one.shifts
        self.paired = len(levers)  # among how many levers the search goes past one change

    def rows(self, states: States) -> Rows:
        columns: dict[str, Column] = {}
        levers, values = np.divmod(states.changes, STRIDE)
        for j in np.unique(levers[levers < NO_LEVER]).tolist():
            codes, changed = states.case.copy(), np.nonzero(levers == j)
            codes[changed[0]] = len(self.cases) + values[changed]
            columns |= {name: Column(self.pools[name], codes) for name in self.levers[j].columns}
        return Rows({name: columns.get(name) or Column(own, states.case) for name, own in self.own.items()})

    def own_outputs(self, states: States) -> Floats:
        """Every output, from the model itself and no engine."""
        pieces = spans(len(states.case), VALUES_PER_CALL // len(self.own))
        return np.vstack([self.ex.model(self.rows(states.take(one)).frame, "response") for one in pieces])

    def options(self, asked: Ints, wanted: int, most_changes: int) -> States:
        """For each of the ``asked`` cases: the fewest changes first, then the smallest."""
        states = States(asked, np.full((len(asked), most_changes), NO_CHANGE), *np.zeros((2, len(asked))))
        found, every = states.take(slice(0)), np.arange(len(self.levers))
        free = np.isfinite(self.shifts).any(axis=2)  # (cases, levers)
        for size in range(1, most_changes + 1):
            open_to = free[states.case] & (states.levers[:, :, None] != every).all(axis=1)
            if size == 2:  # each pair once
                open_to &= every > states.levers[:, :1]
            grown = together([found.take(slice(0)), *self.grown(states, open_to, every_value=size == 1)])
            reached = without_supersets(first_of_each_set(grown.take(grown.gap <= 0), "shift"), found)
            reached = leading(reached, max(BEAM, wanted))
            found = together([found, self.trimmed(reached) if size > 2 else reached])
            order = np.lexsort((found.shift.round(12), (found.changes < NO_CHANGE).sum(axis=1), found.case))
            found = leading(minimal(found.take(order)), wanted)
            unsolved = np.bincount(found.case, minlength=len(self.cases)) < wanted
            states = grown.take((grown.gap > 0) & unsolved[grown.case])
            if size == most_changes or not len(states.case):
                break
            if size == 1:
                free &= self.worth_pairing(states := without_supersets(states, found))
                states = states.take(free[states.case, states.levers[:, 0]])
            else:
                states = leading(without_supersets(first_of_each_set(states, "gap"), found), BEAM)
        return found

    def worth_pairing(self, singles: States) -> Bools:
        """(cases, levers): all, or as many as the budget allows of those that come nearest on their own."""
        ex, nearest = self.ex, np.full(self.shifts.shape[:2], np.inf)
        np.minimum.at(nearest, (singles.case, singles.levers[:, 0]), singles.gap)
        values = self.sizes.mean()

        def work(count: int) -> float:
            swaps = count / 2 * cost(ex, "swap", int(count * values), int(values), self.goal.out)
            return max(swaps, (count * values) ** 2 / 2 / MOST_PAIRS / ex.effort * ex.sampling.budget)

        self.paired = ex.sampling.afford(work, FEWEST_PAIRED, len(self.levers))
        return nearest.argsort(axis=1, kind="stable").argsort(axis=1) < self.paired

    def grown(self, states: States, open_to: Bools, every_value: bool = False) -> Iterator[States]:
        """Each state with one more change: the least value that reaches the goal, or else the nearest."""
        order = np.flatnonzero(open_to.any(axis=1))
        order = order[np.argsort(open_to[order].argmax(axis=1), kind="stable")]
        room = VALUES_PER_CALL // int(self.sizes[open_to.any(axis=0)].sum() + 1) // len(self.goal.out.columns)
        for span in spans(len(order), min(room, max(512, -(-len(order) // BLOCKS)))):
            block, allowed = states.take(order[span]), open_to[order[span]]
            tried = np.flatnonzero(allowed.any(axis=0)).tolist()
            swaps = [Swap(tuple(self.levers[j].columns), np.arange(self.sizes[j])[None]) for j in tried]
            answers = self.ex.engine.swap(self.rows(block), self.donors, swaps, self.goal.out)
            for j, answer in zip(tried, answers, strict=True):
                own = block.take(at := np.flatnonzero(allowed[:, j]))
                shifts, gaps = self.shifts[own.case, j, : self.sizes[j]], self.gaps(own, j, answer[at])
                gaps[np.isinf(shifts)] = np.inf
                if every_value:
                    state, value = np.nonzero(np.isfinite(shifts))
                else:
                    state, value = np.arange(len(at)), gaps.argmin(axis=1)
                    there = np.flatnonzero(gaps[state, value] <= 0)
                    least = np.where(gaps[there] <= 0, shifts[there], np.inf)
                    # Levels are all equally far: take the one that overshoots least.
                    least = least == least.min(axis=1, keepdims=True)
                    value[there] = np.where(least, gaps[there], -np.inf).argmax(axis=1)
                new = own.take(state).with_change(j, value)
                yield new._replace(shift=new.shift + shifts[state, value], gap=gaps[state, value])

    def gaps(self, states: States, lever: int, outputs: Floats) -> Floats:
        """(states, values), from the engine's ``outputs`` for the lever's values."""
        gaps, edges = self.goal.gap(outputs, states.case[:, None]), np.r_[self.goal.low, self.goal.high]
        tie = TIE * np.abs(edges[np.isfinite(edges)]).max() + TIE**2
        if self.ex.engine.name != "black box" and (near := np.abs(gaps) <= tie).any():
            state, value = np.nonzero(near)
            own = self.own_outputs(states.take(state).with_change(lever, value))
            gaps[near] = self.goal.gap(own[:, self.goal.out.columns], states.case[state])
        return gaps

    def trimmed(self, states: States) -> States:
        """A beam's changes go further than they need: take each back as far as the goal allows."""
        for _ in range(TRIMS if len(states.case) else 0):
            state, slot = np.nonzero(states.changes < NO_CHANGE)
            undone, (lever, value) = states.take(state), np.divmod(states.changes[state, slot], STRIDE)
            undone.shift[:] -= self.shifts[undone.case, lever, value]
            undone.changes[np.arange(len(slot)), slot] = NO_CHANGE
            undone.changes.sort(axis=1)
            undone.gap[:] = self.goal.gap(
                self.ex.engine.predict(self.rows(undone), self.goal.out), undone.case
            )
            every = together(
                [states, undone, *self.grown(undone, np.arange(len(self.levers)) == lever[:, None])]
            )
            states = first_of_each_set(every.take(every.gap <= 0), "shift")
        return states


def together(some: Sequence[States]) -> States:
    return States(*map(np.concatenate, zip(*some, strict=True)))


def first_of_each_set(states: States, by: str) -> States:
    """For each case and set of features, the state that is least ``by`` that field; in order of both."""
    key, merit = states.case, getattr(states, by).round(12)
    for lever in states.levers.T:
        key = kinds(key * (NO_LEVER + 1) + lever)[0]
    least = np.full(len(key), np.inf)
    np.minimum.at(least, key, merit)
    best = np.flatnonzero(merit == least[key])
    best = best[np.argsort(np.abs(states.gap[best]), kind="stable")]
    best = best[np.unique(key[best], return_index=True)[1]]
    return states.take(best[np.lexsort((*states.changes[best].T[::-1], merit[best], states.case[best]))])


def leading(states: States, count: int) -> States:
    """The first few of each case, from states that are in order of their cases."""
    return states.take(np.arange(len(states.case)) - np.searchsorted(states.case, states.case) < count)


def supersets(states: States, others: States) -> tuple[Ints, Ints]:
    """Each pair of a state and another of its case, all of whose features it changes too."""
    state, other = np.nonzero(states.case[:, None] == others.case)
    own, given = states.levers[state], others.levers[other]
    held = ((given[:, :, None] == own[:, None]).any(axis=2) | (given == NO_LEVER)).all(axis=1)
    return state[held], other[held]


def without_supersets(states: States, found: States) -> States:
    return states.take(np.isin(np.arange(len(states.case)), supersets(states, found)[0], invert=True))


def minimal(states: States) -> States:
    """Without any state that changes all the features of an earlier one."""
    state, other = supersets(states, states)
    return states.take(np.isin(np.arange(len(states.case)), state[other < state], invert=True))
