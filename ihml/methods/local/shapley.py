"""Shapley values: each feature's fair share of the distance from the average prediction."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ihml.core import limits
from ihml.engines.base import Output
from ihml.core.errors import IhmlError, NotApplicable, require_choice, require_count
from ihml.explainer import Explainer
from ihml.core.features import kind_of
from ihml.core.rows import Floats, Rows
from ihml.core.wording import counted, listed, percent
from ihml.results.attributions import MOST_PANELS, MOST_ROWS_TOLD, NEGLIGIBLE, Attribution, long_table
from ihml.results.base import Part, method
from ihml.methods.rounding import snap_to_zero, snap_outputs
from ihml.methods.local.shapley_samplers import FEWEST_ROWS, Estimate, Precision, Sampler, share_of_table
from ihml.methods.local.tree_path import library_contributions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

METHODS = ("auto", "exact", "sampling", "kernel", "tree_path")
DRAWS = {"sampling": "permutations", "kernel": "coalitions"}
SAMPLE_ROWS, FEWEST_SAMPLE_ROWS, SAMPLE_CELLS = 5000, 20, 2_000_000
ESTIMATED_ROWS = 300  # the most that sample="auto" gives to a sampler, at effort 1
SAMPLE_BUDGETS = 3.5  # a whole table needs many explanations, so it may spend what this many methods do
FEWEST_PREDICTIONS = 2500  # in one call, which would otherwise be all overhead
MOST_CELLS = 100_000_000
MOST_ENUMERATED = 20
CHECKED_ROWS = 32


class Shapley(Attribution):
    """Columns: row, feature, value, contribution, std_error."""

    title = "Shapley values"

    @property
    def method(self) -> Any:
        """How the values were computed: "exact", "sampling", "kernel" or "tree_path"."""
        return self.fact("method")

    @property
    def importance(self) -> pd.DataFrame:
        """Each feature's mean absolute contribution over the explained rows, largest first."""
        return self.stacked([importance(part) for part in self.parts])

    def aggregates(self) -> pd.DataFrame:
        return self.importance

    def describe(self, part: Part) -> str:
        few = len(part.facts["rows"]) <= MOST_ROWS_TOLD
        return " ".join([*(self.stories(part) if few else [overview(part)]), provenance(part, few)])

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        kind: str | None = None,
        row: Any = None,
        top: int = 10,
        feature: Any = None,
        color: str | None = None,
    ) -> "Axes":
        """Draw the contributions.

        Parameters
        ----------
        kind : "waterfall" (the default for up to four rows), "beeswarm", "bar" or "dependence".
        row : the row or rows of a waterfall.
        top : how many features to show.
        feature : the feature or features of a dependence plot; by default the most important.
        color : a second feature that colours a dependence plot; "auto" picks the likeliest to interact.
        """
        from ihml.plots import swarms
        from ihml.plots.bars import ranked_bars

        if kind is None:
            few = row is not None or len(self.parts[0].facts["rows"]) <= MOST_ROWS_TOLD
            kind = "dependence" if feature is not None else "waterfall" if few else "beeswarm"
        require_choice("kind of plot", kind, ("waterfall", "beeswarm", "bar", "dependence"))
        require_count("top", top)
        if kind == "waterfall":
            return self.waterfall(ax, row, top, in_order=False)
        parts = self._drawn(MOST_PANELS - 2)
        subject = self.parts[0].subject
        if kind == "bar":
            series = {
                name: pd.DataFrame({"name": t["feature"].map(subject.labels.name), "value": t["importance"]})
                for name, t in zip(parts, map(importance, parts.values()), strict=True)
            }
            label = f"mean absolute contribution to the {self._quantity[0]}"
            return ranked_bars(ax, series, label, unit=subject.unit, top=top)
        ranked = self.importance.groupby("feature", sort=False)["importance"].mean()
        ranked = ranked.sort_values(ascending=False, kind="stable").index
        clouds = {
            name: swarms.Cloud(part.subject, part.facts["cases"], part.facts["contributions"])
            for name, part in parts.items()
        }
        if kind == "beeswarm":
            return swarms.beeswarms(ax, clouds, list(ranked[:top]))
        features = [str(name) for name in np.atleast_1d(ranked[0] if feature is None else feature)]
        for name in features + ([] if color in (None, "auto") else [str(color)]):
            require_choice("feature", name, ranked)
        shown = []
        for name in features:
            for title, cloud in clouds.items():
                if name in cloud.values:
                    second = partner(parts[title], name) if color == "auto" else color
                    shown.append((title, cloud, name, str(second) if str(second) in cloud.values else None))
        return swarms.dependence(ax, shown[:MOST_PANELS], titled=len(clouds) > 1)


