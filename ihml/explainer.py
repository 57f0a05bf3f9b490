"""A model, its data, and which output is explained."""

import copy
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from ihml.core.choices import Scale
from ihml.core.errors import IhmlError, NotApplicable, require_choice, require_count, unknown
from ihml.core.features import Feature, describe
from ihml.core.rows import Floats, Ints, Rows, RowSelection, Table
from ihml.core.subject import Subject
from ihml.core.wording import Labels, year_columns
from ihml.engines.base import Engine, Output
from ihml.engines.blackbox import BlackBox
from ihml.engines.choose import choose_engine, workers
from ihml.models.adapt import ASK_FOR_PREDICT, adapt
from ihml.models.conform import Conformer
from ihml.models.failures import attempt, explained, probe_rows
from ihml.models.frames import FILE_NOTES, name_of
from ihml.models.names import find_column, matches
from ihml.models.owner_scores import Reproduced, reproduce
from ihml.models.target import read_target, read_weights, split_target
from ihml.models.unwrap import default_name
from ihml.sampling import Sampling, snap_outputs


class Explainer:
    """A fitted model with the table on which it is explained.

    Parameters
    ----------
    model : a fitted model, or a function of a DataFrame.
    X : the table: pandas, polars or NumPy. Columns that the model does not use are left out.
    y : the target's values, or the name of its column in ``X``.
    name : what tables and figures call the model.
    predict : ``predict(model, X)`` overrides how the model is called.
    output : the class to explain. Default: the second of two classes, and each of three or more.
    features : the model's columns, where it does not declare them.
    background : what means run over: "auto", "all", a number of rows, or a table.
    weights, exposure : names of columns in ``X``.
    exposure_as : "offset" if the log of the exposure was one in the fit, "rate" if the target was divided by
        it.
    predictions : the column of ``X`` that holds your own scores, which ihml must reproduce.
    seed : the source of every random draw.
    names, units : display names and units by column; a currency sign goes before its number.
    effort : multiplies every sampling budget.
    engine : "auto", or "black box" to leave the model's structure unread.
    n_jobs : cores to use; all by default.
    scheduler : the address of a Dask scheduler that takes the black box's model calls.
    """

    def __init__(
        self,
        model: Any,
        X: Any,
        y: Any = None,
        *,
        name: str | None = None,
        predict: Callable[..., Any] | None = None,
        output: Any = None,
        features: Sequence[Any] | None = None,
        background: Literal["auto", "all"] | int | Table = "auto",
        weights: str | None = None,
        exposure: str | None = None,
        exposure_as: Literal["offset", "rate"] | None = None,
        predictions: str | None = None,
        seed: int = 0,
        names: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
        effort: float = 1.0,
        engine: Literal["auto", "black box"] = "auto",
        n_jobs: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        require_count("seed", seed, least=0)
        require_choice("engine", engine, ("auto", "black box"))
        if isinstance(background, str):
            require_choice("background", background, ("auto", "all"))
        elif np.isscalar(background):
            require_count("background", background)
        if not 0 < effort < math.inf:
            raise IhmlError(f"effort must be a positive number, not {effort!r}.")
        require_choice("exposure_as", exposure_as, (None, "offset", "rate"))
        if exposure_as is not None and exposure is None:
            raise IhmlError(
                "exposure_as says how an exposure enters the model. Name its column too: exposure."
            )
        table = Conformer((), {}).frame(X)
        target = split_target(table, y, output)

        def column(name: Any, role: str) -> str | None:
            return None if name is None else find_column(table, name_of(name), f"{role} column")

        self.target_column: str | None = None if target is None else target.name
        self.weights, self.exposure = column(weights, "weights"), column(exposure, "exposure")
        self.exposure_as, self.predictions = exposure_as, column(predictions, "predictions")
        adapted = adapt(
            model,
            X,
            table,
            target,
            predict=predict,
            output=output,
            features=None if features is None else list(map(name_of, features)),
            reserved=list(filter(None, [self.target_column, self.weights, self.exposure, self.predictions])),
            exposure=self.exposure,
            exposure_as=exposure_as,
        )
        self.model, self.conformer, table = adapted.model, adapted.conform, adapted.table
        self._notes = (*adapted.notes, *file_notes(X))
        self._training: pd.DataFrame | None = None  # the table that `on` was called from
        self._output = output
        # What the model predicts: the target, a function of it that the formula names, or a score.
        self.target = self.model.score or self.target_column
        self._target_function = adapted.target_function
        if self._target_function:
            self.target = f"{self._target_function}({self.target_column})"
        self.features = tuple(column for column in self.model.columns if column != self.exposure)
        self.name = name or default_name(model)
        self.labels = Labels(dict(names or {}), dict(units or {}), year_columns(table))
        self.seed, self.effort, self.n_jobs = seed, effort, n_jobs
        self.outputs = self._outputs(None if self.model.picks_output else output)
        self.cache: dict[Hashable, Any] | None = None  # a book lends its own, to compute each result once
        self.sampling = Sampling(self, background)
        self._load(table, Rows(adapted.X, read_weights(table, self.weights)), target)
        self.engine: Engine = choose_engine(
            self.model, self.rows, engine=engine, n_jobs=n_jobs, scheduler=scheduler
        )
        self.reproduced = self._reproduce()

    def _reproduce(self) -> Reproduced | None:
        """The model itself is called, on every row. A later table need not have the column."""
        found = matches(filter(None, [self.predictions]), self.table.columns)
        if not found:
            return None
        model, every = BlackBox(workers(self.model, self.n_jobs, None)), tuple(range(self.model.width))
        scores = self.table[found[str(self.predictions)]]
        return reproduce(
            self.model, self.X, scores, lambda scale: model.predict(self.rows, Output(scale, every))
        )

    def __repr__(self) -> str:
        shape = f"{len(self.rows):,} rows, {len(self.features):,} features"
        return f"<Explainer {self.name!r}: {shape}, {self.engine.name} engine>"

    def _load(self, table: pd.DataFrame, rows: Rows, target: pd.Series | None) -> None:
        self.table = table  # with the user's other columns, of which only named ones may reach a book
        self.rows = rows
        # Numbers for a regressor, positions in `classes` for a classifier; NaN where there is none.
        self.y: Floats | None = None
        if target is not None and not self.model.score:
            self.y = read_target(target, self.classes, self._target_function)
        self._described: dict[str, Feature] = {}

    def _as_rows(self, table: pd.DataFrame, weighted: bool = True) -> Rows:
        return Rows(self.conformer(table), read_weights(table, self.weights if weighted else None))

    def _outputs(self, output: Any) -> tuple[int, ...]:
        if not self.classes:
            return (0,)
        if output is None:
            return (1,) if len(self.classes) == 2 else tuple(range(len(self.classes)))
        if isinstance(output, list):
            return tuple(position for label in output for position in self._outputs(label))
        for position, label in enumerate(self.classes):
            if label == output or str(label) == str(output):
                return (position,)
        raise unknown("class", output, self.classes)

    def _copy(self) -> "Explainer":
        other = copy.copy(self)
        other.sampling = Sampling(other, self.sampling.chosen)
        other.cache = None if self.cache is None else {}
        return other

    def _remembering(self) -> "Explainer":
        """An explainer that computes each result once."""
        if self.cache is not None:
            return self
        other = self._copy()
        other.cache = {}
        return other

    def on(self, X: Any, y: Any = None) -> "Explainer":
        """The same model on another table, such as the test data."""
        other, table = self._copy(), self.conformer.frame(X)
        other._notes, other._training = tuple(file_notes(X)), self.X
        other._load(table, self._as_rows(table), split_target(table, y, self._output))
        probe = probe_rows(other.X)
        if isinstance(answer := attempt(self.model.respond, probe), Exception):
            raise explained(answer, self.model.respond, probe, ASK_FOR_PREDICT) from answer
        other.reproduced = other._reproduce()
        return other

    def among(self, positions: Ints) -> "Explainer":
        """Some of the rows, under their old numbers and without the target."""
        other, weights = self._copy(), self.rows.weights[positions]
        other._load(self.table, self.rows.take(positions, weights if weights.any() else weights + 1), None)
        return other

    def for_output(self, output: Any) -> "Explainer":
        """The same model and table, explained for one class, or for a list of them."""
        other = self._copy()
        other.outputs, other.cache = self._outputs(output), self.cache
        return other

    def against(self, background: Literal["auto", "all"] | int | Table) -> "Explainer":
        """The same model and table, with means taken over another background."""
        other = self._copy()
        other.sampling.chosen = background
        return other

    @property
    def X(self) -> pd.DataFrame:
        """The model's columns."""
        return self.rows.frame

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on what was changed, left out or not matched between the model and the table."""
        return (*self._notes, *self.conformer.notes(self.table, self._training, self.labels.privacy))

    @property
    def classes(self) -> tuple[Any, ...]:
        return self.model.classes

    def feature(self, name: Any) -> Feature:
        name = str(name)
        if name not in self._described:
            require_choice("feature", name, self.model.columns)
            self._described[name] = describe(name, self.X[name])
        return self._described[name]

    @property
    def has_target(self) -> bool:
        return self.y is not None and not np.isnan(self.y).all()

    def require_target(self, method: str) -> Floats:
        if self.y is None or not self.has_target:
            raise NotApplicable(f"{method} needs the true values of the target, and none were given.")
        return self.y

    def output(self, scale: str | None = "response", *, every_class: bool = False) -> Output:
        """What to ask the engine for. No ``scale`` means the one on which the model adds up."""
        require_choice("scale", scale, (None, "response", "link"))
        chosen: Scale = "link" if (scale or self.model.additive_scale) == "link" else "response"
        return Output(chosen, tuple(range(self.model.width)) if every_class else self.outputs)

    def subjects(self, out: Output) -> list[Subject]:
        """One for each output column."""
        labels = [self.classes[column] if self.classes else None for column in out.columns]
        return [
            Subject(self.name, one, out.scale, self.model.link, self.target, self.labels) for one in labels
        ]

    @property
    def subject(self) -> Subject:
        """What `predict` gives: its ``quantity`` and ``unit``, and ``amount(value)`` to word one."""
        return self.subjects(self.output())[0]

    @property
    def whole_subject(self) -> Subject:
        """For results that cover all classes at once."""
        return replace(self.subject, output=None)

    def cases(self, rows: Any) -> Rows:
        """The rows to explain: positions in ``X``, a table of new rows, or None for every row."""
        if rows is None:
            return self.rows
        if isinstance(rows, pd.Series) and rows.dtype.kind not in "iub":
            rows = rows.to_frame().T.infer_objects()
        if np.ndim(rows) == 2:
            return self._as_rows(self.conformer.frame(rows), weighted=False)
        positions = np.atleast_1d(np.asarray(rows))
        if positions.dtype == bool and len(positions) == len(self.rows):
            positions = np.flatnonzero(positions)
        if not len(positions) or positions.dtype.kind not in "iu":
            raise IhmlError("rows must be a list of 0-based positions in X, or a table of new rows.")
        outside = positions[(positions < 0) | (positions >= len(self.rows))]
        if len(outside):
            raise IhmlError(f"There is no row {outside[0]}: positions run from 0 to {len(self.rows) - 1}.")
        return self.rows.take(positions.astype(np.intp))

    def predict(self, rows: RowSelection | None = None, *, scale: Scale | None = "response") -> Floats:
        """The explained output for ``rows``: one value each, or one per class where several are explained."""
        out = self.output(scale)
        values = snap_outputs(self, self.engine.predict(self.cases(rows), out), out)
        return values[:, 0] if len(self.outputs) == 1 else values


def file_notes(table: Any) -> Sequence[str]:
    return table.attrs.get(FILE_NOTES, ()) if isinstance(table, pd.DataFrame) else ()
