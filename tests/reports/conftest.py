import json
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture
def render(cmt):
    """render(report, "name.html") gives the file that `cumemtrace report -o` makes of a report."""

    def convert(report, name, *options):
        source, target = cmt.folder / "input.json", cmt.folder / name
        source.write_text(json.dumps(report))
        result = cmt.cli("report", "--source-root", "/repo", *options, "-o", target, source)
        assert result.status == 0, result.stderr
        return target

    return convert


@pytest.fixture
def printed(cmt):
    """printed(report, "--format", "github") gives what `cumemtrace report` prints."""

    def convert(report, *options):
        source = cmt.folder / "input.json"
        source.write_text(json.dumps(report))
        result = cmt.cli("report", "--source-root", "/repo", *options, source)
        assert result.status == 0, result.stderr
        return result.stdout

    return convert


@pytest.fixture(scope="module")
def browser():
    """Debian's Chromium, else the one that Playwright installed."""
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium-headless-shell"))


@pytest.fixture
def visit(browser):
    """visit(path) opens a page. Any console message, dialog or request fails the test."""
    pages, trouble = [], []

    def open_page(path, **settings):
        page = browser.new_page(viewport={"width": 1280, "height": 720}, **settings)
        pages.append(page)
        for event in "console", "pageerror", "dialog":
            page.on(event, trouble.append)
        page.on("request", lambda sent: sent.url == path.as_uri() or trouble.append(sent))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not trouble
