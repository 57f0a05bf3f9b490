"""The columns that a Pipeline makes for its last step, and a text column's words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ihml.core.errors import NotApplicable
from ihml.core.rounding import snap_to_zero
from ihml.core.rows import Bools, Floats, Ints, Rows
from ihml.engines.choose import last_steps
from ihml.engines.encoder import CELLS_PER_BATCH, dense
from ihml.engines.threads import spans
from ihml.explainer import Explainer
from ihml.methods.method import method
from ihml.methods.structure.inside import Inside
from ihml.models.terms import Term
from ihml.results.engineered import EngineeredFeatures, MadePart
from ihml.results.tables import ranked

LACKING = "This model makes no named features of its own"
MOST_ROWS, FEWEST_ROWS = 2000, 30


@method
def engineered_features(ex: Explainer) -> EngineeredFeatures:
    """Measure the columns that a Pipeline makes, such as ratios and products, and a text column's words.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.

    Returns
    -------
    EngineeredFeatures
        Its table has term, kind ("column" or "word"), importance and direction, the most important first.

    Notes
    -----
    In the last step's input, each column is set to its median, and each word is removed. The importance is
    the mean
    absolute change in the prediction. The direction is "rises" if that change goes with the term's own.
    Scaled and encoded copies of one column are left out, and so are columns that their step does not name.

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import PolynomialFeatures
    >>> X = pd.DataFrame({"width": [1, 2, 3, 4, 5], "depth": [2, 1, 4, 3, 6]})
    >>> products = PolynomialFeatures(interaction_only=True)
    >>> model = make_pipeline(products, LinearRegression()).fit(X, X["width"] * X["depth"])
    >>> ihml.engineered_features(ihml.Explainer(model, X)).table["term"].tolist()
    ['width × depth']
    """
    inside = Inside(ex, LACKING)
    terms = inside.terms() if inside.steps else []
    made = np.array([k for k, term in enumerate(terms) if term.origin in ("made", "word")], dtype=np.intp)
    if not len(made):
        raise NotApplicable(f"{LACKING}.")
    words = np.array([terms[k].origin == "word" for k in made])
    each = int(np.count_nonzero(~words) + 30 * words.any())  # changes for a row
    rows = ex.sampling.sample(
        ex.sampling.afford(lambda n: 4 * n * each, FEWEST_ROWS, min(MOST_ROWS, len(ex.rows)))
    )
    encoded, last = inside.encode(rows.frame), last_steps(ex.model, inside.final)
    encoded = encoded.tocsr() if sparse.issparse(encoded) else encoded
    row, place, values, usual = departures(encoded, made, words)

    def predict(table: Any) -> Floats:
        own = last(table, "response")
        own = own if inside.target_step is None else inside.target_step.inverse_transform(own)
        return np.asarray(own)[:, ex.outputs]

    changes = predict(encoded)[row]
    width = encoded.nnz // len(rows) + 1 if sparse.issparse(encoded) else len(terms)
    for span in spans(len(row), CELLS_PER_BATCH // width):
        changes[span] -= predict(reset(encoded, row[span], made[place[span]], usual[place[span]]))
    changes = (
        snap_to_zero(changes, np.abs(changes).max(initial=0)) * (rows.shares * ex._exposures(rows))[row, None]
    )

    hidden = words & ~shown_words(ex, rows, [terms[k] for k in made], row, place)
    columns = inside.pooled(
        [term._replace(features=frozenset()) if term.origin == "word" else term for term in terms]
    )
    named = [columns[k].name for k in made]
    parts = []
    for k, subject in enumerate(ex.subjects(ex.output())):
        along = np.bincount(place, changes[:, k] * (values - usual[place]), len(made))
        table = pd.DataFrame(
            {
                "term": named,
                "kind": np.where(words, "word", "column"),
                "importance": np.bincount(place, np.abs(changes[:, k]), len(made)).astype(float),
                "direction": np.where(along > 0, "rises", np.where(along < 0, "falls", "flat")),
            }
        )
        table = ranked(table[~hidden], "importance").drop_duplicates("term", ignore_index=True)
        parts.append(
            MadePart(
                subject, table, len(rows), ex.seed, ex.sampling.is_whole(rows), withheld=int(hidden.sum())
            )
        )
    return EngineeredFeatures(tuple(parts))


def departures(encoded: Any, made: Ints, words: Bools) -> tuple[Ints, Ints, Floats, Floats]:
    """The row, the place among ``made`` and the value of each unusual cell; and what is usual."""

    def block(places: Ints) -> Any:
        return encoded.iloc[:, places] if isinstance(encoded, pd.DataFrame) else encoded[:, places]

    columns = pd.DataFrame(dense(block(made[~words]))).apply(pd.to_numeric, errors="coerce").astype(float)
    usual = np.zeros(len(made))
    usual[~words] = columns.quantile(0.5, interpolation="lower")
    away = [np.nan_to_num(columns.to_numpy() - usual[~words]), block(made[words]).astype(float)]
    cells = sparse.hstack(list(map(sparse.coo_array, away)), format="coo")
    place = np.argsort(words, kind="stable")[cells.col]
    return cells.row, place, cells.data + usual[place], usual


def reset(encoded: Any, row: Ints, column: Ints, values: Floats) -> Any:
    """A copy of each ``row`` with one ``column`` set."""
    each = np.arange(len(row))
    if isinstance(encoded, pd.DataFrame):
        table = encoded.iloc[row].reset_index(drop=True)
        for own in np.unique(column).tolist():
            old = table.iloc[:, own]
            table.isetitem(
                own, old.mask(column == own, pd.Series(values).where(column == own, 0).astype(old.dtype))
            )
        return table
    table = encoded[row]
    if not sparse.issparse(table):
        table[each, column] = values
        return table
    table.data[table.indices == column.repeat(np.diff(table.indptr))] = 0
    table.eliminate_zeros()
    given = values != 0
    return table + sparse.csr_matrix((values[given], (each[given], column[given])), table.shape, table.dtype)


def shown_words(ex: Explainer, rows: Rows, terms: Sequence[Term], row: Ints, place: Ints) -> Bools:
    """Whether enough different texts hold each term for it to be named."""
    shown = np.zeros(len(terms), dtype=bool)
    for sources in {term.features for term in terms if term.origin == "word"}:
        text = rows.frame.groupby(sorted(sources), dropna=False, observed=True).ngroup().to_numpy()
        texts = np.bincount(
            np.unique(np.column_stack([place, text[row]]), axis=0)[:, 0], minlength=len(terms)
        )
        for k, term in enumerate(terms):
            shown[k] |= term.features == sources and ex.labels.privacy.shows_word(sources, texts[k])
    return shown
