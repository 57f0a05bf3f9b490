"""How strongly features interact: Friedman's H, overall and by pair, and the PD interaction."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from math import comb
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ihml.engines.base import Output
from ihml.engines.threads import spans
from ihml.core.errors import IhmlError, NotApplicable, require_choice
from ihml.explainer import Explainer
from ihml.core.rows import Floats, Rows
from ihml.core.draws import largest_affordable
from ihml.core.wording import listed, number, percent
from ihml.methods.effects.partial_dependence import dependence, own_background, pd_importance, sample_deviation, shared_background
from ihml.methods.costs import (
    FEWEST_ROWS,
    bars,
    batches,
    capped,
    cost,
    rounding_error,
    feature_names,
    ranked,
    row_names,
    some_of,
    with_amounts,
)
from ihml.methods.effects.grids import GridSetting
from ihml.results.base import Part, Result, method
from ihml.methods.effects.tails import grids_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Pair = tuple[str, str]

# Pairs are given up so that this many rows can be kept.
ROWS_KEPT, ROWS_KEPT_OF_BLACK_BOX = 2500, 60
STEADY_ROWS = 500  # a smaller sample gets a word of caution
CLOSE = 0.97  # strengths this near to the largest are not ranked
FEWEST_PAIRED = 4  # features
NAMED_PAIR_SHARE = 1 / 8  # of the budget, for each pair that the user names
PAIR_WORK, SURFACE_WORK = 0.2, 10  # our own, for a line of the table and for a grid of two features
NEGLIGIBLE = 1e-5  # of the predictions' deviation: what rounding inside a mixed-precision model may leave


class Interactions(Result):
    """The part that the results of all three measures share."""

    def strongest(self, part: Part) -> pd.DataFrame:
        return part.table[part.table["strength"] > part.facts["negligible"]]

    def caution(self, part: Part) -> str:
        """A sentence on a small sample, with a space before it."""
        if part.exact or part.rows_used >= STEADY_ROWS or len(self.strongest(part)) < 2:
            return ""
        return f" On a sample of only {part.rows_used:,} rows, close values may trade places."

    def scope(self, part: Part) -> str:
        """A sentence on the pairs that were left out, with a space before it."""
        if len(part.table) == part.facts["possible"]:
            return ""
        return (
            f" Only {len(part.table):,} of the {part.facts['possible']:,} pairs were examined: "
            f"those among the features with the {part.facts['chosen_by']}."
        )

    def pairs_text(self, part: Part, measure: str) -> str:
        subject, found = part.subject, self.strongest(part)
        if not len(found):
            examined = "the pair" if len(part.table) == 1 else f"any of the {len(part.table):,} pairs"
            return f"The {subject.quantity} shows no interaction in {examined}."
        text = (
            f"By {measure}, the strongest interaction in the {subject.quantity} "
            f"is {with_amounts(subject, found[:1], 'strength')}"
        )
        text += f", followed by {with_amounts(subject, found[1:3], 'strength')}." if len(found) > 1 else "."
        if len(found) < len(part.table):
            text += f" There is none in {some_of(len(part.table) - len(found), len(part.table), 'pair')}."
        return text


class HStatistic(Interactions):
    title = "Interaction strength (Friedman’s H)"

    def describe(self, part: Part) -> str:
        subject, found = part.subject, self.strongest(part)
        if not len(found):
            return f"No feature interacts with another: the {subject.quantity} is a sum of separate effects."
        first = found.iloc[0]
        tied = int((found["strength"] >= CLOSE * first["strength"]).sum())
        names = row_names(subject, found[:tied])
        lead = f"{names[0]} interacts" if tied == 1 else f"{listed(names, 4)} interact"
        text = (
            f"{lead} most. The interactions of {names[0]} typically move the {subject.quantity} by "
            f"{subject.amount(first['strength'])}"
        )
        share = f", and make up {percent(first['h2'])} of its variance" if first["h2"] <= 1 else ""
        text += f"{share} (H = {number(first['h'])})."
        if len(following := found[tied:4]):
            text += f" Next come{'s' * (len(following) == 1)} {with_amounts(subject, following, 'strength')}."
        if len(found) < len(part.table):
            text += f" There is none for {some_of(len(part.table) - len(found), len(part.table), 'feature')}."
        return text + self.caution(part)

    def plot(self, ax: "Axes | None" = None, *, top: int = 15, measure: str = "strength") -> "Axes":
        """Bars of ``measure``: "strength", in the output's units, or "h". Either way, of the strongest."""
        require_choice("measure", measure, ("strength", "h"))
        quantity, unit = self._quantity
        if measure == "strength":
            return bars(self, ax, "strength", f"interaction strength in {quantity}", top, unit=unit)
        # The ratio is large for features that hardly matter, so strength chooses who is drawn.
        shown = pd.concat([part.table[:top] for part in self.parts]).filter(like="feature").drop_duplicates()
        parts = []
        for part in self.parts:
            table = part.table.assign(h=self.strongest(part)["h"]).fillna({"h": 0})
            parts.append(replace(part, table=table.merge(shown)))
        return bars(replace(self, parts=tuple(parts)), ax, "h", f"Friedman’s H for {quantity}", top)


