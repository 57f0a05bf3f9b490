"""What the measures of interaction share: which pairs can be afforded, and their tables."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from ihml.core.curves import Grid
from ihml.core.draws import largest_affordable
from ihml.core.errors import NotApplicable
from ihml.core.rows import Floats, Rows
from ihml.engines.base import Output
from ihml.explainer import Explainer
from ihml.results.base import Result
from ihml.results.interactions import InteractionPart
from ihml.results.tables import ranked

# Pairs are given up so that this many rows can be kept.
ROWS_KEPT, ROWS_KEPT_OF_BLACK_BOX = 2500, 60
FEWEST_PAIRED = 4  # features
NEGLIGIBLE = 1e-5  # of the predictions' deviation: what rounding inside a mixed-precision model may leave


def pairable(ex: Explainer) -> list[str]:
    if len(ex.features) < 2:
        raise NotApplicable("The model has one feature, so there is no pair that could interact.")
    return list(ex.features)


def affordable_features(
    ex: Explainer,
    names: list[str],
    work: Callable[[int, int], float],
    out: Output,
    ranking: Callable[[], Result[Any]],
    column: str,
) -> list[str]:
    """All ``names``, or as many of the best ranked as the ``work`` for (features, rows) allows."""
    rows = min(len(ex.rows), ROWS_KEPT if ex.engine.adds_up(out) else ROWS_KEPT_OF_BLACK_BOX)
    count = largest_affordable(lambda k: work(k, rows), ex.sampling.budget, FEWEST_PAIRED, len(names))
    if count == len(names):
        return names
    best = set(ranking().table.groupby("feature")[column].max()[names].nlargest(count).index)
    return [name for name in names if name in best]


def strength_parts(
    ex: Explainer, out: Output, rows: Rows, predictions: Floats, names: pd.DataFrame, **columns: Floats
) -> tuple[InteractionPart, ...]:
    parts = []
    for k, subject in enumerate(ex.subjects(out)):
        table = ranked(names.assign(**{name: values[:, k] for name, values in columns.items()}), "strength")
        negligible = NEGLIGIBLE * predictions[:, k].std()
        parts.append(
            InteractionPart(
                subject, table, len(rows), ex.seed, ex.sampling.is_whole(rows), negligible=negligible
            )
        )
    return tuple(parts)


def restricted(
    parts: Sequence[InteractionPart], possible: int, chosen_by: str, grids: Sequence[Grid] = ()
) -> tuple[InteractionPart, ...]:
    """The parts, saying how many pairs there were to choose from."""
    samples = {"pairs": len(parts[0].table)} if len(parts[0].table) < possible else {}
    return tuple(
        replace(part, samples=samples, possible=possible, chosen_by=chosen_by, grids=grids) for part in parts
    )
