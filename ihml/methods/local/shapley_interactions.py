"""Shapley interaction values: what each pair of features adds to a prediction, beyond each on its own."""

from math import comb

import numpy as np

from ihml.core import limits
from ihml.core.choices import Scale
from ihml.core.errors import IhmlError, NotApplicable, require_count
from ihml.core.rounding import snap_to_zero
from ihml.core.rows import Floats, Rows, RowSelection
from ihml.engines.base import Output
from ihml.engines.encoder import CELLS_PER_BATCH
from ihml.engines.threads import spans
from ihml.explainer import Explainer
from ihml.methods.local.shapley import in_batches, shapley
from ihml.methods.method import method
from ihml.results.pairs import PairsPart, ShapleyInteractions, pairs_table

MOST_CELLS = 50_000_000
MOST_ENUMERATED, MOST_SAMPLED = 12, 200  # features
FEWEST_DRAWS, MOST_DRAWS = 16, 4096


@method
def shapley_interactions(
    ex: Explainer,
    rows: RowSelection | None = None,
    scale: Scale | None = None,
    n_samples: int | None = None,
    sample: int | None = None,
) -> ShapleyInteractions:
    r"""Split each Shapley value into the feature's own part and its part in each pair.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    rows : int, list of int or table, optional
        0-based positions in ``ex.X``, a boolean mask, or a table of new rows. By default, every row.
    scale : {"response", "link"}, optional
        By default, the scale on which the model is additive, where trees and linear models are exact.
    n_samples : int, optional
        How many subsets to draw for each row of any other model. By default, all subsets are used if there
        are up to 12 features and the sampling budget allows; else the rows share that budget.
    sample : int, optional
        In place of ``rows``, explain a random sample of this many.

    Returns
    -------
    ShapleyInteractions
        Its table has row, feature, feature_2, contribution and std_error. A pair stands in both orders, with
        half of its effect in each. A feature's lines sum to its Shapley value. Pairs that are zero in every
        row are left out.

    Notes
    -----
    With :math:`v` as for `shapley`, the effect of features :math:`j` and :math:`k` is

    .. math::
        \sum_{S \not\ni j, k} \frac{|S|!\,(p - |S| - 2)!}{(p - 1)!}
        \big(v(S \cup \{j, k\}) - v(S \cup \{j\}) - v(S \cup \{k\}) + v(S)\big)

    References
    ----------
    .. [1] Lundberg, S. M. et al. (2020). From Local Explanations to Global Understanding with Explainable AI
       for Trees. Nature Machine Intelligence 2(1).

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"a": [1, 1, -1, -1], "b": [1, -1, 1, -1]})
    >>> ex = ihml.Explainer(lambda X: 3 * X["a"] + X["a"] * X["b"], X)
    >>> ihml.shapley_interactions(ex, rows=[0]).table["contribution"].round(1).tolist()
    [3.0, 0.5, 0.5, 0.0]
    """
    if rows is not None and sample is not None:
        raise IhmlError("Pass rows or sample, not both.")
    for name, count in (("sample", sample), ("n_samples", n_samples)):
        if count is not None:
            require_count(name, count, least=4 if name == "n_samples" else 1)
    out, names, background = ex.output(scale), ex.model.columns, ex.sampling.background
    cases, p = ex.cases(rows) if sample is None else ex.sampling.sample(sample), len(names)
    if p < 2:
        raise NotApplicable("A model of one feature has no pairs.")
    cells = len(cases) * p * p * len(out.columns)
    limits.require_within("Interaction values", cells, MOST_CELLS, "Pass sample, or fewer rows.")
    cheap = p <= MOST_ENUMERATED and ex.engine.work(
        "shapley", 1, len(background), out
    ) <= ex.sampling.budget / (1 if rows is not None else 50)
    samples = {} if sample is None or ex.sampling.is_whole(cases) else {"explained rows": len(cases)}
    if exact := ex.engine.adds_up(out) or (cheap and not n_samples):
        pairs, errors = in_batches(ex, lambda some: ex.engine.shapley_pairs(cases, some, out), 8)
    else:
        limits.require_within("Features of a sampled model", p, MOST_SAMPLED, "Use h_pairwise on some pairs.")
        affordable = ex.sampling.budget // len(cases) // (1 + p + comb(p, 2))
        samples["subsets"] = n_samples or int(np.clip(affordable, FEWEST_DRAWS, MOST_DRAWS))
        pairs, errors = sampled_pairs(ex, cases, out, samples["subsets"])
    singles = shapley(ex, rows, "exact" if exact else "sampling", out.scale, sample=sample)

    parts = []
    for k, single in enumerate(singles.parts):
        totals = single.contributions.to_numpy()
        size = abs(single.baseline) + abs(totals).sum(axis=1, keepdims=True)
        halves = snap_to_zero(pairs[:, :, k] / 2, size)
        total_errors = single.table["std_error"].to_numpy().reshape(totals.shape)
        table = pairs_table(cases.positions, names, halves, errors[:, :, k] / 2, totals, total_errors)
        made = len(background), ex.seed, single.exact and not samples, samples
        parts.append(
            PairsPart(single.subject, table, *made, rows=cases.positions, names=names, halves=halves)
        )
    return ShapleyInteractions(tuple(parts))


def sampled_pairs(ex: Explainer, cases: Rows, out: Output, draws: int) -> tuple[Floats, Floats]:
    """A draw is a background row and a subset, in which one feature is switched, and then two.

    A subset holds each feature with a chance that is itself uniform, which gives Shapley's weights.
    """
    background, p = ex.sampling.background, len(ex.model.columns)
    (first, second), one = np.tril_indices(p, -1), np.eye(p, dtype=bool)
    switches = np.vstack([np.zeros(p, bool), one, one[first] | one[second]])
    sums = np.zeros((2, len(cases), len(first), len(out.columns)))
    random = ex.sampling.random("shapley interactions")
    subsets = random.random((draws, p)) < random.random((draws, 1))
    others = random.choice(len(background), draws, p=background.shares)
    for span in spans(len(cases) * draws, 4 * CELLS_PER_BATCH // switches.size):
        case, draw = np.divmod(np.r_[span], draws)
        masks = (subsets[draw, None] ^ switches).reshape(-1, p)
        row, donor = others[draw].repeat(len(switches)), case.repeat(len(switches))
        values = ex.engine.mix(background, cases, row, donor, masks, np.arange(len(masks)), out)
        none, alone, both = np.split(values.reshape(len(draw), len(switches), -1), [1, 1 + p], axis=1)
        signs = np.where(subsets[draw][:, first] == subsets[draw][:, second], 1, -1)[:, :, None]
        effects = signs * (both - alone[:, first] - alone[:, second] + none)
        np.add.at(sums[0], case, effects)
        np.add.at(sums[1], case, effects**2)
    means, squares = sums / draws
    return means, np.sqrt((squares - means**2).clip(0) / (draws - 1))
