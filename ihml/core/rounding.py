"""Tell rounding from a value: a sum that cancels leaves a trace, which would read as a tiny number."""

import numpy as np
from numpy.typing import ArrayLike

from ihml.core.rows import Floats

ROUNDING = 1e-12  # of a long sum in double precision, beside its largest term


def snap_to_zero(values: ArrayLike, size: ArrayLike) -> Floats:
    """Zero where a value is only the rounding of terms as large as ``size``."""
    return np.where(np.abs(values) <= ROUNDING * np.abs(size), 0.0, values)


def fits_single_precision(values: Floats) -> bool:
    with np.errstate(over="ignore"):
        return np.array_equal(values, values.astype(np.float32))


def rounding_error(predictions: Floats) -> float:
    """Differences up to this size come from the model's rounding, in single precision or in double."""
    # Round numbers fit any precision.
    single = fits_single_precision(predictions) and np.any(predictions * 4 % 1)
    return float(np.abs(predictions).mean()) * (2e-6 if single else ROUNDING)
