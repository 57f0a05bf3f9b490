"""Time and peak memory of a call or a command."""

import contextlib
import gc
import io
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import psutil

REPEATED_UNDER = 3.0  # seconds: a quicker call gets the best of three


class Run(NamedTuple):
    seconds: float
    megabytes: float
    value: Any = None

    @property
    def time(self) -> str:
        return f"{self.seconds:.3g} s" if self.seconds >= 1 else f"{1000 * self.seconds:.3g} ms"

    def __str__(self) -> str:
        return f"{self.time}, {self.megabytes:,.0f} MB"


@contextlib.contextmanager
def watching(size: Callable[[], int], every: float) -> Iterator[list[int]]:
    sizes, done = [size()], threading.Event()

    def watch() -> None:
        while not done.wait(every):
            with contextlib.suppress(psutil.Error):
                sizes.append(size())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield sizes
    finally:
        done.set()
        watcher.join()


def timed(call: Callable[[Any], Any], prepare: Callable[[], Any] = lambda: None, most: int = 3) -> Run:
    """Each run gets a fresh ``prepare()``, outside the clock, so none can reuse another's results."""
    runs: list[Run] = []
    while len(runs) < most and (len(runs) < 1 or runs[-1].seconds < REPEATED_UNDER):
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            prepared = prepare()
            gc.collect()
            with watching(lambda: psutil.Process().memory_info().rss, 0.01) as sizes:
                start = time.perf_counter()
                value = call(prepared)
                seconds = time.perf_counter() - start
        runs.append(Run(seconds, (max(sizes) - sizes[0]) / 1e6, value))
    return best(runs)


def command(*arguments: object, cwd: object = None, **variables: str) -> Run:
    """Python with these arguments. Memory is that of all its processes, with shared pages counted once."""
    start, words = time.perf_counter(), [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(words, cwd=cwd, env=os.environ | variables, stdout=subprocess.DEVNULL)
    root = psutil.Process(process.pid)

    def size() -> int:
        memories = [one.memory_full_info() for one in (root, *root.children(recursive=True))]
        return sum(getattr(memory, "pss", memory.rss) for memory in memories)

    with watching(size, 1.0) as sizes:
        failed = process.wait()
        seconds = time.perf_counter() - start
    if failed:
        raise SystemExit(f"Failed: {' '.join(words)}")
    return Run(seconds, max(sizes) / 1e6)


def in_turns(*commands: Callable[[], Run]) -> list[Run]:
    """The best of three for each. They take turns, so that a slow spell of the machine meets them all."""
    rounds = [[run() for run in commands] for _ in range(3)]
    return [best(runs) for runs in zip(*rounds, strict=True)]


def best(runs: Sequence[Run]) -> Run:
    return Run(min(run.seconds for run in runs), max(run.megabytes for run in runs), runs[0].value)


def ratio(theirs: Run, ours: Run) -> str:
    times = theirs.seconds / ours.seconds
    return f"{times:.0f}x" if times >= 10 else f"{times:.1f}x"
