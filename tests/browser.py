"""A real browser, which fails the test on any error or request elsewhere, and the app's server."""

import os
import shutil
import threading
from contextlib import ExitStack, contextmanager

import pytest

from analytics.web.app import App
from analytics.web.server import WebServer

PATIENCE_MS = 60_000  # for a busy machine; no test waits it out


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@contextmanager
def open_page(browser, offline):
    page = browser.new_page(offline=offline, viewport={"width": 1400, "height": 900})
    page.problems = problems = []
    own = ("file:", "data:", "blob:", *([] if offline else ["http://127.0.0.1:"]))
    page.on("pageerror", lambda error: problems.append(error.stack))
    page.on("console", lambda message: problems.append(message.text))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.url.startswith(own) or problems.append(r.url))
    page.set_default_timeout(PATIENCE_MS)
    yield page
    page.close()
    assert not problems, problems


@pytest.fixture
def page(browser):
    with open_page(browser, offline=True) as page:
        yield page


@pytest.fixture
def tab(browser, serve):
    """A page that may reach this computer. It is closed before what `serve` started."""
    with open_page(browser, offline=False) as page:
        yield page


@contextmanager
def serving(calls, first_page="index.html", port=0):
    server = WebServer(first_page, calls, port=port)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield server
    finally:
        server.stop()
        thread.join()


@pytest.fixture
def serve():
    """Serves a run until the test ends, and gives its address."""
    with ExitStack() as stack:
        yield lambda *run: stack.enter_context(serving(App(*run).find_call)).address