@method
def shapley(
    ex: Explainer,
    rows: Any = None,
    method: str = "auto",
    scale: str | None = None,
    n_samples: int | None = None,
    sample: int | str | None = None,
) -> Shapley:
    """Interventional Shapley values, which sum to each row's prediction minus ``.baseline``.

    Parameters
    ----------
    rows : 0-based positions in ``X``, or a table of new rows; every row by default.
    method : "exact"; "sampling", by random orders of the features; "kernel", by KernelSHAP's regression;
        "tree_path", the boosting library's own contributions; or "auto", exact where that is affordable.
    scale : "response" or "link"; by default the one on which the model adds up.
    n_samples : a fixed number of orders, or of pairs of coalitions. By default the samplers stop on their
        standard errors, at a tighter tolerance for the ``rows`` that you name than for a whole table.
    sample : explain a seeded sample of this many rows; "auto" takes as many as are affordable.
    """
    require_choice("Shapley method", method, METHODS)
    if n_samples is not None:
        require_count("n_samples", n_samples, least=4)
        if method in ("exact", "tree_path"):
            raise IhmlError(f'n_samples has no meaning for method="{method}". Leave one of them out.')
    out, columns = ex.output(scale), ex.model.columns
    if rows is not None and sample is not None:
        raise IhmlError("Pass rows or sample, not both.")
    if sample not in (None, "auto"):
        require_count('sample, if not "auto",', sample)
    precision = precision_for(ex, closely=rows is not None)
    if method == "auto":
        cheap = exact_cost(ex, 1, out) <= ex.sampling.budget / (1 if rows is not None else 50)
        method = "exact" if ex.engine.adds_up(out) or (cheap and not n_samples) else "sampling"
    known: dict[int, Estimate] = {}
    if sample == "auto":
        sample = affordable_rows(ex, out, method, precision, n_samples, known)
    cases = ex.cases(rows) if sample is None else ex.sampling.sample(int(sample))
    cells = len(cases) * len(columns) * len(out.columns)
    limits.require_within("Contributions", cells, MOST_CELLS, 'Pass sample="auto", or fewer rows.')

    samples = {} if sample is None or ex.sampling.is_whole(cases) else {"explained rows": len(cases)}
    if method == "tree_path":
        values, baseline = library_contributions(ex, cases, out)
        errors, background = np.zeros_like(values), cases
    elif method == "exact":
        background = ex.sampling.background
        values, errors = exact_values(ex, cases, out, batches=8 if rows is None else 20)
        baseline = background.shares @ ex.engine.predict(background, out)
    else:
        sampler = Sampler(ex, cases, out, precision)
        estimates = [
            known.get(row) or getattr(sampler, method)(case, n_samples)
            for case, row in enumerate(cases.positions)
        ]
        values = np.stack([estimate.values for estimate in estimates])
        errors = np.sqrt([estimate.variance + estimate.background_variance for estimate in estimates])
        if draws := [estimate.draws for estimate in estimates if estimate.draws]:
            samples[DRAWS[method]] = min(draws)
        background, baseline = sampler.background, sampler.baseline
    check_additivity(ex, cases, out, values, baseline)
    values = snap_to_zero(values, np.abs(baseline) + np.abs(values).sum(axis=1, keepdims=True))
    baseline, predictions = (
        snap_outputs(ex, one, out) for one in (baseline, ex.engine.predict(cases, out))
    )

    table, parts = long_table(cases, columns), []
    whole = method == "tree_path" or ex.sampling.is_whole(background)
    for k, subject in enumerate(ex.subjects(out)):
        facts = {
            "method": method,
            "baseline": float(baseline[k]),
            "predictions": predictions[:, k],
            "whole": whole,
            "rows": cases.positions,
            "weights": cases.weights if cases.weights.any() else np.ones(len(cases)),
            "cases": ex.labels.privacy.masked(cases.frame),
            "contributions": pd.DataFrame(values[:, :, k], columns=list(columns)),
        }
        numbers = table.assign(contribution=values[:, :, k].ravel(), std_error=errors[:, :, k].ravel())
        parts.append(Part(subject, numbers, len(background), ex.seed, whole and not samples, samples, facts))
    return Shapley(tuple(parts))


def exact_cost(ex: Explainer, count: int, out: Output) -> float:
    return ex.engine.work("shapley", count, len(ex.sampling.background), out)


