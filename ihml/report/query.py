"""Queries that choose rows, such as ``Year_Built < 1950 and `Sale Type` in ['WD', 'New']``.

They look like pandas' queries, but are walked here and never evaluated, so they cannot run code.
"""

import ast
import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from ihml.core.errors import IhmlError
from ihml.core.labels import Labels
from ihml.core.rows import Ints
from ihml.core.wording import listed, with_unit
from ihml.models.names import find_column

COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda column, values: column.isin(values),
    ast.NotIn: lambda column, values: ~column.isin(values),
    ast.Is: lambda column, _: column.isna(),
    ast.IsNot: lambda column, _: column.notna(),
}
QUOTED = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`([^`]*)`""")


def parsed(query: str) -> ast.expr:
    """The query's tree, in which a name may be any text that stood in backticks."""
    ticked: dict[str, str] = {}

    def placeholder(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        ticked[name := f"_column_{len(ticked)}_"] = match[1]
        return name

    try:
        tree = ast.parse(QUOTED.sub(placeholder, query).strip(), mode="eval").body
    except SyntaxError, ValueError, RecursionError:
        raise unreadable(query) from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Call | ast.Attribute | ast.Subscript | ast.BinOp):
            raise unreadable(query)
        if isinstance(node, ast.Name):
            node.id = ticked.get(node.id, node.id)
    return tree


def unreadable(query: str) -> IhmlError:
    return IhmlError(
        f"Cannot read the query {query!r}. Compare columns with values (==, <, in [...], is None), "
        "joined by and, or, not. Text goes in quotes, and odd column names in `backticks`."
    )


def columns(query: str) -> list[str]:
    return [node.id for node in ast.walk(parsed(query)) if isinstance(node, ast.Name)]


def select(query: str, table: pd.DataFrame, typed: pd.DataFrame) -> Ints:
    """Positions of the rows that match. A column of ``typed`` stands in for the same of ``table``."""
    tree = parsed(query)

    def value(node: ast.expr) -> Any:
        if not isinstance(node, ast.Name):
            return ast.literal_eval(node)
        column = typed[node.id] if node.id in typed else table[find_column(table, node.id, "column")]
        unordered = isinstance(column.dtype, pd.CategoricalDtype) and not column.cat.ordered
        return column.astype(object) if unordered else column

    def truth(node: ast.expr) -> Any:
        match node:
            case ast.BoolOp(op, parts):
                return reduce(operator.and_ if isinstance(op, ast.And) else operator.or_, map(truth, parts))
            case ast.UnaryOp(ast.Not(), part):
                return ~truth(part)
            case ast.Compare(left, ops, rights):
                steps = zip(ops, [left, *rights], rights, strict=False)
                return reduce(operator.and_, (compared(*step) for step in steps))
        raise SyntaxError

    def compared(op: ast.cmpop, left: ast.expr, right: ast.expr) -> Any:
        if isinstance(op, ast.Is | ast.IsNot) and value(right) is not None:
            raise SyntaxError
        first, second = value(left), value(right)
        if isinstance(op, ast.In | ast.NotIn) and first.dtype.kind == "M":  # `isin` reads no text as a date
            second = pd.Series(second, dtype=first.dtype)
        return COMPARISONS[type(op)](first, second).to_numpy(dtype=bool, na_value=isinstance(op, ast.NotEq))

    try:
        positions = np.flatnonzero(truth(tree))
    except IhmlError as error:
        raise IhmlError(f"In the query {query!r}: {error} Text goes in quotes.") from None
    except TypeError as error:
        raise IhmlError(f"The query {query!r} compares unlike things: {error}.") from None
    except SyntaxError, ValueError, AttributeError, RecursionError:
        raise unreadable(query) from None
    if not len(positions):
        raise IhmlError(f"No row matches the query {query!r}. Check its values against the data.")
    return positions


WORDS: dict[type, str] = {
    ast.Eq: "is",
    ast.NotEq: "is not",
    ast.Lt: "is under",
    ast.LtE: "is at most",
    ast.Gt: "is over",
    ast.GtE: "is at least",
    ast.In: "is one of",
    ast.NotIn: "is none of",
    ast.Is: "is",
    ast.IsNot: "is not",
}


def in_words(query: str, labels: Labels) -> str:
    """``month is JUL and temperature is over 20 °C``"""

    def value(node: ast.expr, column: str) -> str:
        if isinstance(node, ast.Name):
            return labels.name(node.id)
        given = ast.literal_eval(node)
        if given is None:
            return "missing"
        values = (
            given
            if isinstance(given, list | tuple)
            else sorted(given, key=str)
            if isinstance(given, set)
            else [given]
        )
        return listed(
            (
                f"“{one}”" if isinstance(one, str) else with_unit(f"{one}", labels.unit(column))
                for one in values
            ),
            12,
        )

    def clause(node: ast.expr, inner: bool = False) -> str:
        if isinstance(node, ast.BoolOp):
            text = (" and " if isinstance(node.op, ast.And) else " or ").join(
                clause(one, True) for one in node.values
            )
            return f"({text})" if inner else text
        if isinstance(node, ast.UnaryOp):
            return f"not ({clause(node.operand)})"
        assert isinstance(node, ast.Compare)
        column = next((one.id for one in ast.walk(node) if isinstance(one, ast.Name)), "")
        steps = zip(node.ops, [node.left, *node.comparators], node.comparators, strict=False)
        return " and ".join(
            f"{value(left, column)} {WORDS[type(op)]} {value(right, column)}" for op, left, right in steps
        )

    return clause(parsed(query))
