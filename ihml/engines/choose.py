"""Pick the fastest engine that agrees with the model's own predictions."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ihml.adapters import adapter
from ihml.adapters.base import Call
from ihml.adapters.sklearn import KernelMachine, kernel_machine
from ihml.adapters.trees import Unreadable
from ihml.core.errors import IhmlError
from ihml.core.rows import Floats, Rows
from ihml.engines.additive import Additive
from ihml.engines.base import Engine
from ihml.engines.blackbox import BlackBox
from ihml.engines.encoder import Encoder
from ihml.engines.gate import Gate
from ihml.engines.linked import Linked, exposed
from ihml.engines.threads import cores, spans
from ihml.engines.workers import Processes, Threads, Workers, thread_safe
from ihml.engines.wrappers import read
from ihml.models.calling import calls
from ihml.models.model import Model
from ihml.models.outputs import numeric_call

KERNEL_CELLS = 1 << 20
STRUCTURES = {"trees": "trees", "linear": "coefficients", "sum": "members"}


def choose_engine(
    model: Model, rows: Rows, *, engine: str = "auto", n_jobs: int | None = None, scheduler: str | None = None
) -> Engine:
    """``engine`` is "auto", or "black box" to leave the model's structure unread."""
    if n_jobs is not None and (not hasattr(n_jobs, "__index__") or n_jobs == 0):
        raise IhmlError(f"n_jobs must be a number of cores, or -1 for all of them, not {n_jobs!r}.")
    if scheduler is not None:
        from ihml.engines.cluster import connect

        connect(scheduler).close()
    gate, encoder = Gate(Workers(model, n_jobs), rows), None
    try:
        encoder = open_up(model, rows)
        if engine == "black box":
            raise Unreadable("the settings ask for that")
        return from_structure(encoder, gate, n_jobs)
    except Unreadable as obstacle:
        reason = f"The model is called for every prediction, because {obstacle}."
    gate.require_repeatable()

    chosen = BlackBox(workers(model, n_jobs, scheduler))
    parts = kernel_machine(encoder.estimator) if encoder and engine == "auto" else None
    if encoder is not None and (encoder.steps or parts) and model.exposure is None:
        try:
            last = last_steps(model, encoder.estimator, parts)
            agrees = gate.passes(BlackBox(Workers(last, n_jobs), encoder))
        except Exception:  # whatever is wrong with the shortcut, the whole Pipeline is right
            agrees = False
        if agrees:
            chosen = BlackBox(workers(last, n_jobs, scheduler), encoder)
        if encoder.steps and agrees:
            reason += " The steps that work column by column run once, which gives the same predictions."
        elif encoder.steps:
            reason += " The whole Pipeline runs each time: running its steps once failed the check."
    chosen.reason = reason
    return chosen


def open_up(model: Model, rows: Rows) -> Encoder:
    if model.overridden:
        raise Unreadable("it comes with its own prediction function")
    if adapter(model.source).is_function:
        raise Unreadable("it is a function, whose structure cannot be read")
    try:
        return Encoder(model.source, rows, model.form)
    except Exception as error:
        raise Unreadable("its steps could not be run one by one") from error


def from_structure(encoder: Encoder, gate: Gate, n_jobs: int | None) -> Engine:
    model = gate.model
    try:
        score = read(encoder, n_jobs)
        for candidate in [score] if model.exposure is None else exposed(score, model.exposure):
            engine = Linked(model, candidate)
            if gate.passes(engine, score.cuts()):
                engine.gapless, engine.reason = gate.gapless, structure_reason(engine, score)
                return engine
    except Unreadable:
        raise
    except IhmlError as error:
        raise Unreadable("it refused the trial rows on which its structure would be checked") from error
    except Exception as error:  # a library's next version may keep its model in any other way
        raise Unreadable(f"its structure is stored in an unknown way ({type(error).__name__})") from error
    raise Unreadable(f"what ihml read of its {STRUCTURES[score.name]} did not reproduce its predictions")


def structure_reason(engine: Linked, score: Additive) -> str:
    reason = (
        f"Answers are worked out from the model’s {STRUCTURES[score.name]}, which reproduced its own "
        "predictions on real rows and on trial rows made from them."
    )
    if not any(isinstance(one, Additive) for one in engine.scales.values()):
        reason += " The prediction is not a plain sum of these, so means are taken row by row."
    return reason


def last_steps(model: Model, estimator: Any, parts: KernelMachine | None = None) -> Model:
    """The model without its column-wise steps."""
    own = calls(parts.machine if parts else estimator)
    respond, margin = numeric_call(own), model.margin and own.margin
    if parts:
        respond, margin = partial(by_kernel, parts, respond), margin and partial(by_kernel, parts, margin)
    return replace(model, source=estimator, respond=respond, margin=margin)


def by_kernel(parts: KernelMachine, call: Call, table: Any) -> Floats:
    table = table.to_numpy(float) if isinstance(table, pd.DataFrame) else table
    pieces = spans(table.shape[0], KERNEL_CELLS // parts.support)
    return np.concatenate([call(parts.kernel(table[piece])) for piece in pieces])


def workers(model: Model, n_jobs: int | None, scheduler: str | None) -> Workers:
    if scheduler is not None:
        from ihml.engines.cluster import Cluster

        return Cluster(model, scheduler)
    if not model.overridden and thread_safe(model.source):
        return Threads(model, n_jobs)
    # Processes only on request: the user's code may hold connections or a graphics card.
    return (Processes if n_jobs is not None and cores(n_jobs) > 1 else Workers)(model, n_jobs)
