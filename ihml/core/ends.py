"""Round values on either side of a column's least or greatest, for numbers, dates and durations."""

import math
from typing import Any

import numpy as np
import pandas as pd

WHOLE_STEP = 5  # rounding to whole numbers would leave a column of them as it is
# The least span of a column, and the period to which its dates are then rounded.
PERIODS = {"3650D": "Y", "180D": "M", "3D": "W", "10h": "h", "10min": "min", "0s": "s"}
# The first and last years that dates can hold. Such a date stands for "never", and has no round neighbour.
EDGE_YEARS = (1, 1677, 2262, 9999)


def round_neighbours(end: Any, column: pd.Series) -> tuple[Any, Any]:
    """The round values at or below ``end`` and at or above it. The column is finite and not constant."""
    if column.dtype.kind == "M":
        if end.year in EDGE_YEARS:
            return end, end
        # In nanoseconds, a span of 300 years overflows.
        return period_around(end, column.max().as_unit("us") - column.min().as_unit("us"))
    if column.dtype.kind == "m":
        unit = pd.Timedelta("1D" if column.max() - column.min() > pd.Timedelta("1D") else "1s")
        below, above = round_neighbours(end / unit, column / unit)
        return below * unit, above * unit
    numbers = column.to_numpy(dtype=float)
    width = float(numbers.max()) - float(numbers.min())
    if not 0 < width < math.inf:  # beyond the precision or the range of a float
        return end, end
    digits = 1 - math.floor(math.log10(width))  # two significant digits of the width
    step = 10.0**-digits
    if digits >= 0 and width > 1 and not np.any(numbers % 1):
        step = WHOLE_STEP
    steps = round(float(end) / step, 9)
    return round(math.floor(steps) * step, digits), round(math.ceil(steps) * step, digits)


def period_around(date: pd.Timestamp, width: pd.Timedelta) -> tuple[pd.Timestamp, pd.Timestamp]:
    """The start of the date's year, month, week or hour; and its last day, or else the start of the next."""
    length = next(name for least, name in PERIODS.items() if width >= pd.Timedelta(least))
    local = date.tz_localize(None)
    period = local.to_period(length)
    last_day = period.end_time.normalize()
    below, above = period.start_time, last_day if last_day >= local else (period + 1).start_time
    return (
        below.tz_localize(date.tz, ambiguous=True, nonexistent="shift_forward"),
        above.tz_localize(date.tz, ambiguous=False, nonexistent="shift_forward"),
    )
