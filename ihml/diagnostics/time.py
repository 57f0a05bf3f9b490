"""The target and the model's scores along a column of dates or numbers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ihml.core.binning import Groups, coarse_bins, means_by, merged, quantile_codes, split
from ihml.core.errors import IhmlError, NotApplicable
from ihml.core.features import kind_of
from ihml.core.intervals import DRAWS, Bootstrap
from ihml.core.labels import Labels
from ihml.core.metrics import MEAN_PREDICTION, estimates
from ihml.core.quantiles import as_numbers
from ihml.core.rows import Floats, Rows
from ihml.core.thresholds import SMALL, STABILITY
from ihml.diagnostics.bands import actual_mean
from ihml.diagnostics.drift import number_cells, shift
from ihml.explainer import Explainer
from ihml.methods.method import Explainers, counterpart, method
from ihml.methods.outcomes import is_every_labelled_row, main_score, outcomes, scored_rows
from ihml.models.names import find_column
from ihml.results.data import SeriesPart, TargetOverTime
from ihml.results.validation import PerformanceOverTime, PeriodsPart

POINTS_IN_SERIES = 800
MOST_PERIODS, ROWS_PER_PERIOD, EVENTS_PER_PERIOD = 36, 100, 10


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
    times = read_times(ex, column, rows)
    numbers = as_numbers(times)
    known = np.isfinite(numbers)
    numbers, columns = numbers[known], {name: values[known] for name, values in columns.items()}

    def series(bins: int, least: int) -> pd.DataFrame:
        codes = merged(quantile_codes(numbers, bins, np.ones(len(numbers))), least)
        periods = times[known].groupby(codes).agg(time="min", until="max")
        return periods.join(means_by(codes, rows.weights[known], columns))

    privacy = ex.labels.privacy
    fine = series(POINTS_IN_SERIES, privacy.smallest_group)
    return fine, series(coarse_bins(len(numbers), 60), privacy.rows_per_mean)


@method
def performance_over_time(ex: Explainer, time: str) -> PerformanceOverTime:
    """Score the model in each period.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model on the table to score, or several to compare.
    time : str
        A column of dates or numbers. The model need not use it.

    Returns
    -------
    PerformanceOverTime
        Its table has period, rows, metric, value, low and high. The metrics are the main score (the ROC
        AUC, or the model's own loss), the mean prediction, the actual mean, and the population
        stability index of the predictions against the first period.

    Notes
    -----
    Dates fall into days, weeks, months, quarters or years: the shortest that give at most 36 periods, of
    typically 100 rows and 10 of the rarer class. Numbers fall into quantile bins. A period of under 30 rows
    is left out.

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = LogisticRegression().fit(X[["mean radius"]], y)
    >>> ex = ihml.Explainer(model, X, y, output=0, threshold=0.3)
    >>> table = ihml.performance_over_time(ex, "mean texture").table
    >>> table["metric"].unique().tolist()
    ['ROC AUC', 'Mean prediction', 'Actual rate', 'Stability index']
    """
    ex.require_target("Performance over time")
    rows = scored_rows(ex)
    whole, times = outcomes(ex, rows), read_times(ex, time, rows)
    of_class = replace(whole, covered=ex.outputs[:1] if ex.classes else ())
    rarer = min(of_class.happened.mean(), 1 - of_class.happened.mean()) if ex.classes else 1.0
    codes, names = periods(times, ex.labels, max(ROWS_PER_PERIOD, EVENTS_PER_PERIOD / (rarer or 1)))
    sizes = np.bincount(codes[codes >= 0], minlength=len(names))
    shown = np.flatnonzero(sizes >= max(SMALL, ex.labels.privacy.smallest_group))
    if not len(shown):
        raise NotApplicable(f"No period has {SMALL} rows with a target.")
    lines, first, main, actual = [], of_class.among(codes == shown[0]), main_score(ex), actual_mean(ex)
    for code in shown:
        seen = of_class.among(codes == code)
        bootstrap = Bootstrap(seen.weights, ex.sampling.random("periods", names[code]))
        found = estimates([main], whole.among(codes == code), bootstrap) | estimates(
            [MEAN_PREDICTION, actual], seen, bootstrap
        )
        lines += [(names[code], len(seen), metric.name, *one) for metric, one in found.items()]
        cells = number_cells(first.expected / first.units, seen.expected / seen.units, first.weights)
        lines.append(
            (names[code], len(seen), STABILITY, shift(*cells, first.weights, seen.weights)[0], np.nan, np.nan)
        )
    part = PeriodsPart(
        ex.subject,
        pd.DataFrame(lines, columns=["period", "rows", "metric", "value", "low", "high"]),
        int(sizes[shown].sum()),
        ex.seed,
        is_every_labelled_row(ex, rows),
        {"bootstrap draws": DRAWS},
        main=main,
        actual=actual,
        exposure=ex.exposure,
        left_out=len(rows) - int(sizes[shown].sum()),
    )
    return PerformanceOverTime((part,))


def periods(times: pd.Series, labels: Labels, enough: float) -> Groups:
    """The shortest that typically hold ``enough`` rows. A row without a time has the code -1."""
    known = times.notna().to_numpy()
    codes = np.full(len(times), -1)
    if times.dtype.kind != "M":
        count = int(np.clip(known.sum() // enough, 1, MOST_PERIODS))
        codes[known], names = split(times[known], labels, count, 0, np.ones(known.sum()))
        return Groups(codes, names)
    for length in "DWMQY":
        codes, found = pd.factorize(times.dt.tz_localize(None).dt.to_period(length), sort=True)
        if len(found) <= MOST_PERIODS and np.median(np.bincount(codes[known])) >= enough:
            break
    return Groups(codes, [str(one.start_time.date() if length == "W" else one) for one in found])


def read_times(ex: Explainer, column: str, rows: Rows) -> pd.Series:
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
    if times.isna().all():
        raise IhmlError(f"The time column {column!r} is empty. Name another.")
    return times
