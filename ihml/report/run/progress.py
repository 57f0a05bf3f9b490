"""Where a build stands: a bar on a terminal, a line for each stage elsewhere."""

import contextlib
import time
from collections.abc import Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

RENDERING_SECONDS = 3
STEPS_BEFORE_ESTIMATE = 10


class Meter:
    def __init__(self, bar: Progress) -> None:
        self.bar, self.task = bar, bar.add_task("", total=None, left="")
        self.done, self.total, self.start = 0, 0, 0.0

    def expect(self, steps: int) -> None:
        self.total, self.start = steps, time.monotonic()

    def stage(self, text: str) -> None:
        self.bar.update(self.task, description=text)
        if self.bar.disable:
            self.bar.console.out(f"{text} ({self.left})" if self.left else text, highlight=False)

    def step(self) -> None:
        self.done += 1
        self.bar.update(self.task, completed=self.done, total=self.total + 1, left=self.left)

    @property
    def left(self) -> str:
        if self.done < STEPS_BEFORE_ESTIMATE:
            return ""
        seconds = (time.monotonic() - self.start) * (self.total / self.done - 1) + RENDERING_SECONDS
        return f"about {seconds:.0f} s left" if seconds < 90 else f"about {seconds / 60:.0f} min left"


@contextlib.contextmanager
def progress(quiet: bool) -> Iterator[Meter]:
    console = Console(stderr=True, force_jupyter=False, quiet=quiet)
    text = [TextColumn(f"{{task.{field}}}", markup=False) for field in ("description:<32", "fields[left]")]
    columns = (SpinnerColumn(), text[0], BarColumn(), text[1])
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        yield Meter(bar)
