"""A model, its data, and which output is explained."""

import copy
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ihml.core.choices import Scale, Transform
from ihml.core.errors import IhmlError, NotApplicable, require_choice, require_count, unknown
from ihml.core.features import Feature, kind_of
from ihml.core.labels import Labels, decimal_places, year_columns
from ihml.core.outcomes import Rule
from ihml.core.rows import Floats, Ints, Rows, RowSelection, Table, as_selection
from ihml.core.subject import Subject
from ihml.engines.base import Engine, Output
from ihml.engines.blackbox import BlackBox
from ihml.engines.choose import choose_engine, workers
from ihml.models.adapt import ASK_FOR_PREDICT, adapt
from ihml.models.calling import require_fitted
from ihml.models.chain import Roles
from ihml.models.conform import Conformer
from ihml.models.failures import attempt, explained, probe_rows
from ihml.models.frames import file_notes, name_of, with_index
from ihml.models.names import find_column, matches
from ihml.models.outside import Outside, as_steps, unused_columns, with_steps
from ihml.models.owner_scores import Reproduced, read_out_of_fold, reproduce
from ihml.models.target import decoded, read_exposure, read_target, read_weights, split_target
from ihml.models.unwrap import default_name
from ihml.sampling import Sampling, require_background, snap_outputs


