"""The kernel for interventional Shapley values.

All that a leaf knows of a row is its pattern: the columns in which the row misses the leaf's box. A hybrid
of a case and a background row reaches the leaf only if no column is in both patterns. If the background row
misses ``a`` columns and the case ``b``, each of the former gains ``(a - 1)! b! / (a + b)!`` of the leaf's
value and each of the latter loses ``a! (b - 1)! / (a + b)!``. So the work is done once per pair of patterns.

Rows that have turned the same way at every split so far form a group. Each split halves the groups.
"""

from typing import Any

import numpy as np

from ihml.engines.trees.bits import (
    NONE,
    ONE,
    Array,
    add_picked,
    add_where,
    count,
    first_rows,
    goes_left,
    helper,
    index,
    kernel,
    lowest,
)

# Empty groups are dropped only once there are more groups than this.
FEW_GROUPS = 128
# Groups with one pattern are merged on paths of up to this many columns.
MERGED_SLOTS = 16


@helper
def halve(nodes: Array, sets: Array, at: int, x: Array, groups: Array, halves: Array) -> None:
    node = nodes[at]
    values, threshold, missing_left = x[node.feature], node.threshold, node.missing_left
    if node.codes >= 0:
        for row in range(len(groups)):
            halves[row] = 2 * groups[row] + goes_left(node, sets, values[row])
    else:
        for row in range(len(groups)):
            halves[row] = 2 * groups[row] + (
                (values[row] <= threshold) | missing_left & np.isnan(values[row])
            )


@helper
def compact(groups: Array, size: int, origins: Array, numbers: Array) -> Any:
    """Number the groups that have rows afresh, note their old numbers, and count them."""
    for group in range(size):
        numbers[group] = 0
    for row in range(len(groups)):
        numbers[groups[row]] = 1
    kept = NONE
    for group in range(size):
        held, numbers[group], origins[kept] = numbers[group], kept, group
        kept += index(held)
    for row in range(len(groups)):
        groups[row] = numbers[groups[row]]
    return np.intp(kept)


@helper
def inherit(nodes: Array, at: int, sizes: Array, origins: Array, patterns: Array) -> None:
    """The groups' patterns on arrival at a node, from those at its parent."""
    parent, depth = nodes[nodes[at].parent], nodes[at].depth
    astray, origin = np.uint64(at != parent.right), origins[depth]
    for word in range(patterns.shape[1]):
        bit = np.uint64(parent.slot >> 6 == word) << index(parent.slot & 63)
        above, here = patterns[depth - 1, word], patterns[depth, word]
        for group in range(sizes[depth]):
            here[group] = above[origin[group] >> ONE] | bit * (origin[group] & ONE ^ astray)


@helper
def census(groups: Array, size: int, cases: int, shares: Array, masses: Array, wanted: Array) -> None:
    """Each group's share of the background, and whether it has a case."""
    for group in range(size):
        wanted[group] = False
        for lane in range(4):
            masses[group, lane] = 0.0
    for row in range(cases):
        wanted[groups[row]] = True
    background = groups[len(groups) - len(shares) :]
    for row in range(len(shares)):  # four sums each, so that neighbours in one group do not wait in line
        masses[background[row], row & 3] += shares[row]
    for group in range(size):
        masses[group, 0] += masses[group, 1] + masses[group, 2] + masses[group, 3]


@helper
def merge(
    pattern: Array, slots: int, size: int, masses: Array, seats: Array, chief: Array, mass: Array
) -> None:
    """Give each group a chief of the same pattern, which holds their mass."""
    for group in range(size):
        mass[group] = 0.0
        if slots <= MERGED_SLOTS:
            seats[pattern[group]] = group
    for group in range(size):
        chief[group] = seats[pattern[group]] if slots <= MERGED_SLOTS else group
        mass[chief[group]] += masses[group, 0]


