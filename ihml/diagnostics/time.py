"""Means along a column of dates or numbers."""

import numpy as np
import pandas as pd

from ihml.core.binning import coarse_bins, means_by, merged, quantile_codes
from ihml.core.errors import IhmlError
from ihml.core.features import kind_of
from ihml.core.quantiles import as_numbers
from ihml.core.rows import Floats, Rows
from ihml.explainer import Explainer
from ihml.methods.method import Explainers, counterpart, method
from ihml.models.names import find_column
from ihml.results.data import SeriesPart, TargetOverTime

POINTS_IN_SERIES = 800


@method
def target_over_time(ex: Explainer, time: str, test: Explainers | None = None) -> TargetOverTime:
    """Follow the mean target along a column of dates or numbers.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table with the target, or several to compare.
    time : str
        A column of ``ex.table``; the model need not use it.
    test : Explainer or list of Explainer, optional
        The same model on its test table, ``ex.on(X_test, y_test)``, to show the split.

    Returns
    -------
    TargetOverTime
        Its table has data (which table), time and until (the ends of a period), value and rows.

    Notes
    -----
    For a classifier, the value is the share of rows in the explained class.

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ex = ihml.Explainer(LinearRegression().fit(X, y), X, y)
    >>> int(ihml.target_over_time(ex, "age").table["rows"].sum())
    442
    """
    ex.require_target("The target over time")
    splits = {"Data": ex}
    if test is not None and (later := counterpart(ex, test, "test")).y is not None:
        splits = {"Training data": ex, "Test data": later}
    drawn, tables = {}, []
    for name, one in splits.items():
        rows = one.sampling.sample(len(one.rows), labelled=True)
        y = one.require_target("The target over time")[rows.positions]
        values = (y == ex.outputs[0]) * 1.0 if ex.classes else y
        drawn[name], coarse = over_time(one, time, rows, {"value": values})
        tables.append(coarse.assign(data=name)[["data", "time", "until", "value", "rows"]])
    table = pd.concat(tables, ignore_index=True)
    subject = ex.subject
    return TargetOverTime(
        (SeriesPart(subject, table, int(table["rows"].sum()), ex.seed, time=str(time), drawn=drawn),)
    )


def over_time(
    ex: Explainer, column: str, rows: Rows, columns: dict[str, Floats]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Means of ``columns`` along a column of dates or numbers: finely for a figure, coarsely for export."""
    times = ex.table[find_column(ex.table, column, "time column")].iloc[rows.positions]
    if isinstance(times.dtype, pd.PeriodDtype):
        times = times.dt.to_timestamp()
    elif kind_of(times) == "categorical":
        try:
            times = pd.to_datetime(times.astype("string"), format="ISO8601")
        except ValueError:
            raise IhmlError(
                f"The time column {column!r} must hold numbers or dates. Convert it with pandas.to_datetime."
            ) from None
    numbers = as_numbers(times)
    known = np.isfinite(numbers)
    if not known.any():
        raise IhmlError(f"The time column {column!r} is empty. Name another.")
    numbers, columns = numbers[known], {name: values[known] for name, values in columns.items()}

    def series(bins: int, least: int) -> pd.DataFrame:
        codes = merged(quantile_codes(numbers, bins, np.ones(len(numbers))), least)
        periods = times[known].groupby(codes).agg(time="min", until="max")
        return periods.join(means_by(codes, rows.weights[known], columns))

    privacy = ex.labels.privacy
    fine = series(POINTS_IN_SERIES, privacy.smallest_group)
    return fine, series(coarse_bins(len(numbers), 60), privacy.rows_per_mean)
