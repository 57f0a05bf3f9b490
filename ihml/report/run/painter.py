"""Save figures. Drawing is much of a build's time, so a second process shares it."""

import gc
import importlib
import pickle
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cloudpickle

MOST_WAITING = 8


def save(figure: Any, file: Path) -> None:
    from ihml.plots import files  # late, since the command imports this module and draws nothing

    files.save(figure, file)


class Painter:
    """Hands figures to a helper, which ends when its input does. What that cannot draw is drawn here."""

    def __init__(self, *, helped: bool = False) -> None:
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        self.helper = subprocess.Popen(command, stdin=pipe, stdout=pipe) if helped else None
        self.courier = ThreadPoolExecutor(1)
        self.sent: list[tuple[Future[bool], Any, Path]] = []

    def paint(self, figure: Any, file: Path) -> None:
        file.with_suffix(".svg").touch()  # the renderer checks for it long before it opens it
        self.sent = [one for one in self.sent if not (one[0].done() and one[0].result())]
        if self.helper and len(self.sent) < MOST_WAITING:
            try:
                parcel = cloudpickle.dumps((figure, file.resolve()))
            except Exception:  # an author's figure may hold anything
                save(figure, file)
            else:
                self.sent.append((self.courier.submit(self._deliver, parcel), figure, file.resolve()))
        else:
            save(figure, file)

    def _deliver(self, parcel: bytes) -> bool:
        assert self.helper and self.helper.stdin and self.helper.stdout
        try:
            self.helper.stdin.write(parcel)
            self.helper.stdin.flush()
        except OSError:
            return False
        return bool(self.helper.stdout.read(1))

    def wait(self) -> None:
        while self.sent:
            delivery, figure, file = self.sent.pop()
            if delivery.cancel() or not delivery.result():
                save(figure, file)


if __name__ == "__main__":
    gc.disable()
    for module in ("ihml.plots.files", "ihml.plots.axes", "pandas"):  # while the kernel loads the model
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        save(*pickle.load(sys.stdin.buffer))
        replies.write(b".")
        replies.flush()
