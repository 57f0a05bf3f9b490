import pandas as pd
from cases import HOSTILE_TEXTS
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ihml.core.privacy import Privacy
from ihml.report.blocks import Statement
from ihml.report.markdown import escape, one_line
from ihml.report.render.myst import as_myst
from ihml.report.tables import as_csv


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(codec="utf-8"), min_size=1) | st.sampled_from(HOSTILE_TEXTS))
@example("1. www.example.org  \n# x")
def test_escaped_text_parses_back_to_itself(text):
    tokens = MarkdownIt("commonmark").parse(escape(text))
    inline = [child for token in tokens for child in token.children or []]
    assert {token.type for token in inline} <= {"text"}
    assert "".join(token.content for token in inline) == one_line(text)


def test_a_statement_keeps_its_markdown_and_runs_nothing():
    block = as_myst(
        Statement(text="# Use\n\n- **bold** <script>x</script> ![](http://a.invalid/b.png)\n\n:::\n")
    )
    assert "<h3>Use</h3>" in block and "<strong>bold</strong>" in block
    assert "<script>" not in block and "<img" not in block
    assert block.startswith("::::{raw} html") and block.endswith("\n::::")


def test_exported_cells_are_no_formulas():
    table = pd.DataFrame({"=a": pd.Categorical(["=1+1", "ok"]), "mixed": ["@x", -2], "n": [-1.5, 2]})
    assert as_csv(table, Privacy()) == b"'=a,mixed,n\n'=1+1,'@x,-1.5\nok,-2,2.0\n"
