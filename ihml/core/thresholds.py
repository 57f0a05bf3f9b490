"""The limits that a result's numbers, its sentences and the findings must agree on."""

import pandas as pd

SMALL = 30  # rows: a group under this is marked, and a segment or a table is not judged
FEW_EVENTS = 10  # rows of the rarer class, or with a count above zero, under which nothing is ranked
WORDY = 0.05  # the share of a column's rows from which words among numbers are no slips
STABILITY = "Stability index"
DRIFTED, FAR_DRIFTED = 0.1, 0.25  # population stability indices
# A segment is weak if it holds this share of the rows, and its error is this many times that of the others.
WEAK_SHARE, WEAK_RATIO = 0.05, 1.5
# LIME may be quoted from this R² and stability on, with this effective sample for each feature.
POOR_FIT, LEAST_STABILITY, ROWS_PER_FEATURE = 0.25, 0.6, 10
FOUR_FIFTHS = 0.8  # the ratio between two groups under which a gap is large
OVERLAPPING = 0.05  # the share of a test table's rows that may be training rows, for it to count as held out


def drifted_features(table: pd.DataFrame, limit: float = DRIFTED) -> pd.DataFrame:
    """The lines of `drift` whose index reaches the limit, beyond what chance explains among them all."""
    return table[(table["psi"] >= limit) & (table["p_value"] < 0.01 / max(1, len(table)))]
