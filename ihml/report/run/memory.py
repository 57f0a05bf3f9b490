"""Building under a cap on memory. Refused memory, OpenBLAS retries for ever, so that must never happen."""

import os
import sys

from ihml.core.errors import IhmlError

# The address space that the libraries take before any data, and what their threads add for each core.
LEAST, PER_CORE = 1.2e9, 0.15e9
MEND = "Give it more memory, or use fewer rows or a lower effort."


def require_room() -> None:
    if sys.platform != "linux":  # the others enforce no such cap
        return
    import resource

    needed = LEAST + PER_CORE * len(os.sched_getaffinity(0))
    for kind, flag in ((resource.RLIMIT_AS, "-v"), (resource.RLIMIT_DATA, "-d")):
        if 0 <= (cap := resource.getrlimit(kind)[0]) < needed:
            raise IhmlError(
                f"Memory is capped at {cap / 1e9:.1f} GB a process, and a build needs {needed / 1e9:.1f} GB "
                f"before any data. Raise the cap (ulimit {flag})."
            )


def reserve_buffers() -> None:
    """NumPy's and SciPy's OpenBLAS each take a buffer at their first large product, and keep it."""
    import numpy as np
    from scipy.linalg.blas import dgemm

    square = np.ones((256, 256))
    dgemm(1.0, square @ square, square)
