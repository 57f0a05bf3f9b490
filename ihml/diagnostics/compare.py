"""How a new model's predictions differ from an old one's: for whom, and because of which features."""

from typing import Any

import numpy as np
import pandas as pd

from ihml.core.binning import segment_name, split
from ihml.core.choices import Scale
from ihml.core.errors import IhmlError, quoted
from ihml.core.intervals import mean
from ihml.core.rounding import rounding_error, snap_to_zero
from ihml.core.rows import Floats, Rows, RowSelection, as_selection
from ihml.core.thresholds import SMALL, WEAK_SHARE
from ihml.diagnostics.groups import LEVELS
from ihml.explainer import Explainer
from ihml.methods.local.shapley import shapley
from ihml.methods.method import shared_scale
from ihml.methods.outcomes import scored_rows
from ihml.results.changes import Changes, ChangesPart
from ihml.results.shapley import ShapleyPart
from ihml.results.tables import ranked

SEGMENT_ROWS = 50_000
MOST_MOVES = 6  # from one decision to another, whose rows are described


def compare(
    ex: Explainer, new: Explainer, rows: RowSelection | None = None, scale: Scale | None = None
) -> Changes:
    """Explain how a new model's predictions differ from an old one's.

    Parameters
    ----------
    ex : Explainer
        The old model.
    new : Explainer
        The new model, on the rows to compare. Unless ``ex`` is on the same rows, this table must hold the old
        model's columns too.
    rows : list of int, optional
        The positions of the rows whose change is split among the features. By default, as many as the
        sampling
        budget allows.
    scale : {"response", "link"}, optional
        That of the contributions. By default the link, if both models add up on the same one.

    Returns
    -------
    Changes
        Its table has feature, shift (the mean change in its contribution) and importance (the mean absolute
        change), the most important first.

    Notes
    -----
    Shapley values are linear in the model. So against one background, the new model's, less the old one's,
    are exactly those of the difference; a feature that a model lacks is zero there. A row's changes sum to
    its change in prediction, less ``.baseline``, which is the change in the background's mean. The background
    is the new explainer's. Where that is the compared rows themselves, every shift is near zero.

    Each model decides by its own threshold.

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> old = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
    >>> new = ihml.Explainer(lambda X: 2 * X["area"] - 3 * X["age"], X)
    >>> ihml.compare(old, new).table.set_index("feature")["importance"].round(1).to_dict()
    {'age': 20.0, 'area': 0.0}
    """
    if not (isinstance(ex, Explainer) and isinstance(new, Explainer)):
        raise IhmlError("compare takes two explainers: the old model's, and the new one's.")
    if rows is not None and np.ndim(as_selection(rows, new.table.columns)) == 2:
        raise IhmlError("rows must be positions. For another table, pass new.on(table).")
    require_comparable(ex, new)
    old, scale = beside(ex, new), scale or shared_scale([ex, new])
    scored = scored_rows(new, labelled=False)
    sides = (old, old.rows.take(scored.positions, scored.weights)), (new, scored)
    before, after = (one.engine.predict(own, one.output()) for one, own in sides)
    decided = [decisions_of(*side) for side in sides] if new.classes else []
    flips, parts = flipping_segments(sides, decided), []
    for k, (was, now) in enumerate(zip(*contributions(old, new, rows, scale), strict=True)):
        size = max(np.abs(one.contributions.to_numpy()).max() + abs(one.baseline) for one in (was, now))
        changes = now.contributions.sub(was.contributions, fill_value=0)
        changes = pd.DataFrame(snap_to_zero(changes, size), now.rows, changes.columns)
        features = changes[list(dict.fromkeys([*new.features, *old.features]))]
        table = pd.DataFrame(
            {
                "feature": features.columns,
                "shift": snap_to_zero(np.average(features, axis=0, weights=now.weights), size),
                "importance": np.average(features.abs(), axis=0, weights=now.weights),
            }
        )
        moved = after[:, k] - before[:, k]
        moved[np.abs(moved) <= rounding_error(after[:, k])] = 0
        part = ChangesPart(
            now.subject,
            ranked(table, "importance"),
            len(now.rows),
            new.seed,
            now.exact and was.exact and new.sampling.is_whole(new.sampling.background),
            {**was.samples, **now.samples},
            changes=changes,
            baseline=float(snap_to_zero(now.baseline - was.baseline, size)),
            response=new.subjects(new.output())[k],
            predictions=pd.DataFrame({"row": scored.positions, "old": before[:, k], "new": after[:, k]}),
            moved=moved,
            weights=scored.weights,
            decisions=decision_table(new, scored, decided, new.outputs[k]),
            segments=segments(sides, before[:, k], after[:, k]),
            flips=flips,
            added=[name for name in new.features if name not in old.features],
            dropped=[name for name in old.features if name not in new.features],
        )
        parts.append(part)
    return Changes(tuple(parts))


