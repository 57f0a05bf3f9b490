"""What a training script did outside its model, as steps around it. The rest of ihml sees one Pipeline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from ihml.adapters.base import Adapter
from ihml.core.errors import IhmlError
from ihml.core.levels import recognised
from ihml.core.wording import MISSING, counted

# What a model may have been fitted to in place of its target, and what undoes it.
TRANSFORMS: dict[str, tuple[Any, Any]] = {
    "log": (np.log, np.exp),
    "log1p": (np.log1p, np.expm1),
    "log2": (np.log2, np.exp2),
    "log10": (np.log10, special.exp10),
    "sqrt": (np.sqrt, np.square),
}


@dataclass(frozen=True, eq=False)
class Prepared:
    """A model behind its ``steps``, whose prediction is the ``transform`` of the target."""

    steps: tuple[Any, ...]
    model: Any
    transform: str | None = None
    notes: tuple[str, ...] = ()
    # By feature, the level of each of the table's own dummies. The table itself lacks that feature.
    gathered: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @cached_property
    def parts(self) -> list[Any]:
        """As a Pipeline would hold them, with scikit-learn's own wrapper for a transformed target."""
        if self.transform is None:
            return [*self.steps, self.model]
        from sklearn.compose import TransformedTargetRegressor
        from sklearn.dummy import DummyRegressor

        forward, inverse = TRANSFORMS[self.transform]
        wrapper = TransformedTargetRegressor(DummyRegressor(), func=forward, inverse_func=inverse)
        wrapper.fit([[0], [0]], [1.0, 2.0])
        wrapper.regressor = wrapper.regressor_ = self.model
        return [*self.steps, wrapper]

    def followed_by(self, step: Any) -> Prepared:
        """With one more step, right before the model."""
        if isinstance(self.model, Prepared):
            return replace(self, model=self.model.followed_by(step))
        return replace(self, steps=(*self.steps, step))


def without_steps(model: Any) -> Any:
    return without_steps(model.model) if isinstance(model, Prepared) else model


class Step(Adapter):
    """It takes its columns by position, so that it can follow a step that gives an array."""

    library = "ihml"

    def __init__(self, taken: Sequence[str]) -> None:
        super().__init__(self)
        self.taken = list(taken)

    def columns(self) -> list[str]:
        return self.taken

    def count(self) -> int:
        return len(self.taken)

    def named(self, table: Any) -> pd.DataFrame:
        return frame_of(table).set_axis(self.taken, axis=1)


class Made(NamedTuple):
    """One column of `Columns`: a copy of its source, its ``codes``, or a dummy of one ``level``."""

    name: str
    source: str
    codes: Mapping[Any, float] | None = None
    level: Any = None


class Columns(Step):
    """Copies, codes and dummies, in the order that the next step takes.

    ``levels`` lists, for each coded source, the values that it had in training.
    """

    def __init__(
        self,
        taken: Sequence[str],
        made: Sequence[Made],
        levels: Mapping[str, Sequence[Any]],
        as_array: bool = False,
    ) -> None:
        super().__init__(taken)
        self.made, self.levels, self.as_array = made, levels, as_array

    @property
    def name(self) -> str:
        if any(one.level is not None for one in self.made):
            return "Dummies"
        return "Codes" if self.levels else ""

    def settings(self) -> dict[str, Any]:
        return {"columns": len(self.levels)}

    def transform(self, table: Any) -> Any:
        given = dict(self.named(table).items())
        factors = {name: pd.factorize(given[name], use_na_sentinel=False) for name in self.levels}
        columns = {}
        for name, source, codes, level in self.made:
            if source not in factors:
                columns[name] = given[source]
                continue
            rows, values = factors[source]
            values = [MISSING if pd.isna(value) else value for value in values]
            numbers = coded(values, codes) if codes is not None else 1 * (recognised(values, [level]) == 0)
            columns[name] = numbers[rows]
        frame = pd.DataFrame(columns, copy=False)
        if not self.as_array:
            return frame
        return frame.to_numpy(float if all(kind.kind in "biuf" for kind in frame.dtypes) else object)


def coded(values: Sequence[Any], codes: Mapping[Any, float]) -> Any:
    """A number without a code stays as it is, and any other word becomes a gap, as in pandas' ``map``."""
    places = recognised(values, list(codes))
    own = pd.to_numeric(pd.Series(values, dtype=object), errors="coerce").to_numpy(float)
    numbers = np.where(places >= 0, np.array(list(codes.values()), dtype=float)[places], own)
    return numbers if np.isnan(numbers).any() or (numbers % 1).any() else numbers.astype(np.int64)


class OnColumns(Step):
    """A fitted step on ``some`` of the columns. Its outputs take their place, or else come last."""

    def __init__(self, taken: Sequence[str], step: Any, some: Sequence[str], outputs: Sequence[str]) -> None:
        super().__init__(taken)
        self.step, self.some, self.outputs = step, list(some), list(outputs)
        self.in_place = self.some == self.outputs
        self.made = self.taken if self.in_place else [*(one for one in taken if one not in some), *outputs]

    @property
    def name(self) -> str:
        return f"{type(self.step).__name__} on {counted(len(self.some), 'column')}"

    def transform(self, table: Any) -> pd.DataFrame:
        given = self.named(table)
        changed = frame_of(self.step.transform(given[self.some])).set_axis(self.outputs, axis=1)
        columns = dict(given.items()) | dict(changed.items())
        return pd.DataFrame({name: columns[name] for name in self.made}, copy=False)


class Function(Step):
    """The owner's function of a table.

    ``anchors`` are rows that hold every level, in all the columns that the function needs. They go along with
    each call, since ``get_dummies`` and its like answer by the levels that they are shown. Their first row
    fills the columns that the function only needs in order to drop them, such as the target.
    """

    def __init__(self, taken: Sequence[str], function: Callable[..., Any], anchors: pd.DataFrame) -> None:
        super().__init__(taken)
        self.function, self.anchors = function, anchors
        self.fillers = {name: anchors[name].iloc[0] for name in anchors if name not in self.taken}
        self.made: list[Any] | None = None  # known after the first call

    @property
    def name(self) -> str:
        return f"Function {getattr(self.function, '__name__', '')}".replace(" <lambda>", "").strip()

    def transform(self, table: Any) -> pd.DataFrame:
        rows = self.named(table).assign(**self.fillers)[list(self.anchors)]
        output = self.function(pd.concat([rows, self.anchors], ignore_index=True))
        if np.ndim(output) != 2 or output.shape[0] != len(rows) + len(self.anchors):
            raise IhmlError(
                "A function under prepare must return one table, with a row for each row that it is given. "
                "Take the rows that it drops out of the data file, and leave the target out of its result."
            )
        frame = frame_of(output)[: len(rows)].rename(columns=str)
        if self.made is None:
            self.made = [name for name in frame if name not in self.fillers]
        return frame[self.made]


def frame_of(table: Any) -> pd.DataFrame:
    return pd.DataFrame(table.toarray() if sparse.issparse(table) else table).reset_index(drop=True)
