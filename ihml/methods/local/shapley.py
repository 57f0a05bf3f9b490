"""Shapley values: each feature's fair share of the distance from the average prediction."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import get_args

import numpy as np
import pandas as pd

from ihml.core import limits
from ihml.core.choices import SampleSize, Scale, ShapleyMethod
from ihml.core.errors import IhmlError, NotApplicable, require_choice, require_count
from ihml.core.rounding import snap_to_zero
from ihml.core.rows import Floats, Rows, RowSelection
from ihml.engines.base import Output
from ihml.explainer import Explainer
from ihml.methods.local.players import Players, players_of
from ihml.methods.local.shapley_samplers import FEWEST_ROWS, Precision, SampledValues, Sampler, share_of_table
from ihml.methods.local.tree_path import library_contributions
from ihml.methods.method import method
from ihml.results.shapley import Shapley, ShapleyPart
from ihml.results.tables import long_table
from ihml.sampling import snap_outputs

DRAWS_ARE = {"sampling": "permutations", "kernel": "coalitions"}
SAMPLE_ROWS, FEWEST_SAMPLE_ROWS, SAMPLE_CELLS = 5000, 20, 2_000_000
ESTIMATED_ROWS = 300  # the most that sample="auto" gives to a sampler, at effort 1
SAMPLE_BUDGETS = 3.5  # a whole table needs many explanations, so it may spend what this many methods do
FEWEST_PREDICTIONS = 2500  # in one call, which would otherwise be all overhead
MOST_CELLS = 100_000_000
MOST_ENUMERATED = 20
CHECKED_ROWS = 32


@method
def shapley(
    ex: Explainer,
    rows: RowSelection | None = None,
    method: ShapleyMethod = "auto",
    scale: Scale | None = None,
    n_samples: int | None = None,
    sample: SampleSize = None,
    groups: Mapping[str, Sequence[str]] | None = None,
) -> Shapley:
    r"""Share each row's prediction out among its features: interventional Shapley values.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    rows : int, list of int or table, optional
        0-based positions in ``ex.X``, a boolean mask, or a table of new rows. By default, every row.
    method : {"auto", "exact", "sampling", "kernel", "tree_path"}, default "auto"
        "exact" uses the model's structure, or all subsets of up to 20 features. "sampling" walks random
        orders of the features, forward and backward. "kernel" is KernelSHAP's weighted regression, without
        feature selection. "tree_path" gives the contributions of XGBoost, LightGBM or CatBoost themselves,
        which are a different quantity. "auto" is exact if the sampling budget allows, else "sampling".
    scale : {"response", "link"}, optional
        By default, the scale on which the model is additive: the link for boosting and GLMs, else the
        response.
    n_samples : int, optional
        A fixed number of orders, or of pairs of subsets. By default, sampling stops once its standard error
        is small or its budget is spent.
    sample : int or "auto", optional
        In place of ``rows``, explain a random sample of this many. "auto" takes as many as the sampling
        budget allows.
    groups : dict, optional
        Lists of features by name. Each group is one player, whose contribution is in general not the sum of
        those that its members would get.

    Returns
    -------
    Shapley
        Its table has row, feature, value, contribution and std_error. A row's contributions sum to its
        prediction minus ``.baseline``.

    Notes
    -----
    Let :math:`v(S)` be the mean prediction over the background when the features in :math:`S` are fixed at
    the row's values. Of :math:`p` features, feature :math:`j` contributes

    .. math::
        \phi_j = \sum_{S \not\ni j} \frac{|S|!\,(p - |S| - 1)!}{p!} \big(v(S \cup \{j\}) - v(S)\big)

    References
    ----------
    .. [1] Štrumbelj, E. and Kononenko, I. (2014). Explaining Prediction Models and Individual Predictions
       with Feature Contributions. Knowledge and Information Systems 41(3).
    .. [2] Lundberg, S. M. and Lee, S.-I. (2017). A Unified Approach to Interpreting Model Predictions.
       NeurIPS 30.

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
    >>> shares = ihml.shapley(ex, rows=[0])
    >>> shares.baseline, shares.table["contribution"].round(1).tolist()
    (135.0, [-60.0, -5.0])
    """
    require_choice("Shapley method", method, get_args(ShapleyMethod))
    if n_samples is not None:
        require_count("n_samples", n_samples, least=4)
        if method in ("exact", "tree_path"):
            raise IhmlError(f'n_samples has no meaning for method="{method}". Leave one of them out.')
    if groups and method == "tree_path":
        raise IhmlError('The library\'s own contributions know no groups. Use method="auto".')
    out, players = ex.output(scale), players_of(ex, groups)
    columns = players.names
    if rows is not None and sample is not None:
        raise IhmlError("Pass rows or sample, not both.")
    if sample not in (None, "auto"):
        require_count('sample, if not "auto",', sample)
    precision = precision_for(ex, closely=rows is not None)
    if method == "auto":
        cheap = exact_cost(ex, 1, out, players) <= ex.sampling.budget / (1 if rows is not None else 50)
        method = "exact" if ex.engine.adds_up(out) or (cheap and not n_samples) else "sampling"
    known: dict[int, SampledValues] = {}
    if sample == "auto":
        sample = affordable_rows(ex, out, players, method, precision, n_samples, known)
    cases = ex.cases(rows) if sample is None else ex.sampling.sample(int(sample))
    cells = len(cases) * len(columns) * len(out.columns)
    limits.require_within("Contributions", cells, MOST_CELLS, 'Pass sample="auto", or fewer rows.')

    samples = {} if sample is None or ex.sampling.is_whole(cases) else {"explained rows": len(cases)}
    if method == "tree_path":
        values, baseline = library_contributions(ex, cases, out)
        errors, background = np.zeros_like(values), cases
    elif method == "exact":
        background = ex.sampling.background
        values, errors = exact_values(ex, cases, out, players, batches=8 if rows is None else 20)
        baseline = background.shares @ ex.engine.predict(background, out)
    else:
        sampler = Sampler(ex, cases, out, players, precision)
        estimates = [
            known.get(row) or getattr(sampler, method)(case, n_samples)
            for case, row in enumerate(cases.positions)
        ]
        values = np.stack([estimate.values for estimate in estimates])
        errors = np.sqrt([estimate.variance + estimate.background_variance for estimate in estimates])
        if draws := [estimate.draws for estimate in estimates if estimate.draws]:
            samples[DRAWS_ARE[method]] = min(draws)
        background, baseline = sampler.background, sampler.baseline
    check_additivity(ex, cases, out, values, baseline)
    values = snap_to_zero(values, np.abs(baseline) + np.abs(values).sum(axis=1, keepdims=True))
    baseline, predictions = (snap_outputs(ex, one, out) for one in (baseline, ex.engine.predict(cases, out)))

    shown = players.values(cases)
    table, parts = long_table(Rows(shown, positions=cases.positions), columns), []
    whole = method == "tree_path" or ex.sampling.is_whole(background)
    for k, subject in enumerate(ex.subjects(out)):
        numbers = table.assign(contribution=values[:, :, k].ravel(), std_error=errors[:, :, k].ravel())
        part = ShapleyPart(
            subject,
            numbers,
            len(background),
            ex.seed,
            whole and not samples,
            samples,
            rows=cases.positions,
            baseline=float(baseline[k]),
            predictions=predictions[:, k],
            method=method,
            exposure=ex.exposure,
            weights=cases.weights if cases.weights.any() else np.ones(len(cases)),
            cases=ex.labels.privacy.masked(shown),
            contributions=pd.DataFrame(values[:, :, k], columns=list(columns)),
        )
        parts.append(part)
    return Shapley(tuple(parts))


def exact_cost(ex: Explainer, count: int, out: Output, players: Players) -> float:
    work, columns = ex.engine.work("shapley", count, len(ex.sampling.background), out), len(players.of_column)
    return (
        work if ex.engine.adds_up(out) else work * 2.0 ** (min(len(players.names), 100) - min(columns, 100))
    )


def precision_for(ex: Explainer, *, closely: bool) -> Precision:
    """Named rows are each explained closely. In a picture of the whole table, errors average out."""
    fewest = max(FEWEST_ROWS * (4 if closely else 1), FEWEST_PREDICTIONS // (2 * len(ex.model.columns)))
    share, tolerance = (0.6, 0.005) if closely else (1 / 15, 0.03)
    return Precision(ex.sampling.budget * share, fewest, tolerance / ex.effort**0.5)


def affordable_rows(
    ex: Explainer,
    out: Output,
    players: Players,
    method: str,
    precision: Precision,
    draws: int | None,
    known: dict[int, SampledValues],
) -> int:
    """How many rows to explain. A sampler's cost shows on a few rows, whose estimates go into ``known``."""
    if not ex.sampling.may_sample:
        return len(ex.rows)
    cells = len(ex.model.columns) * len(out.columns)
    most = min(SAMPLE_ROWS, max(FEWEST_SAMPLE_ROWS, SAMPLE_CELLS // cells), len(ex.rows))
    if method == "tree_path":
        return most
    if method == "exact":
        budgets = 1 if ex.engine.adds_up(out) else SAMPLE_BUDGETS
        return ex.sampling.afford(
            lambda count: exact_cost(ex, count, out, players) / budgets, FEWEST_SAMPLE_ROWS, most
        )
    pilot = Sampler(ex, ex.sampling.sample(FEWEST_SAMPLE_ROWS), out, players, precision)
    known.update({row: getattr(pilot, method)(case, draws) for case, row in enumerate(pilot.cases.positions)})
    each = pilot.spent / len(known) / SAMPLE_BUDGETS
    return ex.sampling.afford(
        lambda count: count * each, len(known), min(most, math.ceil(ESTIMATED_ROWS * ex.effort))
    )


def exact_values(
    ex: Explainer, cases: Rows, out: Output, players: Players, batches: int
) -> tuple[Floats, Floats]:
    p = len(players.names)
    if p > MOST_ENUMERATED and not ex.engine.adds_up(out):
        raise NotApplicable(
            f"Exact Shapley values of this model need all 2^{p} coalitions of its features. "
            'Use method="sampling".'
        )
    return in_batches(ex, lambda some: ex.engine.shapley(cases, some, out, players.of_column), batches)


def in_batches(ex: Explainer, against: Callable[[Rows], Floats], batches: int) -> tuple[Floats, Floats]:
    """Values and standard errors. A sampled background is split into batches, whose spread is the error."""
    background = ex.sampling.background
    coverage = share_of_table(ex, background)
    if coverage == 1 or len(background) == 1:
        values = against(background)
        return values, np.full(values.shape, 0.0 if coverage == 1 else np.nan)
    count = min(len(background), batches)
    values, squares, spent = np.zeros((1, 1, 1)), np.zeros((1, 1, 1)), 0.0
    for batch in np.array_split(ex.sampling.random("shapley batches").permutation(len(background)), count):
        share = background.shares[batch].sum()
        step = against(background.take(batch)) - values
        squares = squares + share * spent / (spent + share) * step**2
        spent += share
        values = values + share / spent * step
    return values, np.sqrt(squares * (1 - coverage) / (count - 1))


def check_additivity(ex: Explainer, cases: Rows, out: Output, values: Floats, baseline: Floats) -> None:
    """Compare with the user's own model, never with an engine's copy of it."""
    some = np.unique(np.linspace(0, len(cases) - 1, CHECKED_ROWS).astype(np.intp))
    truth = ex.model(cases.take(some).frame, out.scale)[:, out.columns]
    gap = np.abs(baseline + values[some].sum(axis=1) - truth)
    size = np.abs(values[some]).sum(axis=1).max() + np.abs(baseline).max()
    if not gap.max() <= 1e-4 * size + 1e-7:
        raise IhmlError(
            f"The contributions miss the model's own prediction by {gap.max():.3g}. "
            "Check that the model gives the same answer for a row on every call, in any batch."
        )