def require_comparable(old: Explainer, new: Explainer) -> None:
    def predicts(ex: Explainer) -> str:
        return f"the classes {quoted(ex.classes)}" if ex.classes else "a number"

    mend = "Only versions of one model can be compared."
    if set(map(str, old.classes)) != set(map(str, new.classes)):
        raise IhmlError(f"The old model predicts {predicts(old)}, and the new one {predicts(new)}. {mend}")
    if old.target and new.target and old.target != new.target:
        raise IhmlError(f"The old model's target is {old.target!r}, and the new one's {new.target!r}. {mend}")


def beside(old: Explainer, new: Explainer) -> Explainer:
    """The old model with the new one's rows, weights, target, seed and background, so all draws match."""
    if not same_rows(old, new):
        if lacking := [name for name in old.model.columns if name not in new.table]:
            raise IhmlError(
                f"The new explainer's table lacks {quoted(lacking)}, which the old model needs. Add them."
            )
        old = old._copy()
        old.weights = old.predictions = None
        old = old.on(new.table)
    if new.classes:
        old = old.for_output([new.classes[output] for output in new.outputs])
    old = old._weighted(new.rows.weights)
    old.y, old.seed, chosen = new.y, new.seed, new.sampling.chosen
    if new.sampling.ex.X is new.X and np.isscalar(chosen):
        background = new.sampling.background
        return old.against(old.rows.take(background.positions, background.weights))  # type: ignore[arg-type]
    home = new.sampling.ex
    table = (
        home.table.iloc[new.sampling.background.positions]
        if np.isscalar(chosen)
        else old.conformer.frame(chosen)
    )
    return old.against(Rows(old.conformer(table), new.sampling.background.weights))  # type: ignore[arg-type]


def same_rows(old: Explainer, new: Explainer) -> bool:
    """Two tables of one length are taken for the same rows if they agree in every column that both have."""
    if len(old.rows) != len(new.rows):
        return False
    if new.labels.table:  # a book reads one file for each model, in that model's own way
        return old.labels.table == new.labels.table
    shared = old.table.columns.intersection(new.table.columns)
    return all(old.table[name].astype(object).equals(new.table[name].astype(object)) for name in shared)


def contributions(
    old: Explainer, new: Explainer, rows: RowSelection | None, scale: Scale
) -> tuple[tuple[ShapleyPart, ...], ...]:
    """Of both models for the same rows. The costlier model decides how many."""
    if rows is not None:
        return tuple(shapley(one, rows, scale=scale).parts for one in (old, new))
    first, second = sorted((new, old), key=lambda one: one.engine.adds_up(one.output(scale)))
    parts = shapley(first, scale=scale, sample="auto").parts
    others = shapley(second, scale=scale, sample=len(parts[0].rows)).parts
    return (parts, others) if first is old else (others, parts)


def decisions_of(ex: Explainer, rows: Rows) -> pd.Series:
    """Each row's class, as text."""
    if ex.model.decide and not ex.rule:
        chosen = ex.model.decide(rows.frame)
    else:
        # An engine's rounding could move a row that sits on the cut-off.
        chances = ex.model(rows.frame, "response")
        chosen = ex.rule.decide(chances) if ex.rule else chances.argmax(axis=1)
    return pd.Series(np.array(list(map(str, ex.classes)), dtype=object)[chosen])


