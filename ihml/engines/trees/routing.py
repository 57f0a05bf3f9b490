"""Kernels that send sets of rows down the trees, 64 rows to a comparison.

A set lists only its words that hold a row, so deep nodes cost little. Sets wait on a stack: level ``s`` has
``stack[s, 0, 0]`` words, given as (number, bits) in ``stack[s, 1:]``, and stands at node ``stack[s, 0, 1]``.
"""

from typing import Any

import numpy as np

from ihml.engines.trees.bits import (
    NONE,
    ONE,
    Array,
    count,
    first_rows,
    going_left,
    helper,
    index,
    kernel,
    lowest,
    weigh,
)


@helper
def begin(stack: Array, root: int, n: int) -> None:
    stack[0, 0, 0], stack[0, 0, 1] = stack.shape[1] - 1, root
    for word in range(stack.shape[1] - 1):
        stack[0, word + 1, 0], stack[0, word + 1, 1] = word, first_rows(n, word)


@helper
def split(node: Any, sets: Array, x: Array, feature: int, stack: Array, top: Any) -> None:
    """Part the top set: what goes right stays, and what goes left makes a new level."""
    lefts = rights = NONE
    for entry in range(ONE, stack[top, 0, 0] + ONE):
        word, rows = stack[top, entry, 0], stack[top, entry, 1]
        left = going_left(node, sets, x, feature, np.intp(word), rows)
        stack[top + ONE, lefts + ONE, 0], stack[top + ONE, lefts + ONE, 1] = word, left
        stack[top, rights + ONE, 0], stack[top, rights + ONE, 1] = word, rows ^ left
        lefts += index(left != NONE)
        rights += index(left != rows)
    stack[top, 0, 0], stack[top, 0, 1] = rights, node.right
    stack[top + ONE, 0, 0] = lefts


@helper
def add(totals: Array, amount: float, stack: Array, top: Any) -> None:
    for entry in range(ONE, stack[top, 0, 0] + ONE):
        start, rows = stack[top, entry, 0] << index(6), stack[top, entry, 1]
        while rows:
            totals[start + index(lowest(rows))] += amount
            rows &= rows - ONE


@kernel
def mix(x: Array, given: Array, parents: Array, taken: Array, owners: Array, hybrids: Array) -> None:
    """Fill ``hybrids``. ``taken`` says, by column and hybrid, whether a value is the second parent's."""
    for feature in range(len(x)):
        own, other, takes, line = x[feature], given[feature], taken[owners[feature]], hybrids[feature]
        for at in range(parents.shape[1]):
            kept, new = own[index(parents[0, at])], other[index(parents[1, at])]
            line[at] = new if takes[at] else kept


