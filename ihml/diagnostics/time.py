"""The target and the model's scores along a column of dates or numbers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ihml.core.binning import Groups, coarse_bins, means_by, merged, quantile_codes, span, split
from ihml.core.errors import NotApplicable
from ihml.core.intervals import Estimate, Resampling
from ihml.core.labels import Labels
from ihml.core.metrics import (
    ACTUAL_RATE,
    MEAN_ACTUAL,
    MEAN_COUNT,
    MEAN_PREDICTION,
    POISSON_DEVIANCE,
    Metric,
    by_bin,
    estimates,
)
from ihml.core.outcomes import Outcomes
from ihml.core.quantiles import as_numbers
from ihml.core.rows import Floats, Rows
from ihml.core.thresholds import FEW_EVENTS, SMALL, STABILITY
from ihml.diagnostics.bands import means_in
from ihml.diagnostics.drift import number_cells, shift
from ihml.explainer import Explainer
from ihml.methods.method import Explainers, counterpart, method
from ihml.methods.outcomes import (
    is_every_labelled_row,
    main_score,
    outcomes,
    own_column,
    own_loss,
    read_times,
    scored_rows,
)
from ihml.results.bands import PerformanceOverTime, PeriodsPart
from ihml.results.data import SeriesPart, TargetOverTime

POINTS_IN_SERIES = 800
MOST_PERIODS, ROWS_PER_PERIOD = 36, 100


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
    drawn, tables, times = {}, [], []
    for name, one in splits.items():
        rows = one.sampling.sample(len(one.rows), labelled=True)
        y = one.require_target("The target over time")[rows.positions]
        values = (y == ex.outputs[0]) * 1.0 if ex.classes else y
        drawn[name], coarse = over_time(one, time, rows, {"value": values})
        times.append(read_times(one, time, rows))
        tables.append(coarse.assign(data=name)[["data", "time", "until", "value", "rows"]])
    table = pd.concat(tables, ignore_index=True)
    subject, is_forecast = ex.subject, len(times) > 1 and bool(times[1].min() >= times[0].max())
    return TargetOverTime(
        (
            SeriesPart(
                subject,
                table,
                int(table["rows"].sum()),
                ex.seed,
                time=str(time),
                drawn=drawn,
                is_forecast=is_forecast,
            ),
        )
    )


def shown_times(ex: Explainer, column: str, rows: Rows) -> pd.Series:
    """The rows' times, for a result that names its periods."""
    times = read_times(ex, column, rows)
    ex.labels.privacy.require_shown(column, ex.labels.name(column), "periods")
    return times


def over_time(
    ex: Explainer, column: str, rows: Rows, columns: dict[str, Floats]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Means of ``columns`` along a column of dates or numbers: finely for a figure, coarsely for export."""
    times = shown_times(ex, column, rows)
    numbers = as_numbers(times)
    known = np.isfinite(numbers)
    numbers, columns = numbers[known], {name: values[known] for name, values in columns.items()}

    privacy = ex.labels.privacy
    shown = times[known].clip(*privacy.inner_bounds(times))

    def series(bins: int, least: int) -> pd.DataFrame:
        codes = merged(quantile_codes(numbers, bins, np.ones(len(numbers))), least)
        periods = shown.groupby(codes).agg(time="min", until="max")
        return periods.join(means_by(codes, rows.weights[known], columns))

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
    is left out. The intervals of a metric hold together over the periods, at 95%.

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
    ex = ex._timed(time)
    rows = scored_rows(ex)
    whole, times = outcomes(ex, rows), shown_times(ex, time, rows)
    of_class = replace(whole, covered=ex.outputs[:1] if ex.classes else ())
    codes, names = periods(times, ex.labels, of_class)
    shown = by_bin(whole, codes, max(SMALL, ex.labels.privacy.smallest_group))
    if not shown:
        raise NotApplicable(f"No period has {SMALL} rows with a target.")
    means = means_in({code: replace(seen, covered=of_class.covered) for code, seen in shown.items()})
    lines, main, actual = [], main_score(ex), actual_mean(ex)
    rates = {
        code: replace(seen, covered=of_class.covered).expected / seen.units for code, seen in shown.items()
    }
    first = next(iter(shown))
    for code, seen in shown.items():
        cells = number_cells(rates[first], rates[code], shown[first].weights)
        found = {
            **{metric.name: one for metric, one in estimates([main], seen, len(shown)).items()},
            MEAN_PREDICTION.name: Estimate(means["predicted"][code]),
            actual.name: Estimate(*means.loc[code, ["actual", "low", "high"]]),
            STABILITY: Estimate(shift(cells, [Resampling(one.weights) for one in (shown[first], seen)])[0]),
        }
        lines += [(names[code], len(seen), metric, *one) for metric, one in found.items()]
    count = sum(map(len, shown.values()))
    part = PeriodsPart(
        ex.subject,
        pd.DataFrame(lines, columns=["period", "rows", "metric", "value", "low", "high"]),
        count,
        ex.seed,
        is_every_labelled_row(ex, rows),
        main=main,
        actual=actual,
        exposure=ex.exposure,
        left_out=len(rows) - count,
    )
    return PerformanceOverTime((part,))


def actual_mean(ex: Explainer) -> Metric:
    """What a table calls the mean of what happened."""
    if ex.classes:
        return ACTUAL_RATE
    y = ex.require_target("Scoring")
    return MEAN_COUNT if own_loss(ex) is POISSON_DEVIANCE and not np.nanmax(y % 1) else MEAN_ACTUAL


def periods(times: pd.Series, labels: Labels, seen: Outcomes) -> Groups:
    """The shortest periods that typically hold enough rows and events. Without a time, the code is -1."""
    rarer = min(seen.happened.mean(), 1 - seen.happened.mean()) if seen.covered else 1.0
    enough = max(ROWS_PER_PERIOD, FEW_EVENTS / (rarer or 1))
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


def times_of(ex: Explainer) -> pd.Series | None:
    time = own_column(ex, ex.time_column)
    return None if time is None else read_times(ex, time, ex.rows)[ex.rows.weights > 0]


def period_of(ex: Explainer) -> str:
    """From when to when the rows are; empty if they have no time that may be shown."""
    times, privacy = times_of(ex), ex.labels.privacy
    if times is None or times.isna().all() or ex.time_column in privacy.private:
        return ""
    return span(ex.labels, str(ex.time_column), *privacy.inner_bounds(times))
