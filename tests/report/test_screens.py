"""Searching, narrow screens, printing and the single file, each in Chromium and in Firefox."""

import io
import re
import shutil
import statistics
from urllib.parse import urlencode

import pypdf
import pytest
from bs4 import BeautifulSoup
from tabs import each

from ihml.report.blocks import Fold, Table, Text
from ihml.report.render.alone import as_document, as_html
from ihml.report.render.search import index_script
from ihml.report.resources import BOOK


def search(tab, folder, query):
    tab.open(f"{(folder / 'search.html').as_uri()}?{urlencode({'q': query})}")
    return tab.run(each("ul.search li", "[one.querySelector('mark').textContent, one.firstChild.href]"))


def test_search_takes_whole_words_first_and_knows_other_names(tab, tmp_path):
    lines = ["causal", "usage usage", "country_usa", "a cut-off", "stability index", "R² is", "LivingArea"]
    lines += ["colour", "miscalibrated", "東京都"]
    body = "".join(f'<section id="s{n}"><h2>Part</h2><p>{line}</p></section>' for n, line in enumerate(lines))
    body += '<table id="t"><caption>Levels <a class="numbers" href="tables/t.csv">Numbers</a></caption>'
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/t.csv").write_text("level,rows\ngbr,12\n")
    scripts = index_script({"page": body}, tmp_path) + (BOOK / "search.js").read_text("utf-8")
    page = f'<meta charset="utf-8"><script>{scripts}</script><div id="search-results"></div>'
    (tmp_path / "search.html").write_text(page, "utf-8")
    expected = {
        "usa": ["s2", "s1"],
        "cutoff": ["s3"],
        "Threshold": ["s3"],
        "cut off": ["s3"],
        "PSI": ["s4"],
        "R2": ["s5"],
        "r-squared": ["s5"],
        "area": ["s6"],
        "color": ["s7"],
        "calibration": ["s8"],
        "京都": ["s9"],
        "gbr": ["t"],
        "a( [-": [],
    }
    for query, anchors in expected.items():
        assert [link.split("#")[1] for _, link in search(tab, tmp_path, query)] == anchors, query
        assert tab.run("document.querySelector('[role=status]').textContent"), query


@pytest.mark.parametrize(
    ("query", "tag"), [("Reversal for one row", "text"), ("PSI", "TR"), ("freelance", "")]
)
def test_a_result_lands_on_its_line(tab, credit, query, tag):
    tags = set()
    for word, link in search(tab, credit, query)[:2]:
        tab.open(link)
        tab.wait(each(".found", "one.getBoundingClientRect()") + ".some(box => box.top > 0 && box.top < 700)")
        [[text, name, folded]] = tab.run(
            each(".found", "[one.textContent, one.tagName, !!one.closest('details:not([open])')]")
        )
        assert word in text and not folded
        tags.add(name)
    assert tag in tags if tag else tags


def test_the_single_file_needs_no_other(tab, credit, tmp_path):
    tab.open(shutil.copy(credit / "report.html", tmp_path / "report.html").as_uri())
    links = tab.run(each("a[href]", "one.getAttribute('href').slice(0, 200)"))
    anchors = {f"#{name}" for name in tab.run(each("[id]", "one.id"))}
    assert {link for link in links if not link.startswith(("data:", "http"))} <= anchors
    numbers = (credit / "tables/drivers.csv").read_bytes()
    assert tab.download("#index--figure-drivers a.numbers") == ("drivers.csv", numbers)
    assert not any(tab.run(each(".pst-scrollable-table-container", "one.matches('.scrolls')")))


def test_on_a_phone_a_waterfall_is_whole(tab, credit):
    tab.open((credit / "cases.html").as_uri(), 390)
    boxes = tab.run(each("[id^=figure-reasons] text", "one.getBoundingClientRect().toJSON()"))
    assert len(boxes) > 20 and all(box["left"] >= 0 and box["right"] <= 390 for box in boxes)


@pytest.mark.parametrize("first", ["Name", "No."])
def test_a_wide_table_wraps_on_a_desk_and_keeps_its_names_on_a_phone(tab, tmp_path, first):
    line = ["required_car_parking_spaces_of_the_previous_booking"] * 2 + ["0.738 (0.610 to 0.812)"] * 6
    right = [False] * 2 + [True] * 6
    table = Table(name="t", caption="Wide", header=[first, *["Name"] * 7], lines=[line], flush_right=right)
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/t.csv").touch()
    (file := tmp_path / "t.html").write_text(as_document("Wide", as_html([table], tmp_path)), "utf-8")
    edges = each("td", "one.getBoundingClientRect().toJSON()")
    tab.open(file.as_uri())
    assert tab.run(edges)[-1]["right"] <= tab.run(each("main", "one.getBoundingClientRect().right"))[0] + 1
    tab.open(f"{file.as_uri()}?phone", 390)
    tab.run("document.querySelector('.scrolls').scrollLeft = 9999")
    cells = tab.run(edges)
    name, number = cells[1 if first == "No." else 0], cells[-1]
    assert 0 <= name["left"] < name["right"] <= number["left"] < number["right"] <= 390


def printed(pdf):
    """The text, and the brightness of the ink of each piece of it."""
    ink, inks = 0, []

    def note(operator, operands, *_):
        nonlocal ink
        if operator in (b"rg", b"g"):
            ink = statistics.mean(map(float, operands))
        if operator in (b"Tj", b"TJ"):
            inks.append(ink)

    pages = pypdf.PdfReader(io.BytesIO(pdf)).pages
    return "".join("".join(page.extract_text(visitor_operand_before=note) for page in pages).split()), inks


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_print_is_dark_on_white_and_unfolds_all_but_code(tab, credit, tmp_path, theme):
    folds = [Fold(title=title, blocks=[Text(markdown=f"{title}within")]) for title in ("Code", "More")]
    (alone := tmp_path / "t.html").write_text(as_document("Folds", as_html(folds, tmp_path)), "utf-8")
    checks = BeautifulSoup((credit / "checks.html").read_bytes(), "html.parser")
    rule = re.findall(r"\w+", checks.select("details td")[-1].get_text())
    for file, wanted in ((credit / "checks.html", r"\W*".join(rule[:4])), (alone, "Morewithin")):
        tab.open(file.as_uri())
        tab.run(f"document.documentElement.dataset.theme = '{theme}'")
        text, inks = printed(tab.pdf())
        assert re.search(wanted, text) and "Codewithin" not in text
        assert max(inks) < 0.5
        tab.wait(f"document.documentElement.dataset.theme == '{theme}'")
        assert not any(tab.run(each(".bd-article details", "one.open")))


def test_the_check_of_directions_leads_to_its_limit_and_ale_has_numbers(tab, credit, tmp_path):
    tab.open(shutil.copy(credit / "report.html", tmp_path / "report.html").as_uri())
    tab.run(each("table.checks a", "one.textContent.includes('expected direction') && one.click()"))
    tab.wait("document.querySelector('figure:target')")
    assert "limit" in tab.run("document.querySelector('figure:target svg').textContent").lower()
    _, numbers = tab.download("#partial-dependence--figure-partial-dependence a.numbers")
    assert b",ale" in numbers.splitlines()[0]