class HPairwise(HStatistic):
    title = "Pairwise interaction strength (Friedman’s H)"

    def describe(self, part: Part) -> str:
        text, found = self.pairs_text(part, "its typical size"), self.strongest(part)
        if len(found):
            h = found["h"].iloc[0]
            share = (
                f"; its square, {percent(h**2)}, is the interaction’s share of the joint effect’s variance"
            )
            text += f" For the strongest pair H is {number(h)}{share if h <= 1 else ''}."
        return text + self.scope(part) + self.caution(part)


@method
def h_statistic(ex: Explainer, scale: str | None = None, rows: Any = None) -> HStatistic:
    """Friedman's H for each feature against all the others.

    Parameters
    ----------
    scale : "response" or "link"; by default, the one on which the model adds up.
    rows : positions in ``X``, or a table, to use in place of the background.

    Returns
    -------
    A result with the columns feature, h, h2 and strength (the root mean square of the interaction).
    """
    out, names = ex.output(scale), ex.features
    if rows is None:
        used = ex.sampling.background_within(lambda n: len(names) * cost(ex, "overall", n, n, out), FEWEST_ROWS)
    else:
        used = ex.cases(rows)
    require_rows(used)
    predictions = ex.engine.predict(used, out)
    residuals = (ex.engine.overall_residuals(used, batch, out) for batch in batches(names, predictions.size))
    squares = np.concatenate([variance(batch, used) for batch in residuals])
    totals = np.broadcast_to(variance(predictions[None], used), squares.shape)
    return HStatistic(h_parts(ex, out, used, predictions, pd.DataFrame({"feature": names}), squares, totals))


