"""Weight effects: each coefficient times its term's value, which puts all terms on the prediction's scale."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ihml.core.errors import IhmlError, require_choice, require_count
from ihml.explainer import Explainer
from ihml.core.rows import Floats
from ihml.core.wording import listed
from ihml.core.binning import coarse_bins, means_by, split
from ihml.methods.structure.coefficients import LinearModel
from ihml.results.base import Part, Result, method
from ihml.methods.rounding import snap_to_zero

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# With sample="auto" the table has about this many lines at most.
LINES = 2_000_000
TERM_VALUES_PER_UNIT = 200  # of the budget


class WeightEffects(Result):
    title = "Weight effects"

    @property
    def baseline(self) -> Any:
        """What a row's effects are added to: the mean prediction, or the intercept if not centred."""
        return self.fact("baseline")

    def aggregates(self) -> pd.DataFrame:
        """Each term's importance: the mean absolute value of its effects."""
        return self.stacked([part.facts["importance"] for part in self.parts])

    def total(self, features: str | Sequence[str], interactions: bool = False) -> pd.DataFrame:
        """For each row, the summed effect of the terms made from one feature or one pair alone.

        With ``interactions``, of every term that holds one of them.
        """
        return self.stacked([_total(part, features, interactions) for part in self.parts])

    def details(
        self,
        kind: str = "importance",
        feature: str | Sequence[str] | None = None,
        row: int | None = None,
        interactions: bool = False,
    ) -> pd.DataFrame:
        """The numbers behind ``plot`` with the same arguments. Only the kind "row" lists a single row."""
        if kind in ("strips", "importance"):
            return self.aggregates()
        require_choice("figure", kind, ("strips", "importance", "feature", "pair", "row"))
        if kind == "row":
            return self.stacked([_one_row(part, row)[["row", "term", "contribution"]] for part in self.parts])
        return self.stacked(
            [_binned(part, _chosen(part, kind, feature), interactions) for part in self.parts]
        )

    def plot(
        self,
        ax: "Axes | None" = None,
        kind: str = "strips",
        feature: str | Sequence[str] | None = None,
        row: int | None = None,
        interactions: bool = False,
        top: int = 15,
    ) -> "Axes":
        """Draw the effects.

        Parameters
        ----------
        kind : "strips" (a dot per row), "importance", "feature" or "pair" (their ``total``), or "row".
        feature : a name for "feature", two for "pair". Default: those with the largest effects.
        row : for "row", one of the rows explained. Default: the first.
        """
        from ihml.plots import weights as draw
        from ihml.plots.bars import ranked_bars

        require_choice("figure", kind, ("strips", "importance", "feature", "pair", "row"))
        parts = dict(zip(self.part_names, self.parts, strict=True))
        subject, label = self.parts[0].subject, f"effect on the {self._quantity[0]}"
        if kind == "importance":
            columns = {"term": "name", "importance": "value"}
            series = {name: part.facts["importance"].rename(columns=columns) for name, part in parts.items()}
            return ranked_bars(ax, series, f"Mean absolute {label}", unit=subject.unit, top=top)
        if kind == "strips":
            leading = {name: _effects(part)[_leading(part, top)] for name, part in parts.items()}
            return draw.strips(ax, leading, label, subject.unit)
        if kind == "row":
            tables = {name: _one_row(part, row) for name, part in parts.items()}
            return draw.row_effects(ax, tables, label, subject.unit, top)
        names = _chosen(self.parts[0], kind, feature)
        totals = {name: _total(part, names, interactions) for name, part in parts.items()}
        return draw.totals(ax, totals, names, label, subject)

    def describe(self, part: Part) -> str:
        subject, baseline = part.subject, part.subject.amount(part.facts["baseline"])
        start = f"the mean of {baseline}" if part.facts["centred"] else f"the intercept of {baseline}"
        effects, importance = _effects(part), part.facts["importance"]
        if not importance["importance"].any():
            return f"No term moves the {subject.quantity} from {start}."
        if len(effects) == 1:
            own = effects.iloc[0]
            prediction = float(snap_to_zero(part.facts["baseline"] + own.sum(), own.abs().sum()))
            named = [f"{term} ({subject.amount(own[term], signed=True)})" for term in _leading(part, 3)]
            return (
                f"For row {effects.index[0]}, the effects take the {subject.quantity} from {start} to "
                f"{subject.amount(prediction)}, above all through {listed(named)}."
            )
        top = importance[importance["importance"] > 0].head(3)
        named = [f"{one.term} ({subject.amount(one.importance)})" for one in top.itertuples()]
        return (
            f"Each row’s effects add up to the distance of its {subject.quantity} from {start}. "
            f"Over {len(effects):,} rows, the mean absolute effect is largest for {listed(named)}."
        )