@kernel
def sweep(
    nodes: Array,
    sets: Array,
    values: Array,
    height: int,
    roots: Array,
    outputs: Array,
    x: Array,
    n: int,
    shares: Array,
    points: Array,
    fixed: Array,
    steps: Array,
) -> None:
    """Score the ``n`` rows of ``x`` with the ``fixed`` columns taken from each of ``points``.

    ``steps`` is (outputs, points, rows), and gets each point's difference from the one before: along a
    grid, a leaf holds a run of points, so it adds in two places. Given ``shares``, it gets the rows' mean.
    """
    stack = np.empty((height, x.shape[1] // 64 + 1, 2), np.uint64)
    alive = np.empty((height, points.shape[1] // 64), np.uint64)  # the points that travel with each set
    even = True
    for share in shares:
        even &= share == shares[0]
    for tree in range(len(roots)):
        begin(stack, roots[tree], n)
        for word in range(alive.shape[1]):
            alive[0, word] = first_rows(steps.shape[1], word)
        top = 0
        while top >= 0:
            at = stack[top, 0, 1]
            node = nodes[at]
            if stack[top, 0, 0] == NONE:
                top -= 1
            elif node.feature < 0:
                mass = 0.0
                for entry in range(1, np.intp(stack[top, 0, 0]) + 1 if len(shares) else 0):
                    place, rows = np.intp(stack[top, entry, 0]), stack[top, entry, 1]
                    mass += count(rows) * shares[0] if even else weigh(shares, place, rows)
                carry = NONE
                for word in range(alive.shape[1]):
                    held = alive[top, word]
                    edges = (held ^ (held << ONE | carry)) & first_rows(steps.shape[1], word)
                    carry = held >> index(63)
                    while edges:
                        point = 64 * word + lowest(edges)
                        sign = 1.0 if held >> index(point & 63) & ONE else -1.0
                        edges &= edges - ONE
                        for part in range(values.shape[1]):
                            amount = sign * values[node.right, part]
                            if len(shares):
                                steps[outputs[tree] + part, point, 0] += amount * mass
                            elif amount:
                                add(steps[outputs[tree] + part, point], amount, stack, index(top))
                top -= 1
            elif fixed[node.column]:
                lefts = rights = NONE
                for word in range(alive.shape[1]):
                    alive[top + 1, word] = going_left(
                        node, sets, points, node.feature, word, alive[top, word]
                    )
                    alive[top, word] ^= alive[top + 1, word]
                    lefts, rights = lefts | alive[top + 1, word], rights | alive[top, word]
                for entry in range(np.intp(stack[top, 0, 0]) + 1):
                    stack[top + 1, entry, 0] = stack[top, entry, 0]
                    stack[top + 1, entry, 1] = stack[top, entry, 1]
                stack[top + 1, 0, 0] *= index(lefts != NONE)
                stack[top, 0, 0] *= index(rights != NONE)
                stack[top, 0, 1], stack[top + 1, 0, 1] = node.right, at + ONE
                top += 1
            else:
                split(node, sets, x, node.feature, stack, index(top))
                top += 1
                stack[top, 0, 1] = at + ONE
                for word in range(alive.shape[1]):
                    alive[top, word] = alive[top - 1, word]


@helper
def pour(
    nodes: Array,
    sets: Array,
    values: Array,
    x: Array,
    swap_of: Array,
    swap: int,
    offset: int,
    stack: Array,
    own: Array,
    totals: Array,
) -> None:
    """Add to ``totals`` the leaf that each row of the stack's two sets reaches, less its ``own``.

    The columns of ``swap`` are read ``offset`` features further on in ``x``.
    """
    top = 1
    while top >= 0:
        at = stack[top, 0, 1]
        node = nodes[at]
        if stack[top, 0, 0] == NONE:
            top -= 1
        elif node.feature >= 0:
            split(node, sets, x, node.feature + offset * (swap_of[node.column] == swap), stack, index(top))
            top += 1
            stack[top, 0, 1] = at + ONE
        else:
            for part in range(index(values.shape[1])):
                value = values[node.right, part]
                for entry in range(ONE, stack[top, 0, 0] + ONE):
                    start, rows = stack[top, entry, 0] << index(6), stack[top, entry, 1]
                    while rows:
                        row = start + index(lowest(rows))
                        totals[part, row] += value - own[part, row]
                        rows &= rows - ONE
            top -= 1


@helper
def clear(table: Array) -> None:
    """np.zeros takes longer to compile."""
    for line in range(table.shape[0]):
        for cell in range(table.shape[1]):
            table[line, cell] = 0.0


@kernel
def exchange(
    nodes: Array,
    sets: Array,
    values: Array,
    height: int,
    roots: Array,
    outputs: Array,
    x: Array,
    n: int,
    swap_of: Array,
    changes: Array,
) -> None:
    """Add to ``changes`` (swaps, variants, outputs, rows) how each row's score moves in each variant.

    ``x`` holds the rows' own features, then each variant's. ``swap_of`` names each column's swap, or is -1.
    A row descends again only from the first split at which a variant leaves the row's own path.
    """
    swaps, variants, parts, words = len(changes), changes.shape[1], values.shape[1], x.shape[1] // 64
    features = len(x) // (variants + 1)
    stack = np.empty((height, words + 1, 2), np.uint64)
    strays = np.empty((height, words + 1, 2), np.uint64)
    loyal = np.empty((height, variants, words), np.uint64)  # by depth: rows whose variant kept to their path
    path = np.empty(height, np.intp)  # by depth: the node's swap
    lefts = np.empty(words + 1, np.uint64)
    own, zero = np.empty((parts, n)), np.empty((parts, n))
    clear(zero)
    for tree in range(len(roots)):
        clear(own)
        begin(stack, roots[tree], n)
        stack[1, 0, 0], stack[1, 0, 1] = 0, roots[tree]
        pour(nodes, sets, values, x, swap_of, swaps, swaps - swaps, stack, zero, own)
        begin(stack, roots[tree], n)
        top = 0
        while top >= 0:
            at = stack[top, 0, 1]
            node = nodes[at]
            if stack[top, 0, 0] == NONE or node.feature < 0:
                top -= 1
                continue
            depth, swap = node.depth, swap_of[node.column]
            path[depth], earlier = swap, depth - 1
            while earlier >= 0 and path[earlier] != swap:
                earlier -= 1
            for entry in range(ONE, stack[top, 0, 0] + ONE if swap >= 0 else ONE):
                word, rows = np.intp(stack[top, entry, 0]), stack[top, entry, 1]
                lefts[entry] = going_left(node, sets, x, node.feature, word, rows)
            for variant in range(variants if swap >= 0 else 0):
                offset, to_right, to_left = (variant + 1) * features, NONE, NONE
                for entry in range(ONE, stack[top, 0, 0] + ONE):
                    word, rows = np.intp(stack[top, entry, 0]), stack[top, entry, 1]
                    if earlier >= 0:
                        rows &= loyal[earlier, variant, word]
                    turned = rows & lefts[entry] ^ going_left(
                        node, sets, x, node.feature + offset, word, rows
                    )
                    loyal[depth, variant, word] = rows ^ turned
                    right, left = turned & lefts[entry], turned & ~lefts[entry]
                    strays[0, to_right + ONE, 0], strays[0, to_right + ONE, 1] = word, right
                    strays[1, to_left + ONE, 0], strays[1, to_left + ONE, 1] = word, left
                    to_right, to_left = to_right + index(right != NONE), to_left + index(left != NONE)
                strays[0, 0, 0], strays[0, 0, 1] = to_right, node.right
                strays[1, 0, 0], strays[1, 0, 1] = to_left, at + ONE
                totals = changes[swap, variant, outputs[tree] :]
                pour(nodes, sets, values, x, swap_of, swap, offset, strays, own, totals)
            split(node, sets, x, node.feature, stack, index(top))
            top += 1
            stack[top, 0, 1] = at + ONE
