"""The page's Scan screen."""

import hashlib
import io
import re

import pikepdf
import pypdfium2
import pytest
from browser_helpers import *  # noqa: F403
from browser_helpers import downloaded, drop, press, report, row
from conftest import ROOT
from container_helpers import zipped
from load_servers import pdfvet_server
from playwright.sync_api import expect
from server_helpers import NASTY, clean_pdf, locked_pdf, mail_with, malicious_pdf, nasty_pdf

from pdfvet.review.records import Label


@pytest.fixture
def page(visit):
    page = visit()
    expect(page.locator("#model")).to_contain_text("Model")
    return page


def names(page):
    return page.locator("#scan .row .name")


def test_harmful_files_come_first_and_filters_reach_into_an_archive(page):
    members = {f"fine{number}.pdf": clean_pdf(str(number)) for number in range(30)}
    archive = zipped({**members, "bad.pdf": malicious_pdf(), "notes.txt": b"Hello"})
    drop(page, {"a.pdf": clean_pdf(), "big.pdf": bytes(1_100_000), "d.zip": archive})
    expect(report(page)).to_contain_text(re.compile(r"Not judged.*notes\.txt.*cmd\[\.\]exe", re.DOTALL))
    expect(names(page)).to_have_text(["d.zip", "bad.pdf", "notes.txt", *list(members)[:6], "big.pdf", "a.pdf"])
    expect(row(page, "big.pdf")).to_contain_text("over the limit")
    row(page, "Show more").click()
    row(page, "fine29.pdf").click()
    expect(report(page).locator("h1")).to_have_text("d.zip!fine29.pdf")
    press(page, "1 not judged")
    expect(names(page)).to_have_text(["d.zip", "notes.txt"])
    press(page, "1 not judged")
    page.fill("#scan .search", "FINE17")
    expect(names(page)).to_have_text(["d.zip", "fine17.pdf"])
    press(page, "Clear list")
    expect(names(page)).to_have_count(0)


def test_a_lure_is_shown_and_a_drop_on_it_is_scanned(page):
    page.set_input_files("#files", ROOT / "examples" / "lure.pdf")
    expect(report(page).locator(".mark.malicious")).to_be_visible()
    assert report(page).locator("img").first.evaluate("image => image.decode().then(() => image.naturalWidth)") > 500
    assert not drop(page, {"dropped.pdf": malicious_pdf()}, ".report img")
    expect(report(page).locator("h1")).to_have_text("dropped.pdf")
    assert len(page.frames) == 1


def test_a_report_is_saved_and_copied_defanged_with_a_safe_copy(page):
    pdf = malicious_pdf(r"/c \\files.example.net\share\a.bat")
    drop(page, {"a.eml": (mail := mail_with(pdf, b"Hello"))})
    expect(report(page)).to_contain_text("cmd[.]exe")
    press(page, "Copy indicators")
    expect(page.locator("#notice")).to_contain_text("Copied")
    page.evaluate("document.body.append(document.createElement('textarea'))")
    page.press("textarea", "Control+v")
    expect(page.locator("textarea")).to_have_value(re.compile(re.escape(r"[\\]files[.]example[.]net\share")))
    copied = page.input_value("textarea")
    assert all(hashlib.sha256(data).hexdigest() in copied for data in (mail, pdf, b"Hello"))
    name, saved = downloaded(page, "Save report")
    assert (name, b"data:image/jpeg" in saved) == ("a-report.html", True)
    assert "example.net" not in page.text_content("body") + saved.decode() + copied
    for button in ("Safe copy", "Picture copy"):
        name, saved = downloaded(page, button)
        with pikepdf.open(io.BytesIO(saved)) as copy:
            assert (name, "/OpenAction" in copy.Root) == ("file0-safe.pdf", False)


def test_the_whole_report_is_printed_and_nothing_else(page, browser):
    drop(page, {"a.zip": zipped({f"{number}.pdf": malicious_pdf(str(number)) for number in range(3)})})
    expect(report(page).locator("article")).to_have_count(4)
    page.evaluate("() => { window.print = () => { window.printed = true; }; }")
    press(page, "Print")
    assert page.evaluate("window.printed")
    if browser.is_chromium:  # Playwright prints in no other
        text = "".join(sheet.get_textpage().get_text_range() for sheet in pypdfium2.PdfDocument(page.pdf()))
        assert ("a.zip!2.pdf" in text, "Feature" in text, "Drop PDFs" in text) == (True, True, False)