class Explainer:
    """A fitted model with the table on which it is explained.

    The methods for tables take one as their first argument.

    Parameters
    ----------
    model : object
        A fitted model, or a function of a DataFrame.
    X : table
        A pandas or polars DataFrame, an array or a sparse matrix. Columns that the model does not use are not
        features.
    y : array-like or str, optional
        The target's values, matched by position, or the name of its column in ``X``.
    name : str, optional
        What tables and figures call the model.
    predict : callable, optional
        ``predict(model, X)``, called in place of the model's own method.
    prepare : list, optional
        What was done to the table before the model was fitted, in order: fitted steps such as a scaler, and
        functions of a DataFrame. A step that names only some columns is applied to those.
    codes : dict, optional
        By column, the number that the model was given for each word; for the target too.
    target_transform : {"log", "log1p", "log2", "log10", "sqrt"}, optional
        The function of the target that the model predicts. It is undone, so results are in the target's
        units.
    output : object, optional
        The class to explain. By default the second of two classes, or each of three or more.
    features : list of str, optional
        The model's columns, where it does not declare them. Listing them also keeps the table's dummies
        apart, which are otherwise one feature.
    background : {"auto", "all"}, int or table, default "auto"
        The rows over which predictions are averaged: as many of ``X`` as the sampling budget allows, all of
        them (no method then samples rows), a number of them, or another table.
    weights : str, optional
        The column of ``X`` that holds sample weights.
    exposure : str, optional
        The column of ``X`` that multiplies the model's rate, such as the years that a policy ran.
    exposure_as : {"offset", "rate"}, optional
        Whether the model was fitted with the log of the exposure as an offset, or to the target divided by
        the exposure.
    id_column : str, optional
        The column of ``X`` that says whose row it is. If ids repeat, intervals resample whole ids.
    time_column : str, optional
        The column of ``X``, or its index, that dates the rows. Intervals then resample runs of time.
    predictions : str, optional
        The column of ``X`` that holds your own scores. It is an error if ihml cannot reproduce them.
    out_of_fold : str, optional
        The column of ``X`` with each row's prediction from a fit that left the row out. For two classes, it
        holds the probability of the explained one.
    threshold : float, optional
        For two classes: a row is selected if the explained class has at least this probability. By default,
        the model's own cut-off, else 0.5.
    seed : int, default 0
        The seed of every random draw.
    names : dict, optional
        Display names by column.
    units : dict, optional
        Units by column. A currency sign goes before its number.
    levels : dict, optional
        By column, your words for its levels or classes, as in ``{"hormon": {0: "none", 1: "therapy"}}``.
    row : str or pair of str, optional
        What a row is, such as "patient"; with its plural, if that does not just add an s.
    effort : float, default 1.0
        A factor on every sampling budget.
    engine : {"auto", "black box"}, default "auto"
        "black box" only calls the model, and does not read its trees or coefficients.
    n_jobs : int, optional
        How many cores to use. By default all, but a model that may not be thread-safe gets one.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then call a black-box model.

    Attributes
    ----------
    name : str
        What tables and figures call the model.
    features : tuple of str
        The model's columns, without the exposure.
    classes : tuple
        A classifier's classes; empty for a regressor.
    outputs : tuple of int
        The positions in ``classes`` of the explained classes; ``(0,)`` for a regressor.
    X : pandas.DataFrame
        The model's columns.
    y : numpy.ndarray or None
        The target: numbers, or positions in ``classes``. It is NaN in rows that lack it.
    table : pandas.DataFrame
        The whole table, with the columns that the model does not use.
    target : str or None
        The name of what the model predicts.
    has_target : bool
        Whether any row has a target.
    labels : Labels
        The wording of columns: ``name(column)``, ``axis(column)`` with the unit, ``value(column, value)``,
        ``level(column, value)`` for a sentence, and ``counted(n)`` for rows.
    subject : Subject
        The wording of the output: ``quantity``, ``unit``, ``target_name``, ``class_name`` and
        ``amount(value)``.
    notes : tuple of str
        Sentences on what was respelt, left out or not matched between the model and the table.
    reproduced : Reproduced or None
        The record of the check against ``predictions``; None if there was none.
    seed : int
        The seed of every random draw.
    engine : Engine
        How predictions are computed: its ``name``, and the ``reason`` why it was chosen.

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ex = ihml.Explainer(LinearRegression().fit(X, y), X, y, name="Linear")
    >>> ex
    <Explainer 'Linear': 442 rows, 10 features, linear engine>
    >>> ex.features[:3]
    ('age', 'sex', 'bmi')
    """

    def __init__(
        self,
        model: Any,
        X: Table,
        y: str | ArrayLike | None = None,
        *,
        name: str | None = None,
        predict: Callable[..., Any] | None = None,
        prepare: Any = None,
        codes: Mapping[str, Mapping[Any, float]] | None = None,
        target_transform: Transform | None = None,
        output: Any = None,
        features: Sequence[Any] | None = None,
        background: Literal["auto", "all"] | int | Table = "auto",
        weights: str | None = None,
        exposure: str | None = None,
        exposure_as: Literal["offset", "rate"] | None = None,
        id_column: str | None = None,
        time_column: str | None = None,
        predictions: str | None = None,
        out_of_fold: str | None = None,
        threshold: float | None = None,
        seed: int = 0,
        names: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
        levels: Mapping[str, Mapping[Any, str]] | None = None,
        row: str | tuple[str, str] | None = None,
        effort: float = 1.0,
        engine: Literal["auto", "black box"] = "auto",
        n_jobs: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        require_count("seed", seed, least=0)
        require_choice("engine", engine, ("auto", "black box"))
        require_background(background)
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
        self.out_of_fold = column(out_of_fold, "out_of_fold")
        described = with_index(table, X)
        self.id_column, self.time_column = (
            None if name is None else find_column(described, name_of(name), f"{role} column")
            for name, role in ((id_column, "id"), (time_column, "time"))
        )
        others = [self.target_column, self.weights, self.exposure, self.predictions, self.out_of_fold]
        reserved = unused_columns(model, table, others, [self.id_column, self.time_column], bool(prepare))
        features = None if features is None else list(map(name_of, features))
        outside = Outside(as_steps(prepare), codes or {}, target_transform).checked(table, target)
        self._target_codes = None if target is None else outside.codes.get(str(target.name))
        self.name = name or default_name(model)
        if predict is None:
            require_fitted(model)
        roles = Roles(
            features, reserved, self.target_column, predict is not None, [*(names or ()), *(units or ())]
        )
        model = with_steps(model, table, outside, roles)
        adapted = adapt(
            model,
            X,
            table,
            target,
            predict=predict,
            output=output,
            features=features,
            reserved=reserved,
            exposure=self.exposure,
            exposure_as=exposure_as,
            target_codes=self._target_codes,
        )
        self.model, self.conformer, table = adapted.model, adapted.conform, with_index(adapted.table, X)
        self._notes = (*adapted.notes, *file_notes(X))
        self._training: pd.DataFrame | None = None  # the table that `on` was called from
        self._output = output
        # What the model predicts: the target, a function of it that the formula names, or a score.
        self.target = self.model.score or self.target_column
        self._target_function = adapted.target_function
        if self._target_function:
            self.target = f"{self._target_function}({self.target_column})"
        self.features = tuple(column for column in self.model.columns if column != self.exposure)
        labels = Labels(
            dict(names or {}), dict(units or {}), year_columns(table), places=decimal_places(table)
        )
        self.labels = labels.worded(levels or {}, row)
        self.seed, self.effort, self.n_jobs = seed, effort, n_jobs
        self.outputs = self._outputs(None if self.model.picks_output else output)
        self.rule = self._rule(threshold)
        self.given_scores: Floats | None = None  # which are scored in place of the model's own
        self.cache: dict[Hashable, Any] | None = None  # a book lends its own, to compute each result once
        self.sampling = Sampling(self, background)
        self._load(table, Rows(adapted.X, read_weights(table, self.weights)), target)
        self.engine: Engine = choose_engine(
            self.model, self.rows, engine=engine, n_jobs=n_jobs, scheduler=scheduler
        )
        self.reproduced = self._reproduce()

    def _rule(self, threshold: float | None) -> Rule | None:
        """How probabilities of two classes become a decision. None for a model that votes on it."""
        if threshold is not None:
            if len(self.classes) != 2:
                raise IhmlError("A threshold goes with a model of two classes. Leave it out.")
            if isinstance(threshold, bool) or not (isinstance(threshold, Real) and 0 < threshold < 1):
                raise IhmlError(f"threshold must be a probability between 0 and 1, not {threshold!r}.")
            return Rule(self.outputs[0], float(threshold))
        if len(self.classes) != 2 or self.model.decide:
            return None
        # At a tie, `predict` chooses the first class.
        return Rule(0, 0.5) if self.model.threshold is None else Rule(1, self.model.threshold)

    @property
    def threshold(self) -> float | None:
        """The cut-off on the explained one of two classes: yours, else the model's own, else 0.5."""
        if self.rule is None:
            return None
        return self.rule.threshold if self.rule.output == self.outputs[0] else 1 - self.rule.threshold

    def cross_validated(self) -> Explainer:
        """Score the ``out_of_fold`` column in place of the model's own predictions.

        Returns
        -------
        Explainer
            For `performance` and the other scores. Methods that ask about new rows still call the model.
        """
        if self.out_of_fold is None:
            raise NotApplicable("No out-of-fold scores were given. Name their column: out_of_fold.")
        other = self._relabelled(table="the out-of-fold predictions" * bool(self.labels.table))
        own = self.engine.predict(self.rows, self.output(every_class=True))
        other.given_scores = read_out_of_fold(
            self.table[self.out_of_fold], own, self.outputs[0], self.classes
        )
        return other

    def _reproduce(self) -> Reproduced | None:
        """The model itself is called, on every row. A later table need not have the column."""
        found = matches(filter(None, [self.predictions]), self.table.columns)
        if not found:
            return None
        model, every = BlackBox(workers(self.model, self.n_jobs, None)), tuple(range(self.model.width))
        scores = self.table[found[str(self.predictions)]]
        if self.classes and scores.nunique() <= len(self.classes) and scores.dtype.kind != "f":
            scores = decoded(scores, self._target_codes, self.classes)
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
            self.y = read_target(
                decoded(target, self._target_codes, self.classes), self.classes, self._target_function
            )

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

    def _copy(self) -> Explainer:
        other = copy.copy(self)
        other.sampling = Sampling(
            other if self.sampling.ex is self else self.sampling.ex, self.sampling.chosen
        )
        other.cache = None if self.cache is None else {}
        return other

    def _compared_with(self, training: Explainer) -> Explainer:
        """This table's rows, explained against the background of the training table."""
        other = self._copy()
        other.sampling = training.sampling
        return other

    def _relabelled(self, **wording: Any) -> Explainer:
        other = self._copy()
        other.labels = replace(self.labels, **wording)
        return other

    def _weighted(self, weights: Floats) -> Explainer:
        """The same rows with other weights. Those of weight zero count nowhere."""
        other = self._copy()
        other.rows = Rows(self.X, weights)
        return other

    def _timed(self, time: str | None) -> Explainer:
        """The same with this time column, if one is given."""
        return self if time is None else self._with(time_column=find_column(self.table, time, "time column"))

    def _with(self, **attributes: Any) -> Explainer:
        """A copy with these attributes; itself, with its remembered results, if it has them already."""
        if all(getattr(self, name) == value for name, value in attributes.items()):
            return self
        other = self._copy()
        vars(other).update(attributes)
        return other

    def _remembering(self) -> Explainer:
        """An explainer that computes each result once."""
        if self.cache is not None:
            return self
        other = self._copy()
        other.cache = {}
        return other

    def on(self, X: Table, y: str | ArrayLike | None = None) -> Explainer:
        """Put the same model on another table, such as the test data.

        Parameters
        ----------
        X : table
            The new rows, with the model's columns.
        y : array-like or str, optional
            Their target, or the name of its column. It is not taken over from this explainer.

        Returns
        -------
        Explainer
            A new explainer with the same settings, ``id_column`` and ``time_column`` among them.

        Examples
        --------
        >>> import ihml
        >>> import pandas as pd
        >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
        >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
        >>> ex.on(pd.DataFrame({"area": [60], "age": [5]})).predict().tolist()
        [115.0]
        """
        other, table = self._relabelled(table="", rows={}), self.conformer.frame(X)
        other._notes, other._training = file_notes(X), self.X
        other.out_of_fold = other.given_scores = None
        rows = Rows(self.conformer(table), read_weights(table, self.weights))
        other._load(with_index(table, X), rows, split_target(table, y, self._output))
        probe = probe_rows(other.X)
        if isinstance(answer := attempt(self.model.respond, probe), Exception):
            raise explained(answer, self.model.respond, probe, ASK_FOR_PREDICT) from answer
        other.reproduced = other._reproduce()
        return other

    def among(self, positions: Ints) -> Explainer:
        """Keep some of the rows, under their old row numbers and without the target.

        Parameters
        ----------
        positions : numpy.ndarray of int
            The 0-based positions of the rows to keep.

        Returns
        -------
        Explainer
            A new explainer, whose grids come from those rows alone.

        Examples
        --------
        >>> import ihml
        >>> import pandas as pd
        >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
        >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
        >>> ex.among(X.index[X["age"] < 25].to_numpy()).X["area"].tolist()
        [70, 110]
        """
        other, weights = self._copy(), self.rows.weights[positions]
        other._load(self.table, self.rows.take(positions, weights if weights.any() else weights + 1), None)
        return other

    def for_output(self, output: Any) -> Explainer:
        """Explain another class of the same model.

        Parameters
        ----------
        output : object or list
            A class, or a list of classes.

        Returns
        -------
        Explainer
            A new explainer on the same table.

        Examples
        --------
        >>> import ihml
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> ex = ihml.Explainer(GaussianNB().fit(X, y), X, y)
        >>> ex.outputs, ex.for_output(2).outputs
        ((0, 1, 2), (2,))
        """
        other = self._copy()
        other.outputs, other.cache = self._outputs(output), self.cache
        return other

    def against(self, background: Literal["auto", "all"] | int | Table) -> Explainer:
        """Average over another background.

        Parameters
        ----------
        background : {"auto", "all"}, int or table
            As in `Explainer`.

        Returns
        -------
        Explainer
            A new explainer on the same table.

        Examples
        --------
        >>> import ihml
        >>> import pandas as pd
        >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
        >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
        >>> ihml.shapley(ex.against(X[X["age"] < 25]), rows=[0]).baseline
        165.0
        """
        require_background(background)
        other = self._copy()
        other.sampling.chosen = background
        return other

    @property
    def X(self) -> pd.DataFrame:
        """The model's columns."""
        return self.rows.frame

    @property
    def notes(self) -> tuple[str, ...]:
        """What was respelt, left out or not matched between the model and the table, as sentences."""
        return (*self._notes, *self.conformer.notes(self.table, self._training, self.labels.privacy))

    @property
    def classes(self) -> tuple[Any, ...]:
        """A classifier's classes; empty for a regressor."""
        return self.model.classes

    def feature(self, name: Any) -> Feature:
        """Describe one of the model's columns.

        Parameters
        ----------
        name : str
            The column.

        Returns
        -------
        Feature
            Its ``name``, its ``kind``, and whether it is ``categorical``.

        Examples
        --------
        >>> import ihml
        >>> import pandas as pd
        >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
        >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
        >>> ex.feature("area").categorical
        False
        """
        name = str(name)
        require_choice("feature", name, self.model.columns)
        return Feature(name, kind_of(self.X[name]))

    def _exposures(self, rows: Rows) -> Floats:
        """Each row's exposure, or 1."""
        return read_exposure(rows.frame, self.exposure)

    @property
    def has_target(self) -> bool:
        """Whether any row has a target."""
        return self.y is not None and not np.isnan(self.y).all()

    def require_target(self, method: str) -> Floats:
        """Give the target, or raise `NotApplicable` if there is none.

        Parameters
        ----------
        method : str
            What needs it, for the message.

        Returns
        -------
        numpy.ndarray
            The attribute ``y``.
        """
        if self.y is None or not self.has_target:
            raise NotApplicable(f"{method} needs the true values of the target, and none were given.")
        return self.y

    def output(self, scale: str | None = "response", *, every_class: bool = False) -> Output:
        """Say what to ask the engine for.

        Parameters
        ----------
        scale : {"response", "link"} or None, default "response"
            None means the scale on which the model is additive.
        every_class : bool, default False
            Whether to ask for the classes that are not explained too.

        Returns
        -------
        Output
            The scale and the model's output columns.
        """
        require_choice("scale", scale, (None, "response", "link"))
        chosen: Scale = "link" if (scale or self.model.additive_scale) == "link" else "response"
        return Output(chosen, tuple(range(self.model.width)) if every_class else self.outputs)

    def subjects(self, out: Output) -> list[Subject]:
        """Say what each output column is about.

        Parameters
        ----------
        out : Output
            The scale and the model's output columns.

        Returns
        -------
        list of Subject
            One for each column.
        """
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
        """The subject of a result that covers all classes at once."""
        return replace(self.subject, output=None)

    def cases(self, rows: Any) -> Rows:
        """Find the rows to explain.

        Parameters
        ----------
        rows : int, list of int, table or None
            Positions in ``X``, a boolean mask, a table of new rows, or None for every row.

        Returns
        -------
        Rows
            Those rows, with their weights and positions.
        """
        if rows is None:
            return self.rows
        if np.ndim(rows := as_selection(rows, self.table.columns)) == 2:
            return Rows(self.conformer(self.conformer.frame(rows)))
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
        """Predict the explained output.

        Parameters
        ----------
        rows : int, list of int or table, optional
            0-based positions in ``ex.X``, a boolean mask, or a table of new rows. By default, every row.
        scale : {"response", "link"}, default "response"
            The prediction or probability itself, or its log-odds, logarithm or class margin.

        Returns
        -------
        numpy.ndarray
            One value for each row, or a column for each class where several are explained.

        Examples
        --------
        >>> import ihml
        >>> import pandas as pd
        >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
        >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
        >>> ex.predict([0, 3]).tolist()
        [70.0, 200.0]
        """
        out = self.output(scale)
        values = snap_outputs(self, self.engine.predict(self.cases(rows), out), out)
        return values[:, 0] if len(self.outputs) == 1 else values
