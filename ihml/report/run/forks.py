"""Forked copies of the kernel, which give the other cores something to do during a build on Linux."""

import os
import sys
import warnings
from collections.abc import Callable

import numpy as np

from ihml.engines.base import Output
from ihml.engines.threads import cores
from ihml.explainer import Explainer
from ihml.report.run import session


def usable_cores(n_jobs: int | None) -> int:
    return cores(n_jobs) if session.running and sys.platform == "linux" else 1


def forked(job: Callable[[], object]) -> int:
    """The process id of a copy that does the job, and ends with status 0 if that went well."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child:
        return child
    status = 1
    try:
        warnings.simplefilter("ignore")  # a copy cannot use the kernel's output channel
        job()
        status = 0
    finally:
        os._exit(status)


def compile_ahead(explainers: list[Explainer]) -> None:
    """Have a copy put the tree kernels that are needed last into Numba's cache, if they are not there."""
    trees = (ex for ex in explainers if ex.engine.name in ("trees", "sum"))
    ex = next((one for one in trees if one.engine.adds_up(one.output(None))), None)
    if ex is not None and usable_cores(ex.n_jobs) > 1:
        row, out = ex.sampling.sample(1), Output(ex.model.additive_scale, ex.outputs[:1])
        forked(
            lambda: (
                ex.engine.shapley(row, row, out, np.arange(len(row.names))),
                ex.engine.walk(row, row, out, fixed=False),
            )
        )