def _effects(part: Part) -> pd.DataFrame:
    """Rows by terms."""
    names = [term.name for term in part.facts["terms"]]
    values = part.table["contribution"].to_numpy().reshape(-1, len(names))
    return pd.DataFrame(values, part.table["row"].to_numpy()[:: len(names)], names, copy=False)


def _leading(part: Part, top: int) -> list[str]:
    importance = part.facts["importance"].head(top)
    return list(importance["term"][importance["importance"] > 0]) or list(importance["term"])


def _chosen(part: Part, kind: str, feature: str | Sequence[str] | None) -> list[str]:
    """The feature or pair to draw: by default, from the most important terms."""
    count = 1 if kind == "feature" else 2
    if feature is None:
        made = {term.name: sorted(term.features) for term in part.facts["terms"]}
        ranked = [made[term] for term in part.facts["importance"]["term"]]
        fitting = [features for features in ranked if len(features) == count][:1]
        names = list(dict.fromkeys(name for features in fitting + ranked for name in features))[:count]
    else:
        names = [feature] if isinstance(feature, str) else [str(name) for name in feature]
    if len(set(names)) != count or len(names) != count:
        raise IhmlError(f"A figure of kind {kind!r} takes {'one feature' if count == 1 else 'two features'}.")
    return names


def _total(part: Part, features: str | Sequence[str], interactions: bool) -> pd.DataFrame:
    names = [features] if isinstance(features, str) else [str(name) for name in features]
    for name in names:
        require_choice("feature", name, part.facts["values"].columns)
    chosen = [
        bool(made.intersection(names)) and (interactions or made.issubset(names))
        for _, made in part.facts["terms"]
    ]
    effects = _effects(part)
    values = {
        column: part.facts["values"][name] for column, name in zip(("value", "value_2"), names, strict=False)
    }
    return pd.DataFrame(
        {"row": effects.index, **values, "contribution": effects.to_numpy()[:, chosen].sum(axis=1)}
    )


def _binned(part: Part, names: list[str], interactions: bool) -> pd.DataFrame:
    weights, total = part.facts["weights"], _total(part, names, interactions)
    bins = coarse_bins(len(total), 20) if len(names) == 1 else coarse_bins(int(len(total) ** 0.5), 5)
    cuts = [split(part.facts["values"][name], part.subject.labels, bins, 20, weights) for name in names]
    cells, codes = np.unique(np.column_stack([cut.codes for cut in cuts]), axis=0, return_inverse=True)
    values = {
        column: np.array(cut.names)[own]
        for column, cut, own in zip(("value", "value_2"), cuts, cells.T, strict=False)
    }
    return pd.DataFrame(values).join(
        means_by(codes.ravel(), weights, {"contribution": total["contribution"]})
    )


def _one_row(part: Part, row: int | None) -> pd.DataFrame:
    effects = _effects(part)
    found = np.flatnonzero(effects.index == (effects.index[0] if row is None else row))
    if not len(found):
        raise IhmlError(f"Row {row} is not among the rows explained. Call weight_effects(ex, rows=[{row}]).")
    own = effects.iloc[found[0]]
    single = [len(term.features) < 2 for term in part.facts["terms"]]
    return pd.DataFrame(
        {"row": own.name, "term": own.index, "contribution": own.to_numpy(), "single": single}
    )


@method
def weight_effects(
    ex: Explainer, rows: Any = None, center: bool = True, sample: int | str | None = "auto"
) -> WeightEffects:
    """Each term's coefficient times its value, for a linear model, on its link scale.

    Parameters
    ----------
    rows : positions in ``X``, or a table of new rows. Default: every row.
    center : measure each term from its mean over the background, and not from zero.
    sample : without ``rows``, explain at most this many seeded rows. "auto" keeps the table to two million
        lines; None explains every row.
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
        background = ex.sampling.background_within(lambda n: n * len(terms) / TERM_VALUES_PER_UNIT, least=1000)
        for span, batch in model.values(background):
            means += np.einsum("nt,n->t", batch, background.shares[span])
        exact, samples = exact and ex.sampling.is_whole(background), {"background rows": len(background)}
    values = snap_to_zero(np.concatenate([batch for _, batch in model.values(cases)]) - means, means)
    weights = cases.weights if cases.weights.any() else np.ones(len(cases))
    pools = {term.name: term for term in terms}
    terms, pool = (
        list(pools.values()),
        pd.Index(list(pools)).get_indexer(pd.Index([name for name, _ in terms])),
    )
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
        facts = {
            "baseline": float(snap_to_zero(intercept + np.sum(means * slopes), size)),
            "centred": center,
            "importance": importance.sort_values(
                "importance", ascending=False, kind="stable", ignore_index=True
            ),
            "terms": terms,
            "values": ex.labels.privacy.masked(cases.frame),
            "weights": weights,
        }
        table = pd.DataFrame({**keys, "contribution": effects.ravel()}, copy=False)
        parts.append(Part(subject, table, len(cases), ex.seed, exact, samples, facts))
    return WeightEffects(tuple(parts))
