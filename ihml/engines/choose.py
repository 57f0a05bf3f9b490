"""Pick the fastest engine that agrees with the model's own predictions."""

from ..models.model import Model
from ..rows import Rows
from .base import Engine
from .blackbox import BlackBox


def choose_engine(
    model: Model, rows: Rows, *, engine: str = "auto", n_jobs: int | None = None, scheduler: str | None = None
) -> Engine:
    """``engine`` is "auto", or "black box" to leave the model's structure unread."""
    return BlackBox(model)
