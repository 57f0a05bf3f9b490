import numpy as np
import pandas as pd
import pytest
from cases import HOSTILE_TEXTS
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import ihml
from ihml.report.render import myst
from ihml.report.listing import listing
from ihml.report.page import Page
from ihml.core.draws import stratified
from ihml.core.wording import Labels, listed, number, percent


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(codec="utf-8"), min_size=1) | st.sampled_from(HOSTILE_TEXTS))
@example("1. www.example.org  \n# x")
def test_escaped_text_parses_back_to_itself(text):
    tokens = MarkdownIt("commonmark").parse(myst.escape(text))
    inline = [child for token in tokens for child in token.children or []]
    assert {token.type for token in inline} <= {"text"}
    assert "".join(token.content for token in inline) == myst.one_line(text)


def test_a_statement_keeps_its_markdown_and_runs_nothing():
    block = myst.authored("# Use\n\n- **bold** <script>x</script> ![](http://a.invalid/b.png)\n\n:::\n")
    assert "<h3>Use</h3>" in block and "<strong>bold</strong>" in block
    assert "<script>" not in block and "<img" not in block
    assert block.startswith("::::{raw} html") and block.endswith("\n::::")


def test_a_page_lists_what_a_cell_computes_and_draws():
    cell = "with book.if_applicable():\n a = ihml.ale(ex)\n book.say(a)\n book.figure('n', a.plot(), a, 'c')"
    assert listing(cell, True) == "a = ihml.ale(ex)\na.plot()"
    assert listing("if book.test:\n    print(1)", False) == ""
    assert listing("x = 1  # mine", False) == "x = 1  # mine"


def test_exported_cells_are_no_formulas(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    table = pd.DataFrame({"=a": pd.Categorical(["=1+1", "ok"]), "mixed": ["@x", -2], "n": [-1.5, 2]})
    Page(Labels(), row_tables=False).export("t", table)
    assert (tmp_path / "tables/t.csv").read_text() == "'=a,mixed,n\n'=1+1,'@x,-1.5\nok,-2,2.0\n"


@pytest.mark.parametrize(
    ("worded", "expected"),
    [
        (number(181_338.96, "$"), "$181,339"),
        (number(-0.041234), "−0.0412"),
        (number(3627, "sq ft", signed=True), "+3,627 sq ft"),
        (number(0.99999), "1.00"),
        (number(0), "0"),
        (Labels().ends("x", 41.9912, 41.9934), ("41.9912", "41.9934")),
        (percent(0.0004), "under 0.1%"),
        (percent(0.996), "99.6%"),
        (listed("abcdefgh", 3), "a, b and 6 others"),
        (Labels(years={"year"}).value("year", 1996), "1996"),
        (Labels().value("price", 1996), "1,996"),
        (Labels().value("x", 0.5), "0.5"),
        (Labels().value("x", pd.NA), "(missing)"),
    ],
)
def test_wording(worded, expected):
    assert worded == expected


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 300), min_size=1, max_size=5), st.integers(20, 200))
def test_a_sample_keeps_every_class_and_its_share(sizes, count):
    strata = np.repeat(np.arange(len(sizes)), sizes)
    count = min(count, len(strata))
    chosen, factor = stratified(np.random.default_rng(0).permutation(len(strata)), strata, count)
    assert len(set(chosen)) == count
    assert np.bincount(strata[chosen], factor) / count == pytest.approx(np.array(sizes) / len(strata))


def test_worked_examples_agree_with_arithmetic():
    X = pd.DataFrame({"a": [1, 2, 6], "b": [10, 20, 60]})
    ex = ihml.Explainer(lambda rows: rows["a"] * rows["b"], X, X["a"] * X["b"])

    def worked(method):
        return ihml.worked_example(ex, method, [0, 1, 2], ["a", "b"])

    assert worked("permutation").table["Predicted after"].tolist() == ["20", "120", "60"]
    assert "30 and 180" in worked("partial_dependence").outcome
    assert "+50, +100 and +300" in worked("ice").answer
    assert worked("interaction").table["Difference"].tolist() == ["+50", "+300"]
    assert worked("lime").table["Prediction"].tolist() == ["10", "20", "20", "40"]
    assert worked("break_down").table["Mean"].tolist() == ["137", "30", "10"]
    draws = worked("shapley").table["Prediction"].astype(int).to_numpy().reshape(2, 2)
    assert (draws[:, 1] / draws[:, 0]).tolist() == [2, 6]


def test_a_worked_difference_is_that_of_the_printed_numbers():
    X = pd.DataFrame({"a": [1000.4, 2000.6], "b": [0.0, 0.001]})
    ex = ihml.Explainer(lambda rows: rows["a"] + rows["b"], X)
    table = ihml.worked_example(ex, "shapley", [1, 0], ["a", "b"]).table
    assert table["Prediction"].tolist() == ["2,001", "1,000"] and table["Difference"][1] == "+1,001"
