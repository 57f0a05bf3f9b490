"""Kernels that take a leaf as a box: its value times one condition for each column on its path.

A condition is the set of rows that meet it, so a mean over the rows is the weight of an intersection.
"""

from typing import Any

import numpy as np

from ihml.engines.trees.bits import (
    ALL,
    NONE,
    Array,
    add_where,
    count,
    first_rows,
    goes_left,
    going_left,
    helper,
    index,
    kernel,
    weigh,
)

DEPENDENCE, OVERALL, PAIRWISE = range(3)
# Rows of the scratch sets: rows that fail no condition, exactly one, exactly two; and one to work in.
PASSED, ONCE, TWICE, SPARE = range(4)


@helper
def box(
    nodes: Array, sets: Array, x: Array, n: int, leaf: int, lefts: Array, tested: Array, meets: Array
) -> None:
    """Set ``meets[slot]`` to the rows that meet the leaf's conditions on each column.

    ``lefts[depth]`` keeps the rows going left at node ``tested[depth]``, for the next leaf.
    """
    words = meets.shape[1]
    for slot in range(nodes[leaf].slots):
        for word in range(words):
            meets[slot, word] = ALL
        meets[slot, words - 1] = first_rows(n, words - 1)
    child, parent = leaf, nodes[leaf].parent
    while parent >= 0:
        node = nodes[parent]
        left, met = lefts[node.depth], meets[node.slot]
        if tested[node.depth] != parent:
            tested[node.depth] = parent
            for word in range(words):
                left[word] = going_left(node, sets, x, node.feature, word, ALL)
        flip = ALL if child == node.right else NONE
        for word in range(words):
            met[word] &= left[word] ^ flip
        child, parent = parent, node.parent


@helper
def tally(meets: Array, counted: Array, slots: int, skipped: int, n: int, scratch: Array) -> None:
    """Sort the rows after ``skipped`` words by how many of the ``counted`` conditions they fail."""
    words = meets.shape[1]
    passed, once, twice = scratch[PASSED], scratch[ONCE], scratch[TWICE]
    for word in range(words):
        passed[word], once[word], twice[word] = ALL if word >= skipped else NONE, NONE, NONE
    passed[words - 1] = first_rows(n, words - 1)
    for slot in range(slots):
        for word in range(words if counted[slot] else 0):
            met = meets[slot, word]
            twice[word] = twice[word] & met | once[word] & ~met
            once[word] = once[word] & met | passed[word] & ~met
            passed[word] &= met


@helper
def mass(first: Array, second: Array, flip: Any, shares: Array, even: bool) -> float:
    """The share of the rows that are in both sets; with ``flip``, in the first only."""
    rows, total = 0, 0.0
    if even:
        for word in range(len(first)):
            rows += count(first[word] & (second[word] ^ flip))
        return rows * shares[-1]
    for word in range(len(first)):
        total += weigh(shares, word, first[word] & (second[word] ^ flip))
    return total


@helper
def paint(totals: Array, first: Array, second: Array, flip: Any, amount: float) -> None:
    """Add ``amount`` for the rows that ``mass`` would weigh, as far as ``totals`` reaches."""
    for word in range(len(totals) >> 6 if amount else 0):
        rows = first[word] & (second[word] ^ flip)
        for byte in range(8 if rows else 0):
            add_where(totals, 64 * word + 8 * byte, amount, rows >> index(8 * byte))


@helper
def last_splits(nodes: Array, leaf: int, since: Array) -> None:
    """For each slot, the node from which the leaf's condition holds unchanged; -1 past the leaf's slots."""
    for slot in range(len(since)):
        since[slot] = -1
    child, parent = leaf, nodes[leaf].parent
    while parent >= 0:
        if since[nodes[parent].slot] < 0:
            since[nodes[parent].slot] = child
        child, parent = parent, nodes[parent].parent


