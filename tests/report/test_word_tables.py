"""The widths of Word's columns, against Matplotlib's measure of their headers."""

import docx
import pytest
from docx.shared import Cm
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextPath

from ihml.report.render.word import fit_table

MARGINS = 10.8  # Word's own, of a cell, in points


def assert_headers_are_whole(table):
    assert sum(column.width for column in table.columns) <= Cm(16.61)
    for cell in table.rows[0].cells:
        for run in cell.paragraphs[0].runs:
            size = run.font.size.pt if run.font.size else 9
            font = FontProperties(family="DejaVu Sans", weight="bold", size=size)
            for word in run.text.split():
                assert TextPath((0, 0), word, prop=font).get_extents().x1 + MARGINS <= cell.width.pt, word


@pytest.mark.parametrize("models", [1, 5, 12])
def test_long_names_take_no_room_from_headers(models):
    table = docx.Document().add_table(2, 2 + models)
    texts = ["Feature", "Level", *["Boosted trees"] * models, *["long_name_" * 6] * 2, *["0.5"] * models]
    for cell, text in zip([cell for row in table.rows for cell in row.cells], texts, strict=True):
        cell.text = text
    fit_table(table, Cm(16.6), 9)
    assert_headers_are_whole(table)


def test_no_header_of_a_book_is_broken(credit):
    tables = docx.Document(credit / "report.docx").tables
    assert len(tables) > 10
    for table in tables:
        assert_headers_are_whole(table)
