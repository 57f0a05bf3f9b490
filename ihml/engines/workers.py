"""Where a black box is called: in this thread, in the pool's threads, in processes, or on a Dask cluster."""

import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import Any

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from ihml.adapters.outside import Function, OnColumns, Prepared
from ihml.core.choices import Scale
from ihml.core.errors import IhmlError
from ihml.core.rows import Floats
from ihml.engines.threads import cores, in_threads
from ihml.models.model import Model
from ihml.models.pickling import dumps

Build = Callable[[slice], Any]  # gives the table of one batch
IDLE_SECONDS = 60  # after which a worker process ends


@lru_cache(1)
def _libraries(modules: int) -> ThreadpoolController:
    """Looked up again after an import, which may have loaded another."""
    return ThreadpoolController()


@contextmanager
def steady(threads: int) -> Iterator[None]:
    """Keeps a model's last digits the same on every run, and its own threads within ``threads``.

    BLAS splits its sums by the number of threads, and forests add their trees in the order they finish.
    """
    limits = {"blas": 1, "openmp": threads}
    with _libraries(len(sys.modules)).limit(limits=limits), joblib.parallel_config(backend="sequential"):
        yield


def answer(model: Model, table: Any, scale: Scale, columns: Sequence[int] | None, threads: int = 1) -> Floats:
    """The model's prediction, or an error that says what is wrong with it."""
    try:
        with steady(threads):
            values = model(table, scale)
    except IhmlError, MemoryError:
        raise
    except Exception as error:
        raise IhmlError(
            f"The model failed on {table.shape[0]:,} rows ({type(error).__name__}: {error}). "
            "It must give one prediction for each row, also for rows that mix values from several."
        ) from error
    if values.shape != (table.shape[0], model.width):
        raise IhmlError(
            f"The model returned {values.shape[1]} values for each row instead of {model.width}. "
            "Have it return the same outputs for every table."
        )
    if not np.isfinite(values).all():
        raise IhmlError(
            f"The model returned NaN or infinity for {(~np.isfinite(values)).any(axis=1).sum():,} of "
            f"{len(values):,} rows. It must give a number for each row, also for rows that mix values "
            "from several."
        )
    return values if columns is None else values[:, columns]


class Workers:
    """Calls the model from this thread alone, which is safe for any function."""

    def __init__(self, model: Model, n_jobs: int | None) -> None:
        self.model, self.n_jobs = model, n_jobs

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_connection"}

    def predict(
        self, build: Build, batches: list[slice], scale: Scale, columns: Sequence[int] | None = None
    ) -> Floats:
        return np.concatenate(self._run(build, batches, (scale, columns)))

    def _run(self, build: Build, batches: list[slice], question: tuple[Scale, Any]) -> list[Floats]:
        return [answer(self.model, build(batch), *question, cores(self.n_jobs)) for batch in batches]


class Threads(Workers):
    """For models made wholly of scikit-learn's own parts, which several threads may call at once."""

    def _run(self, build: Build, batches: list[slice], question: tuple[Scale, Any]) -> list[Floats]:
        import sklearn

        settings = sklearn.get_config()  # each thread has its own

        def task(batch: slice) -> Floats:
            with sklearn.config_context(**settings):
                return answer(self.model, build(batch), *question)

        with steady(1):  # the limit on BLAS is shared, so it must outlast every thread's
            return in_threads(task, batches, self.n_jobs)


class Processes(Workers):
    """Each process has its own copy of the model, so the user's code need not be thread-safe."""

    received: Model  # in a worker

    @cached_property
    def _connection(self) -> Any:
        from joblib.externals import loky

        payload = (dumps(self.model),)
        return loky.ProcessPoolExecutor(
            cores(self.n_jobs), timeout=IDLE_SECONDS, initializer=_receive, initargs=payload
        )

    def _run(self, build: Build, batches: list[slice], question: tuple[Scale, Any]) -> list[Floats]:
        from concurrent.futures.process import BrokenProcessPool

        if len(batches) == 1:
            return super()._run(build, batches, question)
        futures = (self._connection.submit(_answer_here, build(batch), *question) for batch in batches)
        try:
            return in_order(futures, 2 * cores(self.n_jobs), lambda future: future.result())
        except BrokenProcessPool as error:
            del self._connection
            raise IhmlError("A process that was running the model died. Try n_jobs=1.") from error


def _receive(payload: bytes) -> None:
    Processes.received = pickle.loads(payload)


def _answer_here(*arguments: Any) -> Floats:
    return answer(Processes.received, *arguments)


def in_order(futures: Iterator[Any], window: int, result: Callable[[Any], Floats]) -> list[Floats]:
    """The results, with no more than ``window`` batches under way, and so in memory."""
    waiting: deque[Any] = deque()
    results = []
    for future in futures:
        waiting.append(future)
        if len(waiting) >= window:
            results.append(result(waiting.popleft()))
    return results + [result(future) for future in waiting]


def thread_safe(part: Any) -> bool:
    """Whether the model holds no code but scikit-learn's, NumPy's and SciPy's."""
    if isinstance(part, Prepared):
        return thread_safe(part.parts)
    if isinstance(part, OnColumns | Function):
        return isinstance(part, OnColumns) and thread_safe(part.step)
    if isinstance(part, dict | list | tuple):
        return all(map(thread_safe, part.values() if isinstance(part, dict) else part))
    if isinstance(part, type | np.ufunc) or not (
        callable(part) or hasattr(part, "predict") or hasattr(part, "fit")
    ):
        return True
    trusted = str(getattr(part, "__module__", "")).partition(".")[0] in ("numpy", "scipy", "sklearn")
    return trusted and (callable(part) or thread_safe(getattr(part, "__dict__", {})))