@helper
def enlist(
    patterns: Array, slots: int, size: int, mass: Array, listed: Array, misses: Array, meets: Array
) -> int:
    """List the background's patterns, move their masses to match, and note which meet each condition."""
    total = 0
    for group in range(size):
        mass[total], misses[total] = mass[group], 0
        for word in range(len(patterns)):
            listed[word, total] = patterns[word, group]
            misses[total] += count(patterns[word, group])
        total += mass[group] > 0
    for slot in range(slots):
        for word in range((total + 63) >> 6):
            some, missed = listed[slot >> 6, 64 * word : min(total, 64 * word + 64)], NONE
            for bit in range(len(some)):
                missed |= (some[bit] >> index(slot & 63) & ONE) << index(bit)
            meets[slot, word] = ~missed
    return total


@kernel
def attribute(
    nodes: Array,
    sets: Array,
    values: Array,
    height: int,
    roots: Array,
    part: int,
    x: Array,
    shares: Array,
    odds: Array,
    paired: bool,
    totals: Array,
) -> None:
    """Add the trees' Shapley values to ``totals`` (columns, cases); if ``paired``, those of pairs of columns.

    ``x`` has the cases first and the background last, which may be the same rows.
    ``odds[b, a]`` is ``(a - 1)! b! / (a + b)!``, and 0 where ``a`` is.
    """
    n, cases, widest = x.shape[1], totals.shape[1], len(odds) - 1
    room, words = min(2 * max(n, FEW_GROUPS), 1 << min(height, 40)) + 1, widest // 64 + 1
    groups, origins = np.empty((height, n), np.uint32), np.empty((height, room), np.uint32)
    patterns, listed = np.empty((height, words, room), np.uint64), np.empty((words, room), np.uint64)
    meets, alive = np.empty((widest, room // 64 + 1), np.uint64), np.empty(room // 64 + 1, np.uint64)
    sizes, columns = np.empty(height, np.intp), np.empty(height, np.intp)
    seats, chief = np.empty(1 << MERGED_SLOTS, np.uint32), np.empty(room, np.uint32)
    misses, wanted, done = np.empty(room, np.uint32), np.empty(room, np.bool_), np.empty(room, np.bool_)
    masses, mass = np.empty((room, 4)), np.empty(room)
    most = triangle(widest) if paired else widest
    credits, table = np.empty((room, 8 * (most // 8 + 1))), np.empty((most, room))
    members, places = np.empty(widest, np.intp), np.empty(most, np.intp)
    sizes[0] = 1  # at a root, all rows are one group that has missed nothing
    for row in range(n):
        groups[0, row] = 0
    for word in range(words):
        patterns[0, word, 0] = 0
    for root in roots:
        for at in range(root, nodes[root].end):
            node = nodes[at]
            if node.feature < 0:
                continue
            depth, slots, columns[node.slot] = node.depth + 1, nodes[at + 1].slots, node.column
            entries = triangle(slots) if paired else slots
            if at != root:
                inherit(nodes, at, sizes, origins, patterns)
            group_of, size = groups[depth], 2 * sizes[depth - 1]
            halve(nodes, sets, at, x, groups[depth - 1], group_of)
            if size > FEW_GROUPS:
                size = compact(group_of, size, origins[depth], chief)
            else:
                for group in range(size):
                    origins[depth, group] = group
            sizes[depth], counted = size, False

            for side in range(2):
                leaf = node.right if side else at + 1
                value = values[nodes[leaf].right, part] if nodes[leaf].feature < 0 else 0.0
                if not value:
                    continue
                if not counted:
                    census(group_of, size, cases, shares, masses, wanted)
                    counted = True
                    for slot in range(entries):
                        for group in range(size):
                            table[slot, group] = 0.0
                inherit(nodes, leaf, sizes, origins, patterns)
                merge(patterns[depth, 0], slots, size, masses, seats, chief, mass)
                total = enlist(patterns[depth], slots, size, mass, listed, misses, meets)
                for group in range(size):
                    done[group] = False
                for group in range(size):
                    if not wanted[group]:
                        continue
                    credit = credits[chief[group]]
                    if not done[chief[group]]:
                        done[chief[group]] = True
                        pattern = patterns[depth, :, group]
                        missed = survivors(pattern, total, meets, alive)
                        for slot in range(8 * (entries // 8 + 1)):
                            credit[slot] = 0.0
                        if paired:
                            settle_pairs(
                                pattern, missed, total, listed, mass, misses, odds, alive, members, credit
                            )
                        else:
                            settle(pattern, missed, slots, total, listed, mass, misses, odds, alive, credit)
                    for slot in range(entries):
                        table[slot, group] += value * credit[slot]

            for slot in range(slots if counted and paired else 0):
                for other in range(slot):
                    high, low = max(columns[slot], columns[other]), min(columns[slot], columns[other])
                    places[triangle(slot) + other] = triangle(high) + low
            for slot in range(entries if counted else 0):
                hand_out(table[slot], group_of, totals[places[slot] if paired else columns[slot]])


@helper
def hand_out(credits: Array, groups: Array, totals: Array) -> None:
    """Add each case's group's credit to its total."""
    whole = len(totals) & ~7
    for row in range(0, whole, 8):
        add_picked(totals, row, credits, groups)
    for row in range(whole, len(totals)):
        totals[row] += credits[groups[row]]


@helper
def triangle(count: int) -> int:
    return count * (count - 1) // 2


@helper
def survivors(pattern: Array, total: int, meets: Array, alive: Array) -> int:
    """Note the background's patterns that share no slot with this one, and count its slots."""
    words, missed = (total + 63) >> 6, 0
    for word in range(words):
        alive[word] = first_rows(total, word)
    for block in range(len(pattern)):
        bits = pattern[block]
        missed += count(bits)
        while bits:
            met = meets[64 * block + lowest(bits)]
            bits &= bits - ONE
            for word in range(words):
                alive[word] &= met[word]
    return missed


@helper
def settle_pairs(
    pattern: Array,
    missed: int,
    total: int,
    listed: Array,
    mass: Array,
    misses: Array,
    odds: Array,
    alive: Array,
    members: Array,
    credit: Array,
) -> None:
    """Each pair of slots' share of a leaf's value: that of one slot, in the game without the other."""
    for word in range((total + 63) >> 6):
        others = alive[word]
        while others:
            other = index(64 * word + lowest(others))
            others &= others - ONE
            a, held = np.intp(misses[other]), 0
            for block in range(len(pattern)):
                bits = pattern[block] | listed[block, other]
                while bits:
                    members[held] = 64 * block + lowest(bits)
                    bits &= bits - ONE
                    held += 1
            of_background = mass[other] * odds[missed, max(a - 1, 0)]
            of_both = -mass[other] * odds[max(missed - 1, 0), a]
            of_case = mass[other] * odds[a, max(missed - 1, 0)]
            for high in members[:held]:
                in_case = pattern[high >> 6] >> index(high & 63) & ONE
                for low in members[:held]:
                    if low == high:
                        break
                    among = in_case + (pattern[low >> 6] >> index(low & 63) & ONE)
                    credit[triangle(high) + low] += (
                        of_both if among == ONE else of_case if among else of_background
                    )


@helper
def settle(
    pattern: Array,
    missed: int,
    slots: int,
    total: int,
    listed: Array,
    mass: Array,
    misses: Array,
    odds: Array,
    alive: Array,
    credit: Array,
) -> None:
    """Each slot's share of a leaf's value, for a case of this pattern."""
    words, lost = (total + 63) >> 6, 0.0
    for word in range(words):
        bits = alive[word]
        while bits:
            other = index(64 * word + lowest(bits))
            bits &= bits - ONE
            lost += mass[other] * odds[misses[other], index(missed)]
            gained = mass[other] * odds[index(missed), misses[other]]
            for byte in range((slots + 7) >> 3):
                add_where(credit, 8 * byte, gained, listed[byte >> 3, other] >> index(8 * byte & 63))
    for block in range(len(pattern)):
        bits = pattern[block]
        while bits:
            credit[64 * block + lowest(bits)] = -lost
            bits &= bits - ONE
