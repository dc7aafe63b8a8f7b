"""Headless Chromium, in the words that the dashboard's tests use."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from typing import Any

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from .process import ClusterError
from .wait import wait_for, wait_for_value

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,900"
)

WIDE, PHONE = 1280, 360

# Each reading is one script, so that no update can fall in the middle of it.
ROWS = """
    const table = document.querySelector(`section[aria-label="${arguments[0]}"] table`);
    const text = (row) => [...row.cells].map((cell) => cell.innerText.trim());
    const [names, ...rows] = table ? [...table.rows].map(text) : [];
    return rows.map((cells) => Object.fromEntries(cells.map((cell, i) => [names[i], cell])));
"""
TEXTS = "return [...document.querySelectorAll(arguments[0])].map((each) => each.innerText)"
SIDEWAYS = """
    const scrolls = (each) => each.scrollWidth > each.clientWidth;
    const boxes = [document.documentElement, ...document.querySelectorAll(".scroller, header nav")];
    const isOutside = (each) => each.getBoundingClientRect().right > innerWidth;
    const parts = [...document.querySelectorAll("main :is(td, p, pre, li, select, input, .badge)")];
    return [...boxes.filter(scrolls), ...parts.filter(isOutside)].map((each) => each.innerText);
"""


def _program(*names: str) -> str:
    for name in names:
        if path := shutil.which(name):
            return path
    raise ClusterError(f"{names[0]} is not on PATH: run scripts/install-packages test")


class Browser:
    def __init__(self) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = _program("chromium", "chromium-browser", "google-chrome")
        for flag in FLAGS.split():
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")  # It refuses to run as root otherwise.
        options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
        self.driver = webdriver.Chrome(service=Service(_program("chromedriver")), options=options)

    def close(self) -> None:
        self.driver.quit()

    def run(self, script: str, *args: Any) -> Any:
        return self.driver.execute_script(script, *args)

    def devtools(self, command: str, **parameters: Any) -> Any:
        return self.driver.execute_cdp_cmd(command, parameters)

    def set_width(self, width: int) -> None:
        """Chromium's window cannot be as narrow as a phone, so this sizes the page within it."""
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.devtools("Emulation.setDeviceMetricsOverride", **size)

    def at_each_width(self, url: str, heading: str) -> Iterator[int]:
        """Opens a page, and yields while it is as narrow as a phone and then while it is wide.
        At neither width may anything scroll sideways, or reach beyond the window's right edge."""
        if self.texts("h1") == [heading]:  # Otherwise open() would not wait for the new page.
            self.driver.get("about:blank")
        self.open(url, heading)
        for width in (PHONE, WIDE):
            self.set_width(width)
            yield width
            sideways = self.run(SIDEWAYS)
            assert not sideways, f"too wide for {width} pixels: {sideways}"

    def leave(self) -> list[str]:
        """Leaves the page, and returns its script errors and breaches of its security policy."""
        self.driver.get("about:blank")
        log = self.driver.get_log("browser")
        return [each["message"] for each in log if each["source"] != "network"]

    def open(self, url: str, heading: str) -> None:
        self.driver.get(url)
        self.expect_heading(heading)

    def click(self, text: str) -> None:
        """Clicks the first link that reads `text`, once there is one."""

        def clicked() -> bool:
            with contextlib.suppress(StaleElementReferenceException):  # An update replaced it.
                for link in self.driver.find_elements(By.LINK_TEXT, text):
                    link.click()
                    return True
            return False

        wait_for(clicked, f"the link {text}")

    def press(self, *keys: str) -> None:
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def tab_to(self, text: str) -> None:
        """Presses Tab until the focus is on a link, button or field that starts with `text`."""
        for _ in range(200):
            self.press(Keys.TAB)
            if self.focus().startswith(text):
                return
        raise AssertionError(f"Tab does not reach {text!r}")

    def focus(self) -> Any:
        return self.run("""
            const element = document.activeElement;
            return element === document.body ? "" : (element.labels?.[0] ?? element).innerText;
        """)

    def texts(self, selector: str) -> list[str]:
        return list(self.run(TEXTS, selector))

    def rows(self, section: str) -> list[dict[str, str]]:
        """The table of a section, as a dictionary for each row."""
        return list(self.run(ROWS, section))

    def figures(self) -> dict[str, str]:
        """The figures at the top of a page, each as its value and remark, by label."""
        pairs = (each.split("\n", 1) for each in self.texts(".figures > div"))
        return {label: " ".join(rest.split()) for label, rest in pairs}

    def jobs(self, section: str) -> list[str]:
        return [row["Job"].splitlines()[0] for row in self.rows(section)]

    def expect_heading(self, heading: str) -> None:
        wait_for_value(lambda: self.texts("h1"), [heading])

    def expect_jobs(self, section: str, jobs: list[str]) -> None:
        wait_for_value(lambda: self.jobs(section), jobs)

    def expect_text(self, text: str, selector: str = "main") -> None:
        wait_for(lambda: any(text in each for each in self.texts(selector)), f"{text!r} to show")
