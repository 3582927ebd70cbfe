"""The page's Review screen."""

import re

from browser_helpers import *  # noqa: F403
from browser_helpers import downloaded, press, report, row
from playwright.sync_api import expect
from test_review import report as scanned
from test_review_labels import BENIGN, MALICIOUS, arrive, digest, labels

from pdfvet.review.records import Label


def arrive_apart(store, count):
    store.collect([scanned(f"file{number}", objects=10 * 2**number) for number in range(count)])


def summary(page):
    return page.locator("#queue-summary")


def ready(page):
    expect(page.locator("#review .danger")).to_have_attribute("aria-disabled", "false")


def test_a_groups_label_covers_exactly_the_files_on_screen(visit, store):
    arrive(store, *range(31))
    page = visit("#review")
    expect(page.locator("#review .bar")).to_contain_text("Label all 31")
    arrive(store, "a", "b")
    press(page, "Malicious")
    expect(page.locator("#review .bar")).to_contain_text("Label all 2")
    press(page, "Benign")
    expect(summary(page)).to_have_text("No file is waiting. 33 labelled.")
    assert labels(store, *range(31), *"ab") == [MALICIOUS] * 31 + [BENIGN] * 2
    press(page, "Labelled")
    expect(page.locator("#review .row .label")).to_have_text(["31 malicious", "2 benign"])


def test_a_double_click_gives_one_label(visit, store):
    arrive_apart(store, 3)
    page = visit("#review")
    ready(page)
    page.get_by_role("button", name="Benign").dblclick(delay=100)
    expect(report(page).locator("h1")).to_have_text("file1")
    ready(page)
    assert store.counts().labelled == 1
    # Nor does a click count that comes just as the next file appears.
    page.evaluate("""() => new MutationObserver(() => document.querySelector('#review .safe')?.click())
        .observe(document.querySelector('#review .evidence'), { childList: true })""")
    press(page, "Benign")
    expect(report(page).locator("h1")).to_have_text("file2")
    ready(page)
    assert store.counts().labelled == 2


def test_two_tabs_are_told_of_their_conflict_and_the_history_keeps_both(visit, store):
    arrive(store, "a")
    other = visit("#review")
    ready(other)
    press(page := visit("#review"), "Malicious")
    expect(summary(page)).to_contain_text("1 labelled")
    other.bring_to_front()
    press(other, "Benign")
    expect(other.locator("#question")).to_contain_text("was labelled malicious")
    assert labels(store, "a") == [MALICIOUS]
    press(other, "Replace it with mine")
    expect(summary(other)).to_contain_text("1 labelled")
    press(other, "Labelled")
    other.get_by_text("History").click()
    expect(other.locator("#review .bar li")).to_have_text([re.compile("benign"), re.compile("malicious")])
    press(other, "Undo")
    expect(other.locator("#review .bar .label")).to_have_text("Labelled malicious")
    expect(other.locator("#review .bar li").nth(2)).to_be_visible()


def test_a_table_goes_out_and_comes_back(visit, store, tmp_path):
    arrive(store, "a", "b")
    page = visit("#review")
    ready(page)
    name, table = downloaded(page, "Export")
    (path := tmp_path / name).write_bytes(table.replace(b",,,", b",perhaps,,"))
    page.set_input_files("#table", path)
    expect(page.locator("#notice")).to_contain_text("row 2")
    path.write_bytes(table.replace(b",,,", b",yes,yes,"))
    page.set_input_files("#table", path)
    expect(summary(page)).to_contain_text("2 labelled")
    page.fill("#review .search", digest("b")[:8])
    expect(summary(page)).to_contain_text("1 file found")
    press(page, "Benign")
    expect(row(page, "Labelled benign, evasive")).to_be_visible()
    page.set_input_files("#table", path)
    press(page, "Keep the other label")
    expect(page.locator("#notice")).to_contain_text("Left 1 file")
    assert labels(store, "a", "b") == [Label(True, True), Label(False, True)]


def test_every_file_of_a_group_can_be_reached_and_the_place_is_kept(visit, store):
    arrive(store, *(f"file{number}" for number in range(60)))
    page = visit("#review")
    row(page, "60 files").click()
    row(page, "Show more").click()
    row(page, "file45").click()
    expect(report(page)).to_contain_text("hxxps[://]example[.]com/file45")
    scrolled = page.locator("#review .rows").evaluate("list => list.scrollTop")
    press(page, "Malicious")
    expect(report(page).locator("h1")).to_have_text("file46")
    expect(page.locator("#review .danger")).to_be_focused()
    expect(page.locator("#notice")).to_be_in_viewport()
    report(page).locator("summary").click()
    page.click("#scan-tab")
    page.click("#review-tab")
    ready(page)
    expect(report(page).locator("details")).to_have_attribute("open", "")
    assert abs(page.locator("#review .rows").evaluate("list => list.scrollTop") - scrolled) < 80 < scrolled
    press(page, "Purge")
    press(page, "Erase")
    expect(row(page, "58 files")).to_be_attached()
    page.fill("#review .search", "FILE45")
    press(page, "Remove label")
    expect(page.locator("#waiting")).to_have_text("59")


def test_the_keyboard_is_enough(visit, store):
    arrive_apart(store, 3)
    page = visit("#review")
    ready(page)
    for key in ("/", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    expect(row(page, "file1")).to_be_focused()
    ready(page)
    page.keyboard.press("m")
    expect(row(page, "file2")).to_be_focused()
    page.keyboard.press("u")
    expect(row(page, "file1")).to_be_focused()
    ready(page)
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(summary(page)).to_contain_text("1 labelled")
    assert labels(store, "file0", "file1", "file2") == [None, BENIGN, None]
