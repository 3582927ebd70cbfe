"""The real server's page, in Chromium and in Debian's Firefox, which Playwright drives over WebDriver BiDi."""

import shutil
from pathlib import Path

import pytest
from load_servers import pdfvet_server
from playwright.sync_api import expect, sync_playwright

from pdfvet.review.store import ReviewStore

expect.set_options(timeout=30_000)
# Neither browser can look a name up, so their own background traffic has nowhere to go.
_CHROMIUM = {"args": ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]}
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "pdfjs.disabled": True,
    "browser.download.alwaysOpenPanel": False,
    "dom.push.connection.enabled": False,
    "toolkit.telemetry.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
}
_FIREFOX = {"channel": "moz-firefox", "firefox_user_prefs": _FIREFOX_PREFERENCES}


@pytest.fixture(scope="module", params=["chromium", "firefox-esr"])
def browser(request, tmp_path_factory):
    if not (program := shutil.which(request.param)):
        pytest.skip(f"not installed: {request.param}")
    downloads = tmp_path_factory.mktemp("downloads")
    with sync_playwright() as playwright:
        kind, options = (
            (playwright.chromium, _CHROMIUM) if request.param == "chromium" else (playwright.firefox, _FIREFOX)
        )
        with kind.launch(executable_path=program, downloads_path=downloads, **options).new_context() as context:
            context.is_chromium, context.downloads = request.param == "chromium", downloads
            yield context


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return tmp_path_factory.mktemp("page") / "review.db"


@pytest.fixture(scope="module")
def server(database):
    with pdfvet_server("-j", 1, "--collect", database, "--limit", "file_bytes=1MB") as server:
        yield server


@pytest.fixture
def store(server, database):
    with ReviewStore(database) as store:
        store.purge_older(None)
        yield store


@pytest.fixture
def visit(browser, server, store):
    """Open a tab. No tab may raise an error or ask another host for anything."""
    requests, errors = [], []

    def open_tab(address="", url=server.url):
        page = browser.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(f"{url}/{address}")
        return page

    yield open_tab
    for page in browser.pages:
        page.close()
    assert not errors
    assert all(url.startswith(("http://127.0.0.1:", "data:", "blob:")) for url in requests)


def drop(page, files, selector="header"):
    """Drop files on an element, and return whether the browser would have gone on to open them."""
    script = """(node, files) => {
        const dataTransfer = new DataTransfer();
        for (const [name, hex] of files) dataTransfer.items.add(new File([Uint8Array.fromHex(hex)], name));
        const options = { dataTransfer, bubbles: true, cancelable: true, composed: true };
        return node.dispatchEvent(new DragEvent("drop", options));
    }"""
    return page.locator(selector).first.evaluate(script, [[name, data.hex()] for name, data in files.items()])


def press(place, name):
    place.get_by_role("button", name=name, exact=True).locator("visible=true").first.click()


def row(page, text):
    return page.locator(".screen:not([inert]) .row", has_text=text).first


def report(page):
    return page.locator(".screen:not([inert]) .report main")


def downloaded(page, name):
    """Press a button, and return the name and content of the file that it saves."""
    if page.context.is_chromium:
        with page.expect_download() as download:
            press(page, name)
        return download.value.suggested_filename, Path(download.value.path()).read_bytes()
    press(page, name)
    for _ in range(300):  # Firefox does not announce it
        page.wait_for_timeout(100)
        found = list(page.context.downloads.iterdir())
        if len(found) == 1 and found[0].suffix != ".part" and (content := found[0].read_bytes()):
            found[0].unlink()
            return found[0].name, content
    raise TimeoutError(f"{name} saved nothing")
