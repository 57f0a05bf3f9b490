"""One pool of threads for every engine. Results never depend on how many there are."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import joblib

PREFIX = "ihml-pool"


@cache
def cores(n_jobs: int | None) -> int:
    """All that this process may use by default; -1 is all too, and -2 all but one."""
    available = joblib.cpu_count()
    return available if n_jobs is None else max(1, n_jobs if n_jobs > 0 else available + 1 + n_jobs)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(threads, PREFIX)


def threaded_map[T, R](function: Callable[[T], R], items: Iterable[T], n_jobs: int | None) -> Iterator[R]:
    """``map(function, items)``, on several cores where the function releases the GIL."""
    tasks = list(items)
    nested = threading.current_thread().name.startswith(PREFIX)
    if nested or len(tasks) < 2 or cores(n_jobs) == 1:
        return map(function, tasks)
    return _pool(cores(n_jobs), os.getpid()).map(function, tasks)


def in_threads[T, R](function: Callable[[T], R], items: Iterable[T], n_jobs: int | None) -> list[R]:
    return list(threaded_map(function, items, n_jobs))


def spans(count: int, size: int) -> list[slice]:
    """``range(count)`` in consecutive slices of at most ``size``."""
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
