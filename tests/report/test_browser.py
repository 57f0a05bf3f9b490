"""The credit book in a browser, from disk: on a desk and on a phone, by day and by night."""

import re

import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe

SCREENS = [(1400, "light"), (1400, "dark"), (390, "light"), (390, "dark")]
PAGES = ["index", "features", "cases", "performance", "groups", "shapley", "reproducibility", "report"]
SMALLEST_LABEL = """Math.min(...[...document.querySelectorAll(".drawing:not(.whole) svg text")]
    .map(text => [parseFloat(getComputedStyle(text).fontSize), text.getScreenCTM()])
    .map(([size, { a, b }]) => size * Math.hypot(a, b)))"""
UNMARKED = """[...document.querySelectorAll(".drawing, .pst-scrollable-table-container")]
    .filter(box => box.checkVisibility())
    .filter(box => box.scrollWidth > box.clientWidth + 1 && !box.classList.contains("scrolls")).length"""


@pytest.fixture(params=SCREENS, ids=lambda screen: "{} {}".format(*screen))
def page(request, browser, credit):
    width, scheme = request.param
    page = browser.new_page(
        viewport={"width": width, "height": 800}, color_scheme=scheme, reduced_motion="reduce"
    )
    page.goto((credit / "index.html").as_uri())
    yield page
    page.close()


def wait_until_near_the_top(page, selector):
    page.wait_for_function(
        "s => { const top = document.querySelector(s)?.getBoundingClientRect().top; return top > -5 && top "
        "< 400 }",
        arg=selector,
    )


def test_a_figure_leads_to_its_own_numbers(page):
    figure = page.locator("#figure-drivers")
    with page.expect_download() as download:
        figure.get_by_role("link", name="Numbers").click()
    names = set(pd.read_csv(download.value.path())["feature_name"])
    assert len(names) > 2 and all(name in figure.locator("svg").text_content() for name in names)


def test_a_finding_leads_to_its_evidence(page):
    page.locator(".flagged", has_text="Gaps between groups").get_by_text("See the evidence").click()
    wait_until_near_the_top(page, "table:target")
    assert "to 28" in page.inner_text(":target")


def test_a_search_leads_to_its_section(page):
    button = page.locator(".search-button__button:visible").first
    assert button.bounding_box()["y"] >= 0
    button.click()
    page.locator("input[name=q]:visible").fill("calibration")
    page.keyboard.press("Enter")
    first = page.locator("ul.search li").first
    assert "calibrat" in first.locator("mark").first.inner_text().lower()
    first.locator("a").click()
    wait_until_near_the_top(page, ".found")
    assert "calibrat" in page.text_content(".found").lower()


def test_every_page_is_legible_and_has_no_serious_fault_of_access(page, credit):
    for name in PAGES:
        page.goto((credit / f"{name}.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
        assert page.evaluate(SMALLEST_LABEL) >= 9 and not page.evaluate(UNMARKED), name
        # A drawing is one image to a reader, and axe would take minutes over its strokes.
        context = {"exclude": [["svg[role=img] > *"], [".math > svg"]]}
        violations = Axe().run(page, context, {"resultTypes": ["violations"]}).response["violations"]
        serious = [one for one in violations if one["impact"] in ("serious", "critical")]
        assert [(one["id"], one["nodes"][0]["html"]) for one in serious] == [], name


def test_on_this_page_closes_once_it_is_used(browser, credit):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((credit / "performance.html").as_uri())
    page.click(".secondary-toggle")
    link = page.locator(".page-toc a:visible").last
    target = link.get_attribute("href")
    link.click()
    page.locator("nav.page-toc").wait_for(state="hidden")
    assert page.url.endswith(target)


def test_a_dark_theme_stored_by_another_book_is_a_whole_one(browser, credit):
    page = browser.new_page()
    page.add_init_script("localStorage.mode = localStorage.theme = 'dark'")
    page.goto((credit / "index.html").as_uri())

    def brightness(selector, style):
        colour = page.eval_on_selector(selector, f"one => getComputedStyle(one).{style}")
        return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3

    assert brightness("body", "backgroundColor") < 60 and brightness(".bd-article section > p", "color") > 160


def test_every_caption_links_to_numbers(browser, credit):
    page = browser.new_page()
    page.goto((credit / "report.html").as_uri())
    links = page.eval_on_selector_all(
        "figcaption, caption", "all => all.map(one => one.querySelector('a.numbers')?.download)"
    )
    assert len(links) > 40 and all(links)
    assert all((credit / "tables" / link).exists() for link in links)