@method
def h_pairwise(ex: Explainer, feature: Any = None, scale: str | None = None) -> HPairwise:
    """Friedman's H for all pairs of features, or for as many of those that interact most as can be afforded.

    Parameters
    ----------
    feature : only the pairs that hold this feature.
    scale : "response" or "link"; by default, the one on which the model adds up.

    Returns
    -------
    A result with the columns feature, feature_2, h, h2 and strength.
    """
    out = ex.output(scale)
    fixed = [] if feature is None else feature_names(ex, [feature])
    names = [name for name in pairable(ex) if name not in fixed]

    def count_pairs(features: int) -> int:
        return features if fixed else comb(features, 2)

    def work(features: int, n: int) -> float:
        each = cost(ex, "pairwise", n, n, out) + PAIR_WORK
        return count_pairs(features) * each + (features + len(fixed)) * cost(ex, "overall", n, n, out)

    possible = count_pairs(len(names))
    names = affordable_features(ex, names, work, out, lambda: h_statistic(ex, scale), "strength")
    pairs = [(fixed[0], name) for name in names] if fixed else list(combinations(names, 2))
    used = ex.sampling.background_within(lambda n: work(len(names), n), FEWEST_ROWS)
    require_rows(used)
    predictions, names = ex.engine.predict(used, out), fixed + names
    alone = ex.engine.dependence_at_rows(used, [[name] for name in names], out)
    singles = dict(zip(names, alone, strict=True))
    squares, totals = [], []
    for batch in batches(pairs, -(-predictions.size // 2)):  # large, since each is a pass over the model
        residuals = ex.engine.pair_residuals(used, batch, singles, out)
        for span in spans(len(batch), 100):
            squares.append(variance(residuals[span], used))
            joint = np.stack([singles[first] + singles[second] for first, second in batch[span]])
            totals.append(variance(joint + residuals[span], used))
    table = pd.DataFrame(pairs, columns=["feature", "feature_2"])
    parts = h_parts(ex, out, used, predictions, table, np.concatenate(squares), np.concatenate(totals))
    return HPairwise(restricted(parts, possible, "strongest overall interactions"))


def require_rows(rows: Rows) -> None:
    if np.count_nonzero(rows.weights) < 2:
        raise NotApplicable("Friedman's H needs at least two rows.")


def pairable(ex: Explainer) -> list[str]:
    if len(ex.features) < 2:
        raise NotApplicable("The model has one feature, so there is no pair that could interact.")
    return list(ex.features)


def variance(values: Floats, rows: Rows) -> Floats:
    """(k, rows, o) to (k, o), with the rows' weights."""
    lines = np.moveaxis(values, 1, -1)
    squares = lines - np.einsum("kon,n->ko", lines, rows.shares)[..., None]
    squares *= squares
    return np.einsum("kon,n->ko", squares, rows.shares)


def h_parts(
    ex: Explainer,
    out: Output,
    rows: Rows,
    predictions: Floats,
    names: pd.DataFrame,
    squares: Floats,
    totals: Floats,
) -> tuple[Part, ...]:
    """From the (lines, o) variances of the interactions and of the functions that they are part of."""
    floor = rounding_error(predictions) ** 2
    squares = squares * (squares > floor)
    h2 = np.divide(squares, totals, out=np.where(squares > 0, np.nan, 0), where=totals > floor)
    return strength_parts(ex, out, rows, predictions, names, h=np.sqrt(h2), h2=h2, strength=np.sqrt(squares))


def strength_parts(
    ex: Explainer, out: Output, rows: Rows, predictions: Floats, names: pd.DataFrame, **columns: Floats
) -> tuple[Part, ...]:
    parts = []
    for k, subject in enumerate(ex.subjects(out)):
        table = ranked(names.assign(**{name: values[:, k] for name, values in columns.items()}), "strength")
        facts = {"negligible": NEGLIGIBLE * predictions[:, k].std()}
        parts.append(Part(subject, table, len(rows), ex.seed, ex.sampling.is_whole(rows), facts=facts))
    return tuple(parts)


def affordable_features(
    ex: Explainer,
    names: list[str],
    work: Callable[[int, int], float],
    out: Output,
    ranking: Callable[[], Result],
    column: str,
) -> list[str]:
    """All ``names``, or as many of the best ranked as the ``work`` for (features, rows) allows."""
    rows = min(len(ex.rows), ROWS_KEPT if ex.engine.adds_up(out) else ROWS_KEPT_OF_BLACK_BOX)
    count = largest_affordable(lambda k: work(k, rows), ex.sampling.budget, FEWEST_PAIRED, len(names))
    if count == len(names):
        return names
    best = set(ranking().table.groupby("feature")[column].max()[names].nlargest(count).index)
    return [name for name in names if name in best]


def restricted(parts: Sequence[Part], possible: int, chosen_by: str, **facts: Any) -> tuple[Part, ...]:
    """The parts, saying how many pairs there were to choose from."""
    samples = {"pairs": len(parts[0].table)} if len(parts[0].table) < possible else {}
    facts |= {"possible": possible, "chosen_by": chosen_by}
    return tuple(replace(part, samples=samples, facts={**part.facts, **facts}) for part in parts)


class PDInteraction(Interactions):
    title = "Partial dependence interaction"

    def describe(self, part: Part) -> str:
        text = self.pairs_text(part, "the spread of partial dependence")
        return text + self.scope(part) + capped(part.subject, part.facts["grids"])

    def plot(self, ax: "Axes | None" = None, *, top: int = 15) -> "Axes":
        """Bars for the ``top`` pairs."""
        quantity, unit = self._quantity
        return bars(self, ax, "strength", f"PD interaction in {quantity}", top, unit=unit)


@method
def pd_interaction(
    ex: Explainer,
    pairs: Sequence[Sequence[Any]] | None = None,
    grid: GridSetting = 20,
    spacing: str = "quantile",
    scale: str | None = "response",
) -> PDInteraction:
    """How much the spread of one feature's partial dependence changes with a second feature.

    Parameters
    ----------
    pairs : a list of pairs of features. By default all, or those among the features with the highest
        ``pd_importance`` where not all can be afforded.
    grid, spacing, scale : as for ``partial_dependence``.

    Returns
    -------
    A result with the columns feature, feature_2 and strength.
    """
    out, names = ex.output(scale), pairable(ex)
    if pairs is not None:
        listed_pairs = pairs if pd.api.types.is_list_like(pairs) else []
        chosen = list(dict.fromkeys(tuple(feature_names(ex, pair)) for pair in listed_pairs))
        if not chosen or any(len(pair) != 2 for pair in chosen):
            raise IhmlError('pairs must be a list of pairs of different features, such as [("a", "b")].')
        names, possible = list(dict.fromkeys(name for pair in chosen for name in pair)), len(chosen)
    grids = dict(zip(names, grids_of(ex, names, grid, spacing, out), strict=True))
    if pairs is None:
        sizes, possible = sorted(map(len, grids.values()), reverse=True), comb(len(names), 2)

        def work(features: int, n: int) -> float:
            points = round(np.median(sizes[:features]) ** 2)
            return comb(features, 2) * (cost(ex, "average", points, n, out) + SURFACE_WORK)

        names = affordable_features(
            ex, names, work, out, lambda: pd_importance(ex, grid, spacing, scale), "importance"
        )
        chosen = list(combinations(names, 2))
    sets = [[grids[name] for name in pair] for pair in chosen]
    if pairs is None:
        backgrounds = [shared_background(ex, sets, out)] * len(sets)
    else:
        backgrounds = [own_background(ex, pair, out, NAMED_PAIR_SHARE) for pair in sets]
    background = min(backgrounds, key=len)
    predictions = ex.engine.predict(background, out)
    surfaces = (dependence(ex, *asked, out) for asked in zip(sets, backgrounds, strict=True))
    strength = np.array([changing_spread(surface) for surface in surfaces])
    strength *= strength > rounding_error(predictions)
    table = pd.DataFrame(chosen, columns=["feature", "feature_2"])
    parts = strength_parts(ex, out, background, predictions, table, strength=strength)
    used = [grids[name] for name in names]
    return PDInteraction(restricted(parts, possible, "highest PD importance", grids=used))


def changing_spread(surface: Floats) -> Floats:
    """(o,): the deviation over one feature of the deviation over the other, averaged over both ways."""
    one_way, other_way = (
        sample_deviation(sample_deviation(way)) for way in (surface, surface.swapaxes(0, 1))
    )
    return (one_way + other_way) / 2