@helper
def pay(
    owed: Array, places: Array, kept: Array, kept_since: Array, since: Array, paired: bool, totals: Array
) -> None:
    """Add what is ``owed`` to the rows of those ``kept`` conditions that have come to an end.

    Neighbouring leaves share most conditions, so their amounts are summed first and painted once.
    Two conditions are owed for the rows in both, in the first only and in the second only; one, for the rows
    inside it and outside. The last of ``kept`` is every row.
    """
    for j in range(len(since)):
        if kept_since[j] < 0:
            break
        for k in range(0 if paired else j, j + 1):
            if places[j, k] and (kept_since[j] != since[j] or kept_since[k] != since[k]):
                total, a, b = totals[places[j, k]], kept[j], kept[k]
                paint(total, a, b, NONE, owed[j, k, 0])
                paint(total, a if k < j else kept[-1], b, ALL, owed[j, k, 1])
                paint(total, b, a, ALL, owed[j, k, 2])
                places[j, k], owed[j, k, 0], owed[j, k, 1], owed[j, k, 2] = 0, 0.0, 0.0, 0.0


@kernel
def interactions(
    nodes: Array,
    sets: Array,
    values: Array,
    height: int,
    roots: Array,
    part: int,
    x: Array,
    shares: Array,
    even: bool,
    skipped: int,
    question: int,
    places: Array,
    totals: Array,
) -> None:
    """Add each leaf's part in a function of the rows to ``totals[places[j, k]]``, where that place is not 0.

    With ``a`` the leaf's condition on column j, ``b`` all its others, and ``E`` the mean over the rows, a
    leaf adds its value times ``a E(b) - E(ab)`` to j's DEPENDENCE, and ``ab - a E(b) - b E(a)`` to its
    OVERALL residual. It adds to a PAIRWISE residual only if it holds both columns.
    The first ``skipped`` words of rows are grid points, which count in no mean.
    """
    n, words = len(shares), x.shape[1] // 64
    lefts, meets = np.empty((height, words), np.uint64), np.empty((height, words), np.uint64)
    scratch = np.empty((4, words), np.uint64)
    tested, columns = np.empty(height, np.intp), np.empty(height, np.intp)
    since, kept_since = np.empty(height, np.intp), np.empty(height, np.intp)
    others, counted = np.empty(height), np.empty(height, np.bool_)
    for depth in range(height):
        tested[depth], kept_since[depth], counted[depth] = -1, -1, True
    passed, once, twice, spare = scratch[PASSED], scratch[ONCE], scratch[TWICE], scratch[SPARE]
    kept = np.empty((height + 1, words), np.uint64)
    owed, debts = np.empty((height, height, 3)), np.empty((height, height), np.intp)
    for depth in range(height):  # np.zeros takes longer to compile
        for slot in range(height):
            owed[depth, slot, 0] = owed[depth, slot, 1] = owed[depth, slot, 2] = debts[depth, slot] = 0
    for word in range(words):
        kept[height, word] = ALL
    for root in roots:
        for leaf in range(root, nodes[root].end):
            node = nodes[leaf]
            if node.feature >= 0:
                columns[node.slot] = node.column
                continue
            value, wanted = values[node.right, part], False
            for j in range(node.slots):
                if question != PAIRWISE:
                    wanted |= places[columns[j], 0] > 0
                    continue
                for k in range(j):
                    wanted |= places[columns[j], columns[k]] > 0
            if not (wanted and value):
                continue
            box(nodes, sets, x, n, leaf, lefts, tested, meets)
            tally(meets, counted, node.slots, skipped, n, scratch)
            inside = mass(passed, passed, NONE, shares, even)
            last_splits(nodes, leaf, since)
            pay(owed, debts, kept, kept_since, since, question == PAIRWISE, totals)
            for j in range(height):
                for word in range(words if 0 <= since[j] != kept_since[j] else 0):
                    kept[j, word] = meets[j, word]
                kept_since[j] = since[j]
            for j in range(node.slots):
                a = meets[j]
                others[j] = inside + mass(once, a, ALL, shares, even)
                if question == PAIRWISE:
                    for word in range(words):
                        spare[word] = twice[word] & ~a[word]
                    for k in range(j):
                        debts[j, k] = places[columns[j], columns[k]]
                        if debts[j, k]:
                            owed[j, k, 0] += value * (mass(spare, meets[k], ALL, shares, even) - inside)
                            owed[j, k, 1] -= value * others[j]
                            owed[j, k, 2] -= value * others[k]
                elif places[columns[j], 0]:
                    debts[j, j] = places[columns[j], 0]
                    if question == DEPENDENCE:
                        owed[j, j, 0] += value * (others[j] - inside)
                        owed[j, j, 1] -= value * inside
                    else:
                        total, share = totals[debts[j, j]], mass(a, a, NONE, shares, even)
                        owed[j, j, 0] -= value * others[j]
                        paint(total, passed, a, NONE, value * (1 - share))
                        paint(total, once, a, ALL, -value * share)
        last_splits(nodes, root, since)
        pay(owed, debts, kept, kept_since, since, question == PAIRWISE, totals)


