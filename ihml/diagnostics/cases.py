"""One row: where it stands among the others, and its prediction as each of its values changes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ihml.core.curves import Curve, Grid
from ihml.core.errors import IhmlError, require_choice
from ihml.core.quantiles import as_numbers, quantiles
from ihml.core.rows import Rows, RowSelection
from ihml.engines.hybrids import joined
from ihml.explainer import Explainer
from ihml.methods.effects.every_level import level_counts
from ihml.methods.effects.ice import row_curves
from ihml.methods.effects.tails import grids_of
from ihml.methods.local.levers import known_values, reference_rows
from ihml.methods.method import feature_names, method
from ihml.methods.outcomes import scored_rows
from ihml.results.cases import CaseDescription, CasePart, WhatIf, WhatIfPart
from ihml.results.tables import curve_table

RANKED_AMONG = 20_000
NEIGHBOURS, AMONG, PROBES = 5, 2000, 400  # a row's distance is the mean to so many of these rows


def one_row(ex: Explainer, row: RowSelection) -> Rows:
    if len(case := ex.cases(row)) != 1:
        raise IhmlError(f"Name one row, not {len(case):,}.")
    return case


@method
def describe_case(ex: Explainer, rows: RowSelection, feature: Sequence[str] | None = None) -> CaseDescription:
    """Place one row among the others: its prediction, its values, and whether it is unusual.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    rows : int or table
        The row: its 0-based position in ``ex.X``, or a table of one new row.
    feature : list of str, optional
        The features by which to judge it, such as its leading reasons. By default, all.

    Returns
    -------
    CaseDescription
        Its table has feature, value, percentile (of a number, with ties counted half), share (of the rows
        with the same value), and outside (whether no row has such a level, gap or size).

    Notes
    -----
    A row is ``unusual`` if one of these values is outside, or if it is further from its 5 nearest rows than
    99% of rows are from theirs. The distance sums the gaps in percentile, and 1 for each level that differs.
    With an exposure, predictions are ranked by rate.

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
    >>> ihml.describe_case(ex, pd.DataFrame({"area": [500], "age": [20]})).unusual
    True
    """
    case, names = one_row(ex, rows), list(ex.features) if feature is None else feature_names(ex, feature)
    home, table = ex.sampling.ex, reference_rows(ex)
    lines = [standing(table, case, name, whole=home.X[name]) for name in names]
    values = pd.DataFrame(lines, columns=["feature", "value", "percentile", "share", "outside"], dtype=object)
    values = values.astype({"percentile": float, "share": float, "outside": bool})
    predicted = ex.model(case.frame, "response")
    votes = ex.model.decide(case.frame) if ex.model.decide else predicted.argmax(axis=1)
    decision = ex.classes[(ex.rule.decide(predicted) if ex.rule else votes)[0]] if ex.classes else None
    actual = np.nan if ex.y is None or np.ndim(rows) == 2 else ex.y[case.positions[0]]  # type: ignore[arg-type]
    others = scored_rows(home, labelled=False, most=RANKED_AMONG)
    rates = ex.engine.predict(others, ex.output()) / ex._exposures(others)[:, None] * ex._exposures(case)
    own_rate, remote = ex.engine.predict(case, ex.output())[0], remoteness(home, case, names)
    # Predicted alone and among others, the same row may differ in its last digits.
    rates = np.where(np.isclose(rates, own_rate, rtol=1e-12, atol=0), own_rate, rates)
    parts = []
    for k, subject in enumerate(ex.subjects(ex.output())):
        middle = float(quantiles(rates[:, k], others.weights, 0.5))
        spread = float(np.sqrt(others.shares @ (rates[:, k] - others.shares @ rates[:, k]) ** 2))
        parts.append(
            CasePart(
                subject,
                values,
                len(others),
                ex.seed,
                home.sampling.is_whole(others),
                row=int(case.positions[0]),
                prediction=float(predicted[0, ex.outputs[k]]),
                lower=float(others.shares @ (rates[:, k] < own_rate[k])),
                higher=float(others.shares @ (rates[:, k] > own_rate[k])),
                median=middle,
                spread=spread,
                decision=decision,
                threshold=ex.threshold,
                actual=None if np.isnan(actual) else ex.classes[int(actual)] if ex.classes else float(actual),
                remoteness=remote,
                among=home.labels.table or "the table",
            )
        )
    return CaseDescription(tuple(parts))


def standing(table: Rows, case: Rows, name: str, whole: pd.Series) -> tuple[object, ...]:
    known, value = known_values(table, name), case.frame[name]
    (place,), (own,) = known.place(value), value.tolist()
    if pd.isna(own):
        return name, own, np.nan, table.shares @ table.frame[name].isna().to_numpy(), not whole.hasnans
    if known.categorical:
        share = 0 if np.isnan(place) else known.weights[int(place)] / table.weights.sum()
        return name, own, np.nan, share, not whole.isin([own]).any()
    share = known.weights[known.places == place].sum() / (known.weights.sum() or 1)
    return name, own, known.percentile(np.array([place]))[0], share, not whole.min() <= own <= whole.max()


def remoteness(home: Explainer, case: Rows, names: Sequence[str]) -> float:
    """The share of the rows that lie nearer to their neighbours than the case does to its own."""
    rows = home.sampling.sample(AMONG)
    probes = home.sampling.random("neighbours").permutation(len(rows))[:PROBES]
    distances = np.zeros((len(probes) + 1, len(rows)))
    for name in names:
        known = known_values(rows, name)
        places = known.positions(rows.frame[name])
        asked = np.append(places[probes], known.positions(case.frame[name]))
        distances += np.abs(asked[:, None] - places).clip(max=1)
    # A row of the table is its own nearest, which says nothing.
    distances[np.arange(len(probes)), probes] = np.inf
    twin = distances[-1].argmin()
    distances[-1, twin] = np.inf if distances[-1, twin] == 0 else distances[-1, twin]
    nearest = np.sort(distances, axis=1)[:, : min(NEIGHBOURS, len(rows) - 1)].sum(axis=1)
    return float(np.mean(nearest[:-1] < nearest[-1]))


@method
def what_if(
    ex: Explainer,
    rows: RowSelection,
    feature: str | Sequence[str],
    include: Mapping[str, Any] | None = None,
    given: Mapping[str, Any] | None = None,
) -> WhatIf:
    """Trace one row's prediction as each feature changes on its own, through the row's own value.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    rows : int or table
        The row: its 0-based position in ``ex.X``, or a table of one new row.
    feature : str or list of str
        A feature, or a list for one curve each.
    include : dict, optional
        By feature, one more value that its curve passes through, or a list of them.
    given : dict, optional
        By feature, a value that the row takes in place of its own before any curve is traced.

    Returns
    -------
    WhatIf
        Its table has feature, value, prediction, and own (whether that is the row's value).

    Notes
    -----
    These are the row's `ice` curves, on the default grid with its own value added, and with every level.

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
    >>> ihml.what_if(ex, 0, "age").table["prediction"].tolist()
    [90.0, 80.0, 70.0, 60.0]
    """
    original, out, names = one_row(ex, rows), ex.output(), feature_names(ex, feature)
    case, home = with_values(ex, original, given) if given else original, ex.sampling.ex
    usual = grids_of(home, names, level_counts(home, names), "quantile", out)
    wanted = {grid.feature: case.frame[grid.feature] for grid in usual}
    for name, value in (include or {}).items():
        require_choice("feature to include a value of", name, wanted)
        wanted[name] = joined(
            wanted[name], as_column(ex, name, value if isinstance(value, list) else [value])
        )
    grids, own = zip(*(through(ex, grid, wanted[grid.feature]) for grid in usual), strict=True)
    lines, parts = list(row_curves(ex, grids, case, out)), []
    for k, subject in enumerate(ex.subjects(out)):
        curves = [Curve(grid, line[0, :, k]) for grid, line in zip(grids, lines, strict=True)]
        marks = np.concatenate([np.arange(len(grid)) == at for grid, at in zip(grids, own, strict=True)])
        table = curve_table(curves, "prediction").assign(own=marks)
        parts.append(
            WhatIfPart(
                subject,
                table,
                1,
                ex.seed,
                curves=curves,
                own=own,
                row=int(original.positions[0]),
                threshold=ex.threshold,
            )
        )
    return WhatIf(tuple(parts))


def as_column(ex: Explainer, name: str, values: Sequence[Any]) -> pd.Series:
    """In the training table's type, since another table may lack a level or a gap."""
    dtype, column = ex.sampling.ex.X[name].dtype, pd.Series(values, dtype=object)
    if isinstance(dtype, pd.CategoricalDtype):
        unseen = [one for one in column.dropna().unique() if one not in dtype.categories]
        if unseen:
            dtype = pd.CategoricalDtype([*dtype.categories, *unseen], dtype.ordered)
    elif dtype.kind in "iu" and any(pd.isna(one) or one % 1 for one in values):
        return column.astype(float)
    return column.astype(dtype)


def with_values(ex: Explainer, case: Rows, values: Mapping[str, Any]) -> Rows:
    frame = case.frame.reset_index(drop=True)
    for name, value in values.items():
        require_choice("feature", name, frame.columns)
        frame[name] = as_column(ex, name, [value])
    return Rows(frame)


def through(ex: Explainer, grid: Grid, wanted: pd.Series) -> tuple[Grid, int]:
    """The grid with the ``wanted`` values, and the first one's place. No other level is rare."""
    shown = np.flatnonzero(~ex.labels.privacy.is_rare(grid.feature, grid.values))
    grid = grid.take(shown)
    values = joined(grid.values, wanted)
    kept = np.flatnonzero(
        ~values.astype(object).duplicated() & (values.notna() | ~values.isna().duplicated())
    )
    if grid.categorical:
        order = kept[np.argsort(pd.Categorical(values.take(kept)).codes.astype(np.uint32), kind="stable")]
    else:
        order = kept[np.argsort(as_numbers(values.take(kept)), kind="stable")]
    points = values.take(order).reset_index(drop=True)
    marks = (points.isna() if pd.isna(value) else points.isin([value]) for value in wanted)
    places = tuple(int(mark.to_numpy().argmax()) for mark in marks)
    shares = np.append(grid.shares, np.zeros(len(wanted)))[order]
    shares[list(places)] = 2  # outbids every other level where a figure or a table lacks room
    regained = len(points) - len(grid) if grid.categorical else 0
    left_out = max(0, grid.left_out - regained)
    return replace(grid, values=points, shares=shares, tails=places, left_out=left_out), places[0]
