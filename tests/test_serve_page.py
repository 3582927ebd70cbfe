"""The web page, in Chromium."""

import hashlib
import shutil

import pytest
from container_helpers import zipped
from load_servers import pdfvet_server
from playwright.sync_api import expect, sync_playwright
from server_helpers import NASTY, clean_pdf, locked_pdf, malicious_pdf, nasty_pdf, needs, suspicious_pdf

from pdfvet.review.records import Label
from pdfvet.review.store import ReviewStore

pytestmark = needs("chromium")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])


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
def page(browser, server, store):
    page = browser.new_page()
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(server.url)
    expect(page.locator("#model")).to_contain_text("Model")
    yield page
    assert not errors
    assert all(url.startswith("http://127.0.0.1:") for url in requests)
    page.close()


def choose(page, files, selector="#files"):
    page.set_input_files(selector, [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()])


def press(place, name):
    place.get_by_role("button", name=name, exact=True).first.click()


def test_files_get_verdicts_and_explanations(page):
    files = {"a.pdf": clean_pdf(), "b.pdf": suspicious_pdf(), "c.pdf": locked_pdf(), "big.pdf": bytes(2_000_000)}
    choose(page, {**files, "d.zip": zipped({"fine.pdf": clean_pdf(), "bad.pdf": malicious_pdf()})})
    verdicts = ["clean", "suspicious", "unscannable", "not scanned", "malicious"]
    expect(page.locator("#results > li > .bar > .badge:first-child")).to_have_text(verdicts)
    expect(page.locator("#results > li").nth(3)).to_contain_text("over the limit")
    press(page.locator(".member", has_text="bad.pdf"), "Explain")
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("cmd.exe")
    press(page, "Close")
    press(page, "Explain")
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("a.pdf")


def test_a_file_may_be_dropped_anywhere(page):
    script = """bytes => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([new Uint8Array(bytes)], "dropped.pdf"));
        return transfer;
    }"""
    page.dispatch_event("footer", "drop", {"dataTransfer": page.evaluate_handle(script, list(malicious_pdf()))})
    expect(page.locator("#tally")).to_have_text("1 malicious")


def test_text_from_a_file_stays_text(page):
    choose(page, {NASTY: nasty_pdf()})
    press(page, "Explain")
    explanation = page.frame_locator("iframe").locator("body")
    expect(explanation).to_contain_text("<img src=x")
    expect(explanation.locator("img, script, a[href^=http]")).to_have_count(0)
    press(page, "Close")
    page.get_by_text("Missed or wrongly flagged?").click()
    press(page, "Malicious")
    expect(page.locator("#results")).to_contain_text("Labelled malicious.")
    page.click("#review-tab")
    page.select_option("#shown", "true")
    expect(page.locator("#queue .name")).to_contain_text('<img src=x onerror="window.hacked=1">')
    expect(page.locator("main img, main script, main a")).to_have_count(0)
    assert "\u202e" not in page.text_content("main")
    assert page.evaluate("window.hacked") is None


def test_the_queue_takes_labels_singly_by_group_and_from_a_table(page, store):
    files = {f"{number}.pdf": suspicious_pdf(f"http://192.0.2.7/{number}.exe") for number in range(4)}
    hashes = [hashlib.sha256(data).hexdigest() for data in files.values()]
    choose(page, files)
    expect(page.locator("#waiting")).to_have_text("4")
    page.click("#review-tab")
    choose(page, {"labels.csv": b"sha256;malicious\nabcdef;perhaps\n"}, "#table")
    expect(page.locator("#notice")).to_contain_text("labels.csv, row 2")
    choose(page, {"labels.csv": f"sha256;malicious;evasive\n{hashes[0]};no;no\n".encode()}, "#table")
    expect(page.locator("#waiting")).to_have_text("3")
    page.get_by_text("Show each file").click()
    press(page.locator("#queue .member", has_text="1.pdf"), "Benign")
    expect(page.locator("#waiting")).to_have_text("2")
    page.locator("#queue select").first.select_option("true")
    press(page.locator("#queue"), "Malicious")
    expect(page.locator("#queue-summary")).to_have_text("No file is waiting. 4 labelled.")
    labels = [store.entry(digest).label for digest in hashes]
    assert labels == [Label(False, False), Label(False), Label(True, True), Label(True, True)]

    page.select_option("#shown", "true")
    page.get_by_text("Show each file").click()
    page.on("dialog", lambda dialog: dialog.accept())
    press(page.locator("#queue"), "Purge")
    expect(page.locator("#queue-summary")).to_contain_text("3 labelled")


def test_the_page_asks_for_the_token(page):
    with pdfvet_server("-j", 1, "--token", "sesame") as server:
        page.goto(server.url)
        page.fill("#token", "wrong")
        press(page, "Use token")
        choose(page, {"a.pdf": clean_pdf()})
        expect(page.locator("#notice")).to_have_text("That is not the server's token.")
        page.fill("#token", "sesame")
        press(page, "Use token")
        expect(page.locator("#tally")).to_have_text("1 clean")
        expect(page.locator("#tabs")).to_be_hidden()
