"""One way to drive a page in Chromium and in Firefox."""

import base64

from selenium.webdriver.support.wait import WebDriverWait


class Chromium:
    def __init__(self, browser):
        self.page = browser.new_page()
        self.run, self.pdf, self.close = self.page.evaluate, self.page.pdf, self.page.close

    def open(self, address, width=1400):
        self.page.set_viewport_size({"width": width, "height": 800})
        self.page.goto(address)

    def wait(self, condition):
        self.page.wait_for_function(condition)

    def download(self, selector):
        with self.page.expect_download() as download:
            self.page.click(selector)
        return download.value.suggested_filename, download.value.path().read_bytes()


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def open(self, address, width=1400):
        # A window cannot be as narrow as a phone, but its viewport can.
        self.driver.browsing_context.set_viewport(
            context=self.driver.current_window_handle, viewport={"width": width, "height": 800}
        )
        self.driver.get(address)

    def run(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def wait(self, condition):
        WebDriverWait(self.driver, 30, 0.1).until(lambda _: self.run(condition))

    def pdf(self):
        return base64.b64decode(self.driver.print_page())

    def download(self, selector):
        folder = self.driver.downloads
        for earlier in folder.glob("*.csv"):
            earlier.unlink()
        self.driver.find_element("css selector", selector).click()
        WebDriverWait(self.driver, 30, 0.1).until(
            lambda _: any(file.stat().st_size for file in folder.glob("*.csv"))
        )
        (file,) = folder.glob("*.csv")
        return file.name, file.read_bytes()

    def close(self):
        self.driver.get("about:blank")


def each(selector, expression):
    return f"[...document.querySelectorAll('{selector}')].map(one => {expression})"
