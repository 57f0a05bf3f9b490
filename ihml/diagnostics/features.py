"""What a model does with its features: all of them at a glance, and one of them in depth."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ihml.core.binning import split
from ihml.core.choices import Direction, Spacing
from ihml.core.curves import Curve
from ihml.core.errors import IhmlError, NotApplicable, require_count
from ihml.core.quantiles import quantiles
from ihml.core.thresholds import SMALL
from ihml.diagnostics.bands import actual_vs_predicted
from ihml.diagnostics.correlation import correlation
from ihml.diagnostics.data import describe_data
from ihml.explainer import Explainer
from ihml.methods.effects.directions import expected_directions
from ihml.methods.effects.every_level import level_counts, rows_at
from ihml.methods.effects.grids import GridSetting, grid_of
from ihml.methods.effects.ice import affordable_rows, ice
from ihml.methods.effects.partial_dependence import partial_dependence
from ihml.methods.importance.pd_importance import pd_importance
from ihml.methods.importance.permutation import permutation_importance
from ihml.methods.interactions.friedman import h_pairwise
from ihml.methods.method import Explainers, as_explainers, combine, counterpart, feature_names, method
from ihml.results.base import Result
from ihml.results.effects import CurvesPart
from ihml.results.features import TOLD, FeatureOverview, OverviewPart
from ihml.results.ice import IcePart
from ihml.results.profile import FeatureProfile, Partner, ProfilePart
from ihml.results.reading import direction

BAND = 0.1, 0.9  # the quantiles of the rows' own curves
BAND_ROWS = 20_000
PARTNER_SHARE = 0.15  # an interaction counts from this share of the spread of the feature's own curve
PARTNER_GROUPS = 3
CAVEAT_ROWS = 500  # whose own curves are searched for opposite effects
TIED = 0.8  # the correlation from which a reading names the other feature


@method
def feature_overview(
    ex: Explainer,
    importance: Result[Any] | None = None,
    top: int = 6,
    grid: GridSetting = 20,
    spacing: Spacing = "quantile",
) -> FeatureOverview:
    """List every feature with its importance, its direction and its curve.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    importance : Result, optional
        A ranking of the same models, such as permutation importance on held-out rows. By default,
        `permutation_importance` on this table; without a target, `pd_importance`.
    top : int, default 6
        How many features lead the summary and the figure.
    grid : int, list or dict, default 20
        The values to try, as in `partial_dependence`.
    spacing : {"quantile", "even"}, default "quantile"
        How they are spaced, as in `partial_dependence`.

    Returns
    -------
    FeatureOverview
        Its table has feature, importance, direction, and the lowest and highest value of its curve.

    Notes
    -----
    The curve is the partial dependence. With several classes, a feature is shown for the class whose
    probability it moves most, and the table names that as ``class``. The table covers every level, whatever
    the ``grid``, unless the levels are ids.

    The summary reads the first three curves. It says where a tenth of the rows go against the average, and
    where the feature has a correlation of 0.8 with another.

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
    >>> ihml.feature_overview(ex).table["direction"].tolist()
    ['rises', 'falls']
    """
    require_count("top", top)
    every = pd_importance(ex, grid, spacing)
    importance = importance or (permutation_importance(ex) if ex.has_target else every)
    sizes, noise = ranking_of(ex, importance)
    shown = sizes.index[~sizes.index.isin(ex.labels.privacy.private)]
    leading = shown[: max(1, int((sizes[shown] > 0).sum()))][:top].tolist()
    curves = {part.subject.output: part.by_feature for part in every.parts}
    for part in partial_dependence(ex, leading, grid, spacing).parts if leading else ():
        assert isinstance(part, CurvesPart)
        curves[part.subject.output] |= part.by_feature  # these may rest on more rows
    subjects, lines = {part.subject.output: part.subject for part in every.parts}, []
    moved = {name: max(curves, key=lambda output: curves[output][name].span) for name in sizes.index}
    whole = {name: curves[output][name] for name, output in moved.items()}
    counts = level_counts(ex, shown)
    cut = {name: count for name, count in counts.items() if grid_of(ex, name, grid, spacing).known < count}
    for part in partial_dependence(ex, list(cut), cut).parts if cut else ():
        assert isinstance(part, CurvesPart)
        whole |= {name: own for name, own in part.by_feature.items() if moved[name] == part.subject.output}
    for name, output in moved.items():
        curve = whole[name]
        way = direction(subjects[output], curve) if name in shown else "not shown"
        lines.append((name, output, sizes[name], way, *(np.min(curve.mean), np.max(curve.mean))))
    table = pd.DataFrame(lines, columns=["feature", "class", "importance", "direction", "lowest", "highest"])
    several, ties = len(subjects) > 1, closest_ties(ex)
    caveats = {}
    for name in leading[:TOLD]:
        curve = curves[moved[name]][name]
        rows = ice(ex, name, grid, spacing, sample=affordable_rows(ex, curve.grid, ex.output(), CAVEAT_ROWS))
        own = next(part for part in rows.parts if part.subject.output == moved[name])
        caveats[name] = list(filter(None, [own.about_reversals(curve), ties.get(name)]))
    overview = OverviewPart(
        ex.whole_subject if several else ex.subject,
        table if several else table.drop(columns="class"),
        every.rows_used,
        ex.seed,
        every.exact,
        subjects=subjects,
        curves=curves,
        whole=whole,
        rows={name: rows_at(ex, whole[name].grid) for name in shown},
        moved=moved,
        leading=leading,
        noise=noise,
        ranked_by=about_ranking(importance),
        caveats=caveats,
    )
    return FeatureOverview((overview,))


def closest_ties(ex: Explainer) -> dict[str, str]:
    """For each feature that is closely correlated with others, a clause that names the closest."""
    if len(ex.rows) < SMALL:
        return {}
    try:
        pairs = correlation(ex).parts[0].table
    except NotApplicable:
        return {}
    ties: dict[str, str] = {}
    name = ex.labels.name
    for pair in pairs[pairs["correlation"].abs() >= TIED].itertuples():
        for one, other in ((pair.feature, pair.feature_2), (pair.feature_2, pair.feature)):
            ties.setdefault(one, f"{name(one)} is closely tied to {name(other)} and seldom changes alone")
    return ties


def ranking_of(ex: Explainer, importance: Any) -> tuple[pd.Series, pd.Series]:
    """This model's importances, the largest first, and their noise. With several classes, the means."""
    parts = importance.parts if isinstance(importance, Result) else ()
    rankings = [part.ranking() for part in parts if part.subject.model == ex.name]
    if not rankings or rankings[0] is None or set(rankings[0].index) != set(ex.features):
        raise IhmlError(f"importance must rank every feature of {ex.name!r}, as permutation_importance does.")
    means = pd.concat(rankings).groupby(level=0, sort=False).mean()
    means = means.sort_values("size", ascending=False, kind="stable")
    return means["size"], means.get("below", means["noise"])


