"""Which rows of a test table a model was fitted on."""

import numpy as np
import pandas as pd

from ihml.core.levels import spelling
from ihml.core.rows import Bools
from ihml.explainer import Explainer

MOST_TWINS = 0.01  # where more training rows than this equal another, being equal does not show a row
BEYOND_CHANCE = 0.1  # by which rows with one id must agree in more of their values than other pairs do


def fitted_on(train: Explainer, test: Explainer, id_column: str | None) -> Bools:
    """By their values and target, or by their ids. Both explainers hold the same model."""
    known, asked = (cells(one, with_target=train.has_target and test.has_target) for one in (train, test))
    rows, given = (pd.util.hash_pandas_object(pd.DataFrame(one), index=False) for one in (known, asked))
    equal = given.isin(rows).to_numpy() & (rows.duplicated().mean() <= MOST_TWINS)
    if id_column not in train.table or id_column not in test.table:
        return equal
    ids, wanted = (one.table[id_column].map(spelling, na_action="ignore") for one in (train, test))
    ids = ids.dropna().drop_duplicates()
    twin = pd.Index(ids).get_indexer(wanted)
    agree = known[ids.index[twin[twin >= 0]]] == asked[twin >= 0]
    chance = (known[train.sampling.random("overlap").integers(len(known), size=len(asked))] == asked).mean()
    # Ids that only count each file's lines match without meaning the same row.
    meaningful = agree.size and agree.mean() > chance + BEYOND_CHANCE * (1 - chance)
    return equal | (twin >= 0) if meaningful else equal


def cells(ex: Explainer, with_target: bool) -> np.ndarray:
    """(rows, columns): a hash of each value, whichever type of number a file gave it."""
    columns = [column.astype(float) if column.dtype.kind in "iufb" else column for _, column in ex.X.items()]
    columns += [pd.Series(ex.y)] * with_target
    return np.column_stack([pd.util.hash_pandas_object(one, index=False) for one in columns])
