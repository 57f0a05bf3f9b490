"""Queries choose the rows that pandas' would, and never run code."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import every_kind

from ihml import IhmlError
from ihml.report.query import columns, select

TABLE = every_kind(60).assign(**{"Sale Type": ["WD", "a `b` c", "it's", "x and y"] * 15})
TABLE["grade"] = pd.Categorical(["low", "mid", "top"] * 20, ["top", "mid", "low"], ordered=True)
TABLE.index = TABLE.index[::-1] * 2  # answers are positions, not labels


def ours(query, table=TABLE):
    return list(select(query, table, table[[]]))


def theirs(query):
    return list(TABLE.reset_index(drop=True).query(query, engine="python").index)


SIGNS = st.sampled_from(["==", "!=", "<", "<=", ">", ">="])
NUMBERS, VALUES = st.sampled_from(["count", "size", "`size`"]), st.sampled_from([-1, -0.5, 0, 2, 4.5, 7])
TEXTS, WORDS = st.sampled_from(["level", "text", "`Sale Type`"]), st.sampled_from(["a", "b", "x", "WD"])
COMPARISONS = st.one_of(
    st.builds("{} {} {}".format, NUMBERS, SIGNS, VALUES | NUMBERS),
    st.builds("{} {} {}".format, VALUES, SIGNS, NUMBERS),
    st.builds("{} < {} <= {}".format, VALUES, NUMBERS, VALUES),
    st.builds("{} {} {!r}".format, TEXTS, st.sampled_from(["==", "!="]), WORDS),
    st.builds("{} {} {}".format, TEXTS, st.sampled_from(["in", "not in"]), st.lists(WORDS, max_size=3)),
)
QUERIES = st.recursive(
    COMPARISONS,
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from(["and", "or"]), inner),
        st.builds("{}({})".format, st.sampled_from(["", "not "]), inner),
    ),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(QUERIES)
def test_any_query_agrees_with_pandas(query):
    if expected := theirs(query):
        assert ours(query) == expected
    else:
        with pytest.raises(IhmlError, match="No row matches"):
            ours(query)


@pytest.mark.parametrize(
    "query",
    [
        "flag == True",
        "maybe == False",
        "nullable >= 2",
        "nullable in [1, 3]",
        "day < '2020-02-15'",
        "'2020-01-20' <= day < '2020-03-01'",
        "grade < 'low'",
        "count in (1, 2)",
        '`Sale Type` == "it\'s"',
        "`Sale Type` == 'x and y'",
        "  count > 3  ",
    ],
)
def test_each_kind_of_column_agrees_with_pandas(query):
    assert ours(query) == theirs(query)


@pytest.mark.parametrize("query", ["{} != 2", "not {} > 2", "{} not in [2]"])
def test_a_gap_counts_the_same_in_whole_numbers_as_in_floats(query):
    table = TABLE.assign(floats=TABLE["nullable"].astype(float))
    assert ours(query.format("nullable"), table) == ours(query.format("floats"), table)


def test_dates_in_a_list_match_as_they_do_alone():
    day = f"{TABLE['day'].iloc[0]:%Y-%m-%d}"
    expected = list(np.flatnonzero(TABLE["day"] == day))
    assert ours(f"day == '{day}'") == expected
    assert ours(f"day in ['{day}']") == expected


@pytest.mark.parametrize("name", ["level", "text", "day", "size", "nullable", "maybe"])
def test_is_none_finds_gaps(name):
    assert ours(f"{name} is None") == list(np.flatnonzero(TABLE[name].isna()))
    assert ours(f"{name} is not None") == list(np.flatnonzero(TABLE[name].notna()))


def test_backticks_within_quotes_are_text():
    query = "`Sale Type` == 'a `b` c' and count >= 0"
    assert ours(query) == list(range(1, 60, 4))
    assert sorted(columns(query)) == ["Sale Type", "count"]


def test_names_need_not_match_in_case_or_spacing():
    assert ours("sale_type == 'WD'") == theirs("`Sale Type` == 'WD'")


def test_a_typed_column_stands_in_for_the_tables():
    assert list(select("count > 3", TABLE.astype({"count": str}), TABLE[["count"]])) == theirs("count > 3")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("abs(size) > 1", "Cannot read"),
        ("text.str.len() > 0", "Cannot read"),
        ("size.values > 0", "Cannot read"),
        ("size[0] > 0", "Cannot read"),
        ("count > [1, 2][0]", "Cannot read"),
        ("count + 1 > 2", "Cannot read"),
        ("count > 1 + 2", "Cannot read"),
        ("-count < 0", "Cannot read"),
        ("(count > 1) & (size > 0)", "Cannot read"),
        ("count > @limit", "Cannot read"),
        ("count = 1", "Cannot read"),
        ("count is 1", "Cannot read"),
        ("count in [n for n in (1, 2)]", "Cannot read"),
        ("text == f'{count}'", "Cannot read"),
        ("(n := 1) < count", "Cannot read"),
        ("1 < 2", "Cannot read"),
        ("flag", "Cannot read"),
        ("", "Cannot read"),
        ("count < 'three'", "unlike things"),
        ("text > 1", "unlike things"),
        ("day > 3", "unlike things"),
        ("cuont > 1", "cuont.*count"),
        ("text == x", "Text goes in quotes"),
        ("count > 99", "No row matches"),
        ("text == 'z'", "No row matches"),
    ],
)
def test_refusals(query, message):
    with pytest.raises(IhmlError, match=message):
        ours(query)


@pytest.mark.parametrize(
    "form", ["{}", "count > {}", "count in [{}]", "count >= 0 or {}", "text == f'{{{}}}'", "`{}` > 0"]
)
def test_nothing_is_evaluated(form, monkeypatch):
    calls = []
    monkeypatch.setattr("builtins.noted", lambda: calls.append(1) or 1, raising=False)
    monkeypatch.setattr(pd.Series, "noted", property(lambda _: calls.append(1) or 1), raising=False)
    for code in ("noted()", "count.noted", "(lambda: noted())()"):
        with pytest.raises(IhmlError):
            ours(form.format(code))
    assert not calls
