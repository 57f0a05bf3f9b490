"""What a build tells its kernel. It travels in one message, so no path and no table is left in a file."""

import importlib
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ihml.core.errors import IhmlError
from ihml.report.run.memory import reserve_buffers
from ihml.report.run.painter import Painter
from ihml.report.settings import Settings


@dataclass
class Session:
    settings: Settings  # with the inputs' real paths, which the report never states
    parameters: dict[str, Any]  # what papermill injects in their place
    folder: Path  # in which the report is put together
    shipment: bytes | None  # the explainers that `build_report` was given
    book: Any = None  # which the first chapter opens, and the others share
    painter: Painter | None = None
    blocks: list[Any] | None = None  # where a page goes that is made without a kernel


running: Session | None = None


def exited(doing: str, code: str) -> IhmlError:
    return IhmlError(
        f"{doing} did not finish: the model or a template called sys.exit({code[:200]}). "
        "`--traceback` shows where."
    )


def begin(kernel: Any) -> None:
    """Take the session from the message that the kernel is answering."""
    from ihml.engines.threads import cores  # loads NumPy, which the command itself does without

    global running
    running = session = pickle.loads(kernel.get_parent()["buffers"][0])
    reserve_buffers()
    importlib.import_module("ihml.report.book")  # first, since the renderer is loading on the other core
    session.painter = Painter(helped=cores(session.settings.n_jobs) > 1)