@kernel
def walk(
    nodes: Array,
    sets: Array,
    values: Array,
    height: int,
    tops: Array,
    part: int,
    x: Array,
    shares: Array,
    even: bool,
    case: Array,
    fixed: Array,
    toggled: int,
    gains: Array,
) -> None:
    """Add to ``gains`` how toggling each column would move the mean of the leaves under ``tops``.

    The last of ``gains`` gets that mean itself. If a column has just been ``toggled``, what the leaves added
    before is taken back. Columns are toggled one way only, from the state that the last of ``fixed`` holds.
    """
    n, words, releasing = len(shares), x.shape[1] // 64, fixed[-1]
    lefts, meets = np.empty((height, words), np.uint64), np.empty((height, words), np.uint64)
    scratch = np.empty((4, words), np.uint64)
    tested, columns = np.empty(height, np.intp), np.empty(height, np.intp)
    fails, free = np.empty(height, np.bool_), np.empty(height, np.bool_)
    for depth in range(height):
        tested[depth] = -1
    for top in tops:
        for leaf in range(top, nodes[top].end):
            slots = nodes[leaf].slots
            if nodes[leaf].feature >= 0 or not values[nodes[leaf].right, part]:
                continue
            for slot in range(slots):
                fails[slot] = False
            child, parent = leaf, nodes[leaf].parent
            while parent >= 0:
                node = nodes[parent]
                columns[node.slot] = node.column
                fails[node.slot] |= goes_left(node, sets, case[node.feature]) == (child == node.right)
                child, parent = parent, node.parent
            boxed = False
            for before in range(2 if toggled >= 0 else 1):
                blocked = 0  # fixed columns in which the case misses the box
                for slot in range(slots):
                    free[slot] = fixed[columns[slot]] == (before == 1 and columns[slot] == toggled)
                    blocked += fails[slot] and not free[slot]
                if blocked > releasing:
                    continue
                if not boxed:
                    box(nodes, sets, x, n, leaf, lefts, tested, meets)
                    boxed = True
                tally(meets, free, slots, np.intp(0), n, scratch)
                value = values[nodes[leaf].right, part] * (1 - 2 * before)
                inside = mass(scratch[PASSED], scratch[PASSED], NONE, shares, even)
                now = 0.0 if blocked else inside
                gains[-1] += value * now
                for slot in range(slots):
                    if free[slot] == releasing:
                        continue
                    then = 0.0
                    if releasing and blocked == fails[slot]:
                        then = mass(scratch[PASSED], meets[slot], NONE, shares, even)
                    elif not releasing and not fails[slot]:
                        then = inside + mass(scratch[ONCE], meets[slot], ALL, shares, even)
                    gains[columns[slot]] += value * (then - now)
