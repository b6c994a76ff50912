"""Fixtures that drive build/torchmake.html in Chromium, from a file:// address and through its own controls."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

PAGE = Path(__file__).resolve().parents[2] / "build/torchmake.html"


class Visitor:
    """Someone with the page open. `faults` collects its requests, errors, policy violations and dialogs."""

    address = PAGE.as_uri()

    def __init__(self, context):
        self.faults = []
        self.page = context.new_page()
        context.on("request", self.note_request)
        self.page.on("pageerror", lambda error: self.faults.append(error.message))
        self.page.on("console", lambda message: self.faults.append(message.text))
        self.page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))

    def note_request(self, request):
        if request.url != self.address and not request.url.startswith("blob:"):
            self.faults.append(request.url)

    def visit(self, link):
        self.page.goto("about:blank")
        self.page.goto(self.address + link if link.startswith("#") else link)

    def wait(self):
        self.page.wait_for_selector("[data-state=refused], [data-state=explained] [aria-current]")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).locator("visible=true").first.click()

    def paste(self, text):
        self.page.evaluate("text => navigator.clipboard.writeText(text)", text)
        for keys in ("Control+a", "Control+v"):
            self.page.press("#paste", keys)
        if self.page.input_value("#paste"):
            self.press("Explain")
        self.wait()

    def pick(self, path):
        self.page.set_input_files("#file", path)
        self.wait()

    def copied(self, button):
        self.page.evaluate("navigator.clipboard.writeText('')")
        self.press(button)
        return self.page.wait_for_function("navigator.clipboard.readText()", polling=10).json_value()

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="session")
def returning_visitor(browser):
    """One tab serves all tests, since a new one costs a second."""
    return Visitor(browser.new_context(permissions=["clipboard-read", "clipboard-write"], locale="en"))


@pytest.fixture
def visitor(returning_visitor):
    returning_visitor.page.set_viewport_size({"width": 1280, "height": 800})
    returning_visitor.faults.clear()
    returning_visitor.visit("#explain")
    yield returning_visitor
    assert returning_visitor.faults == []
