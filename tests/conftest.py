import os
import shutil

import matplotlib
import matplotlib.pyplot as plt
import pytest
from books import run

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def lacking(tool):
    (pytest.fail if os.environ.get("IHML_REQUIRE_TOOLS") else pytest.skip)(f"{tool} is not installed")


@pytest.fixture(scope="session")
def pango():
    try:
        import weasyprint  # noqa: F401
    except OSError:
        lacking("Pango")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or lacking("Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    """Through Selenium, since Playwright drives only its own build. It saves files in ``downloads``."""
    from selenium import webdriver

    options, downloads = webdriver.FirefoxOptions(), tmp_path_factory.mktemp("downloads")
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox") or lacking("Firefox")
    options.add_argument("--headless")
    options.enable_bidi = True  # to set the viewport
    options.set_preference("browser.download.folderList", 2)  # the folder that is named next
    options.set_preference("browser.download.dir", str(downloads))
    service = webdriver.FirefoxService(shutil.which("geckodriver") or lacking("geckodriver"))
    with webdriver.Firefox(options, service) as driver:
        driver.downloads = downloads
        yield driver


@pytest.fixture(scope="session")
def credit(tmp_path_factory, pango):
    """The credit study in every format."""
    folder = tmp_path_factory.mktemp("credit")
    run(folder, "demo", "credit", "--format", "pdf,docx")
    return folder / "ihml-credit"


@pytest.fixture(params=["chromium", "firefox"])
def tab(request):
    from tabs import Chromium, Firefox

    kind, fixture = (Chromium, "browser") if request.param == "chromium" else (Firefox, "firefox")
    tab = kind(request.getfixturevalue(fixture))
    yield tab
    tab.close()
