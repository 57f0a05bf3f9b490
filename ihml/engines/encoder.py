"""Run a Pipeline's column-wise steps once, so that a hybrid row is a swap of encoded columns."""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from ihml.core.rows import Column, Ints, Rows
from ihml.engines.branches import Branch, chain, follow, parted, refusals, run
from ihml.engines.threads import spans
from ihml.models.forms import Form
from ihml.models.steps import flatten

CELLS_PER_BATCH = 4_000_000
# A column that becomes more encoded columns than this is kept sparse.
WIDEST_DENSE_BLOCK = 128
# Encoded values kept for reuse: levels of one column, and numbers of all columns together.
MOST_LEVELS_KEPT, NUMBERS_KEPT = 100_000, 500_000


class Block(NamedTuple):
    """The encoded columns of one original column: row ``i`` holds ``table[codes[i]]``."""

    table: Any  # (values, encoded columns): an array or a sparse matrix; or a Series for each column
    codes: Ints

    def numbers(self) -> Any:
        return (
            np.column_stack(list(map(numbers_or_codes, self.table)))
            if isinstance(self.table, list)
            else self.table
        )


class Mixed(NamedTuple):
    position: int  # among the encoded columns
    sources: list[str]


class Encoder:
    """The column-wise steps at the front of ``model``; none, for a bare estimator.

    Attributes
    ----------
    columns : the original columns, as in ``rows.names``.
    owner : for each encoded column, the position in ``columns`` of the one that it comes from.
    estimator : what remains of the model: its last step, or a Pipeline that starts by mixing columns.
    sparse : whether the estimator gets a sparse matrix, from which zeros are absent.
    names, dtypes : of the encoded columns where the estimator gets a DataFrame, else None.
    mixed : the encoded columns that are made from several. Each counts among ``columns``, under a name of its
        own, and rows have to bring its value.
    """

    def __init__(self, model: Any, rows: Rows, form: Form, *, mixing: bool = False) -> None:
        """``form`` is that in which the model takes its table. With ``mixing``, own steps may mix columns."""
        self.rows, self.inputs, self.form = rows, list(form.inputs), form
        self.example = rows.take(np.zeros(1, dtype=np.intp))
        self.steps, rest, made = follow(model, rows, self.inputs, mixing)
        self.estimator = chain(rest)
        self.owner: Ints = np.array([min(own) for own in made], dtype=np.intp)
        self.mixed = {
            f"\0{k}": Mixed(k, [rows.names[j] for j in sorted(own)])
            for k, own in enumerate(made)
            if len(own) > 1
        }
        self.columns = (*rows.names, *self.mixed)
        self.owner[[one.position for one in self.mixed.values()]] = np.arange(
            len(rows.names), len(self.columns)
        )

        everything = Branch(self.steps, self.inputs, np.arange(len(self.owner)))
        # Only a sparse matrix changes what trees see. Whatever else the form does, the gate holds against
        # this.
        given = form(self.example.frame) if form.container == "sparse" else self.example.frame[self.inputs]
        seen = run(everything, given)
        framed = isinstance(seen, pd.DataFrame)
        self.sparse = sparse.issparse(seen)
        self.names: list[Any] | None = list(seen.columns) if framed else None
        self.dtypes: list[Any] | None = list(seen.dtypes) if framed else None
        self.dtype = None if framed else seen.dtype
        self.branches = parted(everything)
        self.branches += [Branch([], [name], np.array([one.position])) for name, one in self.mixed.items()]
        # For each branch and each column that it reads: where that column's outputs are among the branch's.
        self._places = [
            {
                self.columns[j]: places
                for j, places in groups(self.owner[branch.outputs]).items()
                if j < len(rows.names) or not branch.steps
            }
            for branch in self.branches
        ]
        self._examples = self.example.frame
        self._known: dict[tuple[int, str], list[tuple[dict[Any, int], Any]]] = {}

    def behind(self, *member: Any) -> Encoder:
        """The encoder of a member of ``estimator``, which may have column-wise steps of its own."""
        steps = [step for part in member for step in flatten(part)]
        if len(steps) > 1:
            return Encoder(chain([*self.steps, *steps]), self.rows, self.form)
        same = copy.copy(self)
        same.estimator = steps[0]
        return same

    def encode(self, rows: Rows) -> Encoded:
        """Made once for each ``rows``, which may hold only some of the columns."""
        return rows.prepared((tuple(map(id, self.steps)), *self.inputs), self._encode)

    def _encode(self, rows: Rows) -> Encoded:
        held, blocks = set(rows.names), []
        for number, (branch, places) in enumerate(zip(self.branches, self._places, strict=True)):
            columns = {name: rows.coded(name) for name in places if name in held}
            tables = self._tables(number, {name: column.values for name, column in columns.items()})
            for name, column in columns.items():
                blocks.append((branch.outputs[places[name]], Block(tables[name], column.codes)))
        return Encoded(self, len(rows), blocks)

    def _tables(self, number: int, values: dict[str, pd.Series]) -> dict[str, Any]:
        """Each column's values, encoded by one branch."""
        branch = self.branches[number]
        if not branch.steps:
            return {name: [series] for name, series in values.items()}
        tables = {name: self._recall(number, name, series) for name, series in values.items()}
        new = {name: values[name] for name, table in tables.items() if table is None}
        pieces: dict[str, list[Any]] = {name: [] for name in new}
        for span in spans(max(map(len, new.values()), default=0), CELLS_PER_BATCH // len(branch.outputs)):
            # The columns go through side by side; a shorter one repeats its last value.
            index = np.arange(span.start, span.stop)
            given = {name: pick(series, np.minimum(index, len(series) - 1)) for name, series in new.items()}
            output = self.run_with(branch, given)
            if sparse.issparse(output):
                output = output.toarray() if len(branch.outputs) < 16 * WIDEST_DENSE_BLOCK else output.tocsc()
            for name, series in new.items():
                if len(series) > span.start:
                    pieces[name].append(
                        self._cut(output, len(series) - span.start, self._places[number][name])
                    )
        for name, series in new.items():
            tables[name] = stack(pieces[name])
            self._remember(number, name, series, tables[name])
        return tables

    def run_with(self, branch: Branch, given: Mapping[str, Any]) -> Any:
        """The branch's output for the given columns, with one example's values in its other inputs."""
        if given.keys() >= set(branch.inputs):
            table = pd.DataFrame({name: given[name] for name in branch.inputs}, copy=False)
        else:
            if len(self._examples) < (count := len(next(iter(given.values())))):
                self._examples = self._examples.take(np.zeros(count, np.intp)).reset_index(drop=True).copy()
            table = self._examples[:count]
            table = (table if list(table) == branch.inputs else table[branch.inputs]).assign(**given)
        with refusals():
            return run(branch, table)

    def _remember(self, number: int, name: str, values: pd.Series, table: Any) -> None:
        """Keeps the most values that a column has come with, and the latest."""
        most = MOST_LEVELS_KEPT if values.dtype.kind == "O" else NUMBERS_KEPT // len(self.columns)
        if len(values) <= most and values.dtype.kind not in "mM":
            new = {key: i for i, key in enumerate(values.tolist())}, table
            self._known[number, name] = [
                max([*self._known.get((number, name), ()), new], key=lambda one: len(one[0])),
                new,
            ]

    def _recall(self, number: int, name: str, values: pd.Series) -> Any:
        """Values that were encoded before are looked up, which spares running the steps."""
        for positions, table in (
            self._known.get((number, name), ()) if len(values) <= MOST_LEVELS_KEPT else ()
        ):
            if None not in (index := [positions.get(value) for value in values.tolist()]):
                if isinstance(table, list):
                    return [one.take(index).reset_index(drop=True) for one in table]
                return table[index]
        return None

    def _cut(self, output: Any, count: int, places: Ints) -> Any:
        if isinstance(output, pd.DataFrame) and self.names is not None:
            return [output.iloc[:count, place].reset_index(drop=True) for place in places]
        table = output[:, places][:count] if sparse.issparse(output) else np.asarray(output)[:count, places]
        if len(places) > WIDEST_DENSE_BLOCK and table.dtype != object:
            return sparse.csr_array(table)
        return dense(table)


class Encoded:
    """Rows as the estimator sees them. Held as one small table per column, and spread out on request."""

    def __init__(self, encoder: Encoder, count: int, blocks: list[tuple[Ints, Block]]) -> None:
        self.encoder, self.count, self.blocks = encoder, count, blocks
        self._where = np.full((2, len(encoder.owner)), -1)  # each encoded column's block, and place in it
        for number, (outputs, _) in enumerate(blocks):
            self._where[0, outputs], self._where[1, outputs] = number, np.arange(len(outputs))

    @cached_property
    def held(self) -> Ints:
        """The encoded columns that these rows give."""
        return np.flatnonzero(self._where[0] >= 0)

    @cached_property
    def rows(self) -> Rows:
        """For an estimator that takes a DataFrame: the encoded columns, named by position."""
        return Rows({str(position): self.column(position) for position in self.held})

    def table(self) -> Any:
        """Every row, in the form that the estimator takes."""
        if self.encoder.names is not None:
            return self.rows.frame.set_axis(self.encoder.names, axis=1)
        return self._spread(np.arange(self.count))

    def take(self, row: Ints) -> Any:
        """Some rows as a new matrix. Columns that the rows do not give are zero."""
        small = self.count * (len(self.blocks) if self.encoder.sparse else len(self.encoder.owner))
        return self._matrix[row] if small <= 4 * CELLS_PER_BATCH else self._spread(row)

    @cached_property
    def _matrix(self) -> Any:
        return self._spread(np.arange(self.count))

    def _spread(self, row: Ints) -> Any:
        tables = [
            np.column_stack(table) if isinstance(table, list) else table for _, (table, _) in self.blocks
        ]
        dtype = np.result_type(self.encoder.dtype, *(table.dtype for table in tables))
        shape = len(row), len(self.encoder.owner)
        if not self.encoder.sparse:
            matrix = np.zeros(shape, dtype)
            for table, (outputs, block) in zip(tables, self.blocks, strict=True):
                matrix[:, outputs] = dense(table[block.codes[row]])
            return matrix
        entries = []
        for table, (outputs, block) in zip(tables, self.blocks, strict=True):
            part = sparse.coo_array(table[block.codes[row]].astype(self.encoder.dtype))
            entries.append((part.data, part.row, outputs[part.col]))
        values, *places = map(np.concatenate, zip(*entries, strict=True))
        return sparse.csr_matrix((values, places), shape)

    def column(self, position: int) -> Column:
        """One encoded column in its own dtype: for native categoricals and strings. Values may repeat."""
        number, place = self._where[:, position]
        table, codes = self.blocks[number][1]
        return Column(
            table[place] if isinstance(table, list) else pd.Series(dense(table[:, [place]])[:, 0]), codes
        )

    def numbers(
        self,
        wanted: Ints | None = None,
        *,
        absent: float = 0.0,
        levels: Mapping[int, Sequence[Any]] | None = None,
        dtype: DTypeLike = np.float64,
    ) -> NDArray[Any]:
        """(rows, wanted) in column-major order; every encoded column by default, which can be huge.

        Missing is NaN. Entries that a sparse matrix lacks are ``absent``, and columns that the rows do not
        give are zero. A column named in ``levels`` becomes the position among them, or NaN; any other
        categorical of text becomes its own codes.
        """
        wanted = np.arange(len(self.encoder.owner)) if wanted is None else np.asarray(wanted, dtype=np.intp)
        result = np.zeros((len(wanted), self.count), dtype=dtype)
        for number, slots in groups(self._where[0, wanted]).items():
            if number < 0:
                continue
            table, codes = self.blocks[number][1]
            positions = wanted[slots]
            if isinstance(table, list) or (levels and not levels.keys().isdisjoint(positions)):
                part = np.array(
                    [numbers_or_codes(self.column(k).values, (levels or {}).get(k)) for k in positions]
                )
            else:
                part = dense(table[:, self._where[1, positions]]).T.astype(float)
            if self.encoder.sparse and absent != 0:
                part[part == 0] = absent
            result[slots] = part.take(codes, axis=1)
        return result.T


def numbers_or_codes(values: pd.Series, levels: Sequence[Any] | None = None) -> NDArray[np.float64]:
    if levels is not None:
        known = pd.Index(levels)
        codes = known.get_indexer(values)
        if known.hasnans:  # None, NaN and NA are all the same gap
            codes = np.where(values.isna(), known.isna().argmax(), codes)
    elif isinstance(values.dtype, pd.CategoricalDtype) and values.cat.categories.dtype.kind not in "biuf":
        codes = values.array.codes
    else:
        return values.to_numpy(dtype=float, na_value=np.nan)
    return np.where(codes < 0, np.nan, codes)


def groups(keys: Ints) -> dict[int, Ints]:
    """The positions of each distinct key."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=False))


def pick(values: pd.Series, index: Ints) -> Any:
    """``values[index]``, in a form whose dtype a DataFrame keeps."""
    if values.dtype == object:
        return pd.Series(values.to_numpy().take(index), dtype=object, copy=False)
    return values.to_numpy().take(index) if isinstance(values.dtype, np.dtype) else values.array.take(index)


def dense(table: Any) -> Any:
    return table.toarray() if sparse.issparse(table) else table


def stack(pieces: list[Any]) -> Any:
    if len(pieces) == 1:
        return pieces[0]
    if isinstance(pieces[0], list):
        return [pd.concat(parts, ignore_index=True) for parts in zip(*pieces, strict=True)]
    return sparse.vstack(pieces, format="csr") if sparse.issparse(pieces[0]) else np.concatenate(pieces)
