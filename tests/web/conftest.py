import asyncio
import shutil
import threading

import pytest
from aiohttp.test_utils import TestServer
from playwright.sync_api import sync_playwright

from evalfleet.pipeline.store.store import default_home
from evalfleet.pipeline.web.guard import Guard
from evalfleet.pipeline.web.server import make_app

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def serve(project):
    """Starts the pages in a thread, and returns their address."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    servers = []

    def start(token=""):
        servers.append(server := TestServer(make_app(default_home(), Guard("127.0.0.1", token))))
        asyncio.run_coroutine_threadsafe(server.start_server(), loop).result()
        return f"http://127.0.0.1:{server.port}"

    yield start
    for server in servers:
        asyncio.run_coroutine_threadsafe(server.close(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


# Playwright keeps an event loop running in this thread, so it must not outlive its module.
@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need Chromium; tests/install-system-packages installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    """Fails the test on any console error, and on any request that leaves the page's host."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        own = ("file:", "data:", "http://127.0.0.1:")
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        yield page
    assert not faults