def test_a_locked_file_asks_for_its_password(page):
    drop(page, {"locked.zip": zipped({"a.pdf": locked_pdf()})})
    page.get_by_label("Password").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.locator("#scan .bar")).to_contain_text("does not open it")
    page.keyboard.type("n0t-guessable")
    page.keyboard.press("Enter")
    expect(report(page)).to_contain_text("Minutes of the spring meeting")
    expect(page.locator("#tally")).to_have_text("1 clean")


def test_a_missed_file_is_labelled_and_its_text_stays_text(page, store):
    drop(page, {NASTY: nasty_pdf()})
    press(page, "Benign")
    expect(page.locator("#scan .row")).to_contain_text("Labelled benign")
    assert store.entry(hashlib.sha256(nasty_pdf()).hexdigest()).label == Label(False)
    press(page, "Undo")
    expect(page.locator("#scan .label")).to_have_count(0)
    for tab in ("scan", "review"):
        page.click(f"#{tab}-tab")
        expect(page.locator(f"#{tab} .report main")).to_contain_text('<img src=x onerror="window.hacked=1">')
        assert "\u202e" not in page.text_content("body") + report(page).text_content()
    expect(page.locator("main [onerror], main script, main a")).to_have_count(0)
    assert page.evaluate("window.hacked") is None


def test_a_dropped_folder_is_scanned(page, browser, tmp_path):
    if not browser.is_chromium:
        pytest.skip("only Chromium can be made to drop a real folder")
    (tmp_path / "in" / "empty").mkdir(parents=True)
    (tmp_path / "in" / "a.pdf").write_bytes(malicious_pdf())
    (tmp_path / "in" / "notes.txt").write_text("Hello")
    session = browser.new_cdp_session(page)
    for folder, said in (("in", "Skipped 1 file with no PDF."), ("in/empty", "The folder holds no file.")):
        data = {"items": [], "files": [str(tmp_path / folder)], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": step, "x": 800, "y": 400, "data": data})
        expect(page.locator("#notice")).to_contain_text(said)
        expect(report(page).locator("h1")).to_have_text("in/a.pdf")


def test_a_moved_file_is_named_as_such(page, tmp_path):
    (path := tmp_path / "a.zip").write_bytes(zipped({"a.pdf": clean_pdf(), "b.pdf": malicious_pdf()}))
    page.set_input_files("#files", path)
    expect(report(page)).to_be_visible()
    path.unlink()
    row(page, "a.pdf").click()
    expect(page.locator("#scan .evidence")).to_contain_text("it was moved, changed or deleted")
    expect(page.get_by_role("button", name="Choose it again")).to_be_visible()


def test_a_wrong_token_is_refused_at_once_and_a_stopped_server_can_be_retried(visit):
    with pdfvet_server("-j", 1, "--token", "sesame") as server:
        page = visit(url=server.url)
        page.fill("#token", "wrong")
        press(page, "Use token")
        expect(page.locator("#sign-in")).to_contain_text("That is not the server's token.")
        page.fill("#token", "sesame")
        press(page, "Use token")
        expect(page.locator("#model")).to_contain_text("Model")
        expect(page.locator("#tabs")).to_be_hidden()
    drop(page, {"a.pdf": clean_pdf(), "b.pdf": malicious_pdf()})
    expect(page.locator("#scan .evidence")).to_contain_text("The server does not answer")
    with pdfvet_server("-j", 1, "--token", "sesame", "--port", server.port):
        press(page, "Retry")
        expect(page.locator("#tally button")).to_have_text(["1 malicious", "1 clean"])


def test_it_fits_a_phone_and_follows_dark_mode(page, browser):
    page.set_viewport_size({"width": 360, "height": 700})
    drop(page, {"a" * 200: malicious_pdf()})
    row(page, "malicious").click()
    expect(report(page)).to_be_visible()
    assert page.evaluate("[...document.querySelectorAll('html, .evidence')].every(n => n.scrollWidth <= n.clientWidth)")
    press(page, "‹ List")  # noqa: RUF001
    expect(row(page, "malicious")).to_be_focused()
    if browser.is_chromium:
        page.emulate_media(color_scheme="dark")
        expect(report(page)).to_have_css("color", "rgb(230, 233, 240)")
