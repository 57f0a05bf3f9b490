"""The table itself: each column's kind, range and distribution."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ihml.core.binning import OTHER, span
from ihml.core.features import kind_of
from ihml.core.intervals import mean
from ihml.core.labels import Labels
from ihml.core.privacy import RARE, finite_values
from ihml.core.quantiles import as_numbers, from_numbers
from ihml.core.rows import Floats
from ihml.core.wording import MISSING
from ihml.explainer import Explainer
from ihml.methods.method import method
from ihml.results.data import DataDescription, DataPart

BINS = 24
LEVELS = 12


@method
def describe_data(ex: Explainer) -> DataDescription:
    """Describe each feature's kind, values and gaps.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.

    Returns
    -------
    DataDescription
        Its table has feature, kind, values (the range or the levels) and missing (a share of the rows).

    Notes
    -----
    The values of a text column that looks like an id or a name are never listed.

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
    >>> ihml.describe_data(ex).table["values"].tolist()
    ['50 to 110', '10 to 40']
    """
    lines, shapes = [], {}
    for name in ex.features:
        column = ex.X[name]
        values, shapes[name] = _profile(column, ex.rows.shares, ex.labels)
        missing = mean(column.isna().to_numpy(dtype=float), ex.rows.weights)
        lines.append({"feature": name, "kind": kind_of(column), "values": values, "missing": missing})
    part = DataPart(ex.whole_subject, pd.DataFrame(lines), len(ex.rows), ex.seed, features=shapes)
    if ex.y is not None and (known := ~np.isnan(ex.y)).any():
        y, shares = ex.y[known], ex.rows.weights[known] / ex.rows.weights[known].sum()
        name = ex.target or "Target"
        target = pd.Categorical.from_codes(y.astype(np.intp), list(ex.classes)) if ex.classes else y
        words, shape = _profile(pd.Series(target, name=name), shares, ex.labels)
        part = replace(part, target={name: shape}, target_range=words, target_mean=mean(y, shares))
        part = replace(part, classes=len(ex.classes), unlabelled=int((~known).sum()))
    return DataDescription((part,))


def _profile(column: pd.Series, shares: Floats, labels: Labels) -> tuple[str, pd.DataFrame]:
    """A column's range or levels in words, and the ``share`` in each ``level`` or bin."""
    present = column.notna().to_numpy()
    known, gap = column[present], {} if present.all() else {MISSING: shares[~present].sum()}
    name, privacy = str(column.name), labels.privacy
    if len(known) and kind_of(column) != "categorical" and name not in privacy.private:
        histogram = _histogram(known, shares[present], privacy.bounds(finite_values(known)))
        return span(labels, name, *privacy.bounds(known)), histogram
    levels = pd.Categorical(known).remove_unused_categories()
    sizes = pd.Series(np.bincount(levels.codes, shares[present]), [str(one) for one in levels.categories])
    if not privacy.names_levels(name, np.bincount(levels.codes)):
        words, shown = f"{len(sizes):,} distinct values, not listed", {"(not listed)": sizes.sum()}
    else:
        rare = privacy.is_rare(name, pd.Series(levels.categories))
        ranked = sizes[~rare] if levels.ordered else sizes[~rare].sort_values(ascending=False, kind="stable")
        words = ", ".join([*ranked.index, *[RARE] * int(rare.any())][:4]) or "always missing"
        words = (
            f"{len(sizes):,} levels{':' if levels.ordered else ', led by'} {words}, …"
            if len(sizes) > 4
            else words
        )
        kept = ranked.index.isin(sizes[~rare].nlargest(LEVELS - (len(sizes) > LEVELS)).index)
        shown, rest = dict(ranked[kept]), ranked[~kept].sum() + sizes[rare].sum()
        shown |= {} if kept.sum() == len(sizes) else {RARE if kept.all() else OTHER: rest}
    return words, pd.DataFrame((shown | gap).items(), columns=["level", "share"])


def _histogram(known: pd.Series, shares: Floats, ends: tuple[Any, Any]) -> pd.DataFrame:
    values = as_numbers(known)
    finite = np.append(
        values, as_numbers(pd.Series(ends, dtype=known.dtype if kind_of(known) == "date" else float))
    )
    finite = finite[np.isfinite(finite)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    if kind_of(known) != "date" and high - low < 1e6 and (finite == finite.round()).all():
        step = max(1, round((high - low + 1) / BINS))  # each bin holds equally many whole numbers
        edges = np.arange(low - 0.5, high + step, step)
    else:
        edges = np.linspace(low, high, BINS + 1) if high > low else np.array([low - 0.5, low + 0.5])
    bins = ((values.clip(low, high) - edges[0]) / (edges[1] - edges[0] or 1)).astype(np.intp)
    heights = np.bincount(bins.clip(max=len(edges) - 2), shares, len(edges) - 1)
    marks = from_numbers(edges, known).array if kind_of(known) == "date" else edges
    return pd.DataFrame({"low": marks[:-1], "high": marks[1:], "share": heights})