def feature_profile(
    ex: Explainers,
    feature: str,
    test: Explainers | None = None,
    expected: Direction | None = None,
    grid: GridSetting = 20,
    spacing: Spacing = "quantile",
) -> FeatureProfile:
    """Gather what there is to know about one feature: its values, its effect, and how well that fits.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table. Any further models add their curves.
    feature : str
        One of the first model's features.
    test : Explainer or list of Explainer, optional
        The first model on the rows for actual against predicted. By default, its own table.
    expected : {"increasing", "decreasing"}, optional
        The way that the prediction should go. Steps against it are marked.
    grid : int, list or dict, default 20
        The values to try, as in `partial_dependence`.
    spacing : {"quantile", "even"}, default "quantile"
        How they are spaced, as in `partial_dependence`.

    Returns
    -------
    FeatureProfile
        Its table has feature, value and prediction, and for the first model the low and high end of the band.

    Notes
    -----
    The curve is the partial dependence. The band holds the middle 80% of the rows' ICE curves, each shifted
    to the same mean, so it is narrow where the feature acts alike on all rows. The partner is the feature
    with the strongest pairwise H; its lines are the mean ICE curves of the rows in each of its bins or
    levels.
    With several classes, all is for the class whose probability the feature moves most.

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
    >>> ihml.feature_profile(ex, "age").table["prediction"].tolist()
    [150.0, 140.0, 130.0, 120.0]
    """
    first, *others = as_explainers(ex)
    (name,), scored = (
        feature_names(first, [feature]),
        counterpart(first, as_explainers(test or first)[0], "test"),
    )

    def curves_of(one: Explainer) -> list[CurvesPart]:
        return [
            part
            for part in partial_dependence(one, name, grid, spacing).parts
            if isinstance(part, CurvesPart)
        ]

    own = max(curves_of(first), key=lambda part: part.curves[0].span)
    output = own.subject.output

    def of_class(result: Result[Any]) -> Any:
        return next(part for part in result.parts if part.subject.output == output)

    sample = affordable_rows(first, own.curves[0].grid, first.output(), BAND_ROWS)
    rows: IcePart = of_class(
        ice(first, name, grid, spacing, sample=sample if first.sampling.may_sample else None)
    )
    curve, lines = own.curves[0], rows.curves[0].lines
    shifted = lines - np.einsum("nk,k->n", lines, curve.grid.shares / (curve.grid.shares.sum() or 1))[:, None]
    shifted += curve.mean - np.einsum("nk,n->k", shifted, rows.shares)
    band = np.array([quantiles(column, rows.shares, BAND) for column in shifted.T]).T
    band = band.clip(0, 1) if first.classes else band
    fit = None
    with suppress(NotApplicable):
        fit = of_class(actual_vs_predicted(scored, name, bins=8))
    part = ProfilePart(
        own.subject,
        own.table.assign(low=band[0], high=band[1]),
        own.rows_used,
        own.seed,
        own.exact and rows.exact,
        curves=[curve],
        band=band,
        distribution=describe_data(first).parts[0].features[name],
        fit=fit,
        partner=partner_of(first, name, rows),
        directions=of_class(expected_directions(first, {name: expected}, grid, spacing))
        if expected
        else None,
    )
    rivals = [one for rival in others if name in rival.features for one in curves_of(rival)]
    return combine([FeatureProfile((one,)) for one in [part, *rivals] if one.subject.output == output])


