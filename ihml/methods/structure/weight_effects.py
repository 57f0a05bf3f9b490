"""Weight effects: each coefficient times its term's value, which puts all terms on the prediction's scale."""

import numpy as np
import pandas as pd

from ihml.core.choices import SampleSize
from ihml.core.errors import require_count
from ihml.core.rounding import snap_to_zero
from ihml.core.rows import Floats, RowSelection
from ihml.explainer import Explainer
from ihml.methods.method import method
from ihml.methods.structure.linear_model import LinearModel
from ihml.results.tables import ranked
from ihml.results.weight_effects import WeightEffects, WeightEffectsPart

# With sample="auto" the table has about this many lines at most.
LINES = 2_000_000
TERM_VALUES_PER_UNIT = 200  # of the budget


@method
def weight_effects(
    ex: Explainer, rows: RowSelection | None = None, center: bool = True, sample: SampleSize = "auto"
) -> WeightEffects:
    r"""Multiply each term of a linear model by its coefficient, row by row, on the link scale.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    rows : int, list of int or table, optional
        0-based positions in ``ex.X``, a boolean mask, or a table of new rows. By default, every row.
    center : bool, default True
        Whether to measure each term from its mean over the background, and not from zero.
    sample : int, "auto" or None, default "auto"
        Without ``rows``, explain a random sample of at most this many. "auto" keeps the table to two million
        lines, and None explains every row.

    Returns
    -------
    WeightEffects
        Its table has row, term and contribution.

    Notes
    -----
    Term :math:`z_k` contributes :math:`\beta_k (z_k - \bar z_k)`, or :math:`\beta_k z_k` if it is not
    centred. Unlike coefficients, these effects share one unit, so they can be compared.

    References
    ----------
    .. [1] Molnar, C. (2019). Interpretable Machine Learning: A Guide for Making Black Box Models Explainable.

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ex = ihml.Explainer(LinearRegression().fit(X, y), X, y)
    >>> effects = ihml.weight_effects(ex, rows=[0])
    >>> round(effects.baseline + float(effects.table["contribution"].sum()), 1)
    206.1
    >>> ex.predict([0]).round(1).tolist()
    [206.1]
    """
    model = LinearModel(ex)
    terms = model.linear_terms
    if sample == "auto":
        sample = max(200, LINES // (len(terms) * len(ex.outputs))) if ex.sampling.may_sample else None
    elif sample is not None:
        require_count("sample", sample)
    sampled = rows is None and sample is not None and int(sample) < len(ex.rows)
    cases = ex.sampling.sample(int(sample or 0)) if sampled else ex.cases(rows)
    means: Floats = np.zeros(len(terms))
    exact, samples = not sampled, {}
    if center:
        background = ex.sampling.background_within(
            lambda n: n * len(terms) / TERM_VALUES_PER_UNIT, least=1000
        )
        for span, batch in model.values(background):
            means += np.einsum("nt,n->t", batch, background.shares[span])
        exact, samples = exact and ex.sampling.is_whole(background), {"background rows": len(background)}
    values = snap_to_zero(np.concatenate([batch for _, batch in model.values(cases)]) - means, means)
    weights = cases.weights if cases.weights.any() else np.ones(len(cases))
    pools = {term.name: term for term in terms}
    pool = pd.Index(list(pools)).get_indexer(pd.Index([term.name for term in terms]))
    terms = list(pools.values())
    names = pd.array([term.name for term in terms], dtype=str)
    keys = {
        "row": np.repeat(cases.positions, len(terms)),
        "term": names.take(np.tile(range(len(terms)), len(cases))),
    }
    parts = []
    for subject, slopes, intercept in zip(model.subjects, model.slopes, model.intercepts, strict=True):
        effects = values * slopes + 0.0
        if len(terms) < len(pool):
            effects = pd.DataFrame(effects.T).groupby(pool).sum().to_numpy().T
        size = np.abs(means * slopes).sum() + np.abs(effects).max()
        importance = pd.DataFrame({"term": names, "importance": np.average(np.abs(effects), 0, weights)})
        if model.offset:  # terms are ranked by their effect on the rate
            importance = importance[:-1]
        table = pd.DataFrame({**keys, "contribution": effects.ravel()}, copy=False)
        part = WeightEffectsPart(
            subject,
            table,
            len(cases),
            ex.seed,
            exact,
            samples,
            baseline=float(snap_to_zero(intercept + np.sum(means * slopes), size)),
            centred=center,
            importance=ranked(importance, "importance"),
            terms=terms,
            values=ex.labels.privacy.masked(cases.frame),
            weights=weights,
        )
        parts.append(part)
    return WeightEffects(tuple(parts))