def decision_table(new: Explainer, rows: Rows, decided: list[pd.Series], output: int) -> pd.DataFrame:
    lines, labels = [], {str(label): label for label in new.classes}
    y = np.full(len(rows), np.nan) if new.y is None else new.y[rows.positions]
    for (was, now), at in (
        pd.DataFrame(dict(enumerate(decided))).groupby([0, 1]).indices.items() if decided else ()
    ):
        known = at[~np.isnan(y[at])]
        enough = new.labels.privacy.enough(len(known))
        actual = mean(1.0 * (y[known] == output), rows.weights[known]) if enough else np.nan
        lines.append((labels[was], labels[now], len(at), actual))
    return pd.DataFrame(lines, columns=["old", "new", "rows", "actual"])


def flipping_segments(sides: tuple[tuple[Explainer, Rows], ...], decided: list[pd.Series]) -> pd.DataFrame:
    """For each change of decision and each feature, the quartile or level that it most over-represents."""
    (new, rows), lines = sides[-1], []
    enough, classes = new.labels.privacy.enough, {str(label): label for label in new.classes}
    moves: dict[Any, Any] = pd.DataFrame(dict(enumerate(decided))).groupby([0, 1]).indices if decided else {}
    flipped = [(was, now, at) for (was, now), at in moves.items() if was != now and enough(len(at))]
    flipped = sorted(flipped, key=lambda move: -len(move[2]))[:MOST_MOVES]
    columns = {name: (ex.labels, own.frame[name]) for ex, own in sides for name in ex.features if flipped}
    for name, (labels, column) in columns.items():
        codes, names = split(column, labels, 4, LEVELS, rows.weights)
        overall = np.bincount(codes) / len(codes)
        for was, now, at in flipped:
            inside = np.bincount(codes[at], minlength=len(overall))
            # The rows outside a segment follow by subtraction, so they must not be few either.
            shown = enough(inside) & ((inside == len(at)) | enough(len(at) - inside))
            excess = np.where(shown, inside / len(at) - overall, 0)
            if excess[best := excess.argmax()] > 0:
                segment = segment_name(labels, name, names[best])
                counts = len(at), inside[best], inside[best] / len(at), overall[best]
                lines.append((classes[was], classes[now], name, segment, *counts))
    header = ["old", "new", "feature", "segment", "flipped", "rows", "share", "share_of_all"]
    lines.sort(key=lambda line: (-line[4], str(line[:2]), line[7] - line[6]))
    return pd.DataFrame(lines, columns=header)


def segments(sides: tuple[tuple[Explainer, Rows], ...], before: Floats, after: Floats) -> pd.DataFrame:
    """For each feature of either model, the quartile or level whose mean moved furthest from the general
    move.
    """
    (_, rows), lines = sides[-1], {}
    some = np.unique(np.linspace(0, len(rows) - 1, SEGMENT_ROWS).astype(np.intp))
    weights, before, after = rows.weights[some], before[some], after[some]
    general = mean(after - before, weights)
    for ex, own in sides:
        for name in ex.features:
            codes, names = split(own.frame[name].iloc[some], ex.labels, 4, LEVELS, weights)
            sizes, totals = np.bincount(codes), np.bincount(codes, weights)
            was, now = (np.bincount(codes, weights * one) / totals for one in (before, after))
            large = (sizes >= max(SMALL, WEAK_SHARE * len(some))) & (sizes < len(some))
            if large.any():
                at = np.where(large, np.abs(now - was - general), -1).argmax()
                lines[name] = name, segment_name(ex.labels, name, names[at]), sizes[at], was[at], now[at]
    table = pd.DataFrame(list(lines.values()), columns=["feature", "segment", "rows", "old", "new"])
    order = np.argsort(-np.abs(table["new"] - table["old"] - general).to_numpy(float), kind="stable")
    return table.take(order).reset_index(drop=True)