def precision_for(ex: Explainer, *, closely: bool) -> Precision:
    """Named rows are each explained closely. In a picture of the whole table, errors average out."""
    fewest = max(FEWEST_ROWS * (4 if closely else 1), FEWEST_PREDICTIONS // (2 * len(ex.model.columns)))
    share, tolerance = (0.6, 0.005) if closely else (1 / 15, 0.03)
    return Precision(ex.sampling.budget * share, fewest, tolerance / ex.effort**0.5)


def affordable_rows(
    ex: Explainer,
    out: Output,
    method: str,
    precision: Precision,
    draws: int | None,
    known: dict[int, Estimate],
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
        return ex.sampling.afford(lambda count: exact_cost(ex, count, out) / budgets, FEWEST_SAMPLE_ROWS, most)
    pilot = Sampler(ex, ex.sampling.sample(FEWEST_SAMPLE_ROWS), out, precision)
    known.update({row: getattr(pilot, method)(case, draws) for case, row in enumerate(pilot.cases.positions)})
    each = pilot.spent / len(known) / SAMPLE_BUDGETS
    return ex.sampling.afford(lambda count: count * each, len(known), min(most, math.ceil(ESTIMATED_ROWS * ex.effort)))


def exact_values(ex: Explainer, cases: Rows, out: Output, batches: int) -> tuple[Floats, Floats]:
    """Values and standard errors. A sampled background is split into batches, whose spread is the error."""
    background, p = ex.sampling.background, len(ex.model.columns)
    if p > MOST_ENUMERATED and not ex.engine.adds_up(out):
        raise NotApplicable(
            f"Exact Shapley values of this model need all 2^{p} coalitions of its features. "
            'Use method="sampling".'
        )
    coverage = share_of_table(ex, background)
    if coverage == 1 or len(background) == 1:
        values = ex.engine.shapley(cases, background, out)
        return values, np.full(values.shape, 0.0 if coverage == 1 else np.nan)
    count = min(len(background), batches)
    values, squares, spent = np.zeros((1, 1, 1)), np.zeros((1, 1, 1)), 0.0
    for batch in np.array_split(ex.sampling.random("shapley batches").permutation(len(background)), count):
        share = background.shares[batch].sum()
        step = ex.engine.shapley(cases, background.take(batch), out) - values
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


def importance(part: Part) -> pd.DataFrame:
    contributions, weights = part.facts["contributions"], part.facts["weights"]
    means = np.average(np.abs(contributions.to_numpy()), axis=0, weights=weights)
    table = pd.DataFrame({"feature": contributions.columns, "importance": means})
    return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def partner(part: Part, feature: str) -> str | None:
    """The feature that best accounts for the spread of contributions among rows alike in ``feature``."""
    cases = part.facts["cases"][:SAMPLE_ROWS]

    def ranks(name: str) -> Any:
        return pd.factorize(cases[name], sort=True, use_na_sentinel=False)[0]

    order = np.argsort(ranks(feature), kind="stable")
    own = part.facts["contributions"][feature].to_numpy()[order]
    windows = np.array_split(np.arange(len(order)), max(1, min(20, len(order) // 15)))

    def wobble(values: Floats) -> list[Floats]:
        # The difference between neighbours is free of the feature's own trend.
        return [np.diff(values[window]) for window in windows]

    def explained(name: str) -> float:
        pairs = zip(wobble(own), wobble(ranks(name)[order].astype(float)), strict=True)
        return sum(float((a @ b) ** 2 / (b @ b)) for a, b in pairs if b.any())

    def colourable(name: str) -> bool:
        if name == feature or name in part.subject.labels.privacy.private:
            return False
        return kind_of(cases[name]) != "categorical" or cases[name].nunique() <= 30

    used = importance(part).query("importance > 0")["feature"]
    return max(filter(colourable, used[:20]), key=explained, default=None)


def overview(part: Part) -> str:
    subject, table = part.subject, importance(part)
    sizes, rows = table["importance"].to_numpy(), counted(len(part.facts["rows"]), "row")
    if not sizes.any():
        return f"No feature moves the {subject.quantity} in any of the {rows} explained."
    leading = table[sizes > NEGLIGIBLE * sizes[0]][:3]
    names = listed(
        f"{subject.labels.name(name)} ({subject.amount(size)})" for name, size in leading.to_numpy()
    )
    text = (
        f"Over {rows}, the {subject.quantity} is moved furthest from its average of "
        f"{subject.amount(part.facts['baseline'])} by {names}, in mean absolute contribution."
    )
    if len(leading) == len(table):
        return text
    idle = int(np.count_nonzero(sizes == 0))
    return (
        f"{text} {'That is' if len(leading) == 1 else 'Together they make up'} "
        f"{percent(sizes[: len(leading)].sum() / sizes.sum())} of the total for all {len(table):,} features"
        + (f", of which {idle:,} {'contributes' if idle == 1 else 'contribute'} nothing." if idle else ".")
    )


def provenance(part: Part, few: bool) -> str:
    facts = part.facts
    if facts["method"] == "tree_path":
        return (
            "These are the library’s own contributions, which follow the trees’ paths "
            "and so differ from Shapley values against a background."
        )
    background = counted(part.rows_used, "background row")
    against = f"against {'' if facts['whole'] else 'a sample of '}{background}"
    how, unit = "exact", DRAWS.get(facts["method"], "")
    if unit in part.samples:
        how = f"estimated from {'at least ' * (len(facts['rows']) > 1)}{part.samples[unit]:,} {unit} a row,"
    sizes, errors = facts["contributions"].abs().to_numpy(), part.table["std_error"].to_numpy()
    # A few rows are each read on their own, and many are read on one scale.
    largest = sizes.max(axis=1) if few else np.full(len(sizes), sizes.max())
    shares = errors.reshape(sizes.shape).max(axis=1)[largest > 0] / largest[largest > 0]
    if not (shares > 1e-9).any():
        return f"The values are {how} {against}."
    bound = f"at most {percent(shares.max())}".replace("at most under", "under")
    return f"The values are {how} {against}; standard errors are {bound} of the largest contribution."