def partner_of(ex: Explainer, name: str, rows: IcePart) -> Partner | None:
    """None where no interaction with this feature was found that counts."""
    try:
        pairs = next(part for part in h_pairwise(ex).parts if part.subject.output == rows.subject.output)
    except NotApplicable:
        return None
    own = pairs.table[(pairs.table[["feature", "feature_2"]] == name).any(axis=1)]
    if own.empty:
        return None
    others = own["feature_2"].where(own["feature"] == name, own["feature"])
    effect = next(p for p in pd_importance(ex, scale=None).parts if p.subject == pairs.subject).by_feature[
        name
    ]
    spread = np.sqrt(np.sum(effect.grid.shares * (effect.mean - effect.level) ** 2))
    strong = others[(own["strength"] > max(pairs.negligible, PARTNER_SHARE * spread))]
    strong = strong[~strong.isin(ex.labels.privacy.private)]
    if strong.empty:
        return None
    (curve,), partner = rows.curves, strong.iloc[0]
    values = ex.X[partner].iloc[rows.table["row"].to_numpy()[:: len(curve.grid)]]
    codes, names = split(values, ex.labels, PARTNER_GROUPS, PARTNER_GROUPS + 1, rows.shares)
    curves = {
        label: Curve(
            curve.grid, np.average(curve.lines[codes == code], axis=0, weights=rows.shares[codes == code])
        )
        for code, label in enumerate(names)
        if (codes == code).sum() >= ex.labels.privacy.rows_per_mean
    }
    return Partner(partner, curves) if len(curves) > 1 else None


def about_ranking(result: Result[Any]) -> str:
    """Completes "in order of"."""
    table, loss = result.subject.labels.table or "the table", getattr(result.parts[0], "loss", "")
    return (
        f"the rise in the {loss} on {table} when each is shuffled"
        if loss
        else f"their {result.title} on {table}"
    )
