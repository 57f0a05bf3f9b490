"""What a question costs, from the trees' shape alone, so that sample sizes never depend on a clock.

The constants were fitted to boosted trees and full-depth forests on two cores, to within a factor of three.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ihml.engines.base import Question

# A third of the black box's unit: people expect trees to be quick, and their samples are large anyway.
NANOSECONDS_PER_UNIT = 17_000
BY_LEAF = ("overall", "pairwise", "walk", "shapley")


class Shape(NamedTuple):
    trees: int
    leaves: int
    columns: int
    depth: float  # of the average leaf
    slots: float  # distinct columns on its path
    patterns: float  # ways in which rows can miss it

    def nanoseconds(self, question: Question, rows: int, others: int) -> float:
        descent, boxes = self.trees * self.depth**2 / 2, self.leaves * self.slots
        if question == "swap":
            return rows * descent * (others + 1) * min(1, 3 / self.columns)
        if question == "average":
            return others * descent * (1 + rows / 200) * min(1, 2 * self.leaves / self.trees / self.columns)
        if question == "overall":
            return 0.2 * rows * boxes / self.columns
        if question == "pairwise":
            return 1.1 * rows * boxes / self.columns**2
        if question == "walk":
            return rows * others * (0.15 * boxes + 2 * self.leaves)
        groups = 0.3 * rows + 0.06 * others + 0.4 * math.sqrt(rows * others)
        return self.leaves * (1000 + math.sqrt(self.patterns) * groups)


def shape_of(nodes: Any, trees: int, columns: int) -> Shape:
    depth, slots = (nodes[field][nodes["feature"] < 0] for field in ("depth", "slots"))
    return Shape(trees, len(depth), columns, depth.mean(), slots.mean(), np.mean(2.0 ** slots.clip(max=11)))
