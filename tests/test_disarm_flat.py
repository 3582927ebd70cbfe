"""The copy that is rebuilt from pixels."""

import io

import pikepdf
import pypdfium2
import pytest
from pikepdf import Dictionary, Name
from server_helpers import document, launch, link, locked_pdf, malicious_pdf, saved
from test_lures import BAIT, CALLBACK, coded, written

from pdfvet import PdfvetError, Scanner
from pdfvet.disarm import disarm
from pdfvet.lab import inert
from pdfvet.lab.inert import pages


@pytest.fixture(scope="module")
def scanner():
    with Scanner(jobs=1) as scanner:
        yield scanner


def texts(data, password=None):
    with pypdfium2.PdfDocument(data, password) as pdf:
        return [page.get_textpage().get_text_range() for page in pdf]


@pytest.mark.parametrize("behaviour", sorted(inert.HARMFUL))
def test_every_harmful_behaviour_is_clean_once_flattened(scanner, behaviour):
    result = disarm(inert.build(behaviour, seed=1), scanner, flatten=True)
    assert (result.before.verdict.flagged, result.after.verdict) == (True, "clean")


def test_pages_keep_their_size_and_text_and_nothing_else(scanner):
    pdf = document("Minutes of the spring meeting")
    pages.add_page(pdf, ["Second page"]).Rotate = 90
    link(pdf, Dictionary(S=Name.URI, URI="https://example.org/minutes"))
    pdf.Root.OpenAction, pdf.attachments["a.txt"], pdf.docinfo.Title = launch(), b"Hello", "Secret"
    result = disarm(saved(pdf), scanner, flatten=True)
    assert result.removed == {"launch action": 1, "link": 1, "attachment": 1}
    first, second = texts(result.data)
    assert (first, second.split()) == ("Minutes of the spring meeting", ["Second", "page"])
    with pikepdf.open(io.BytesIO(result.data)) as copy:
        assert (copy.Root.keys(), "/Info" in copy.trailer) == ({"/Type", "/Pages"}, False)
        assert [list(page.MediaBox)[2:] for page in copy.pages] == [[612, 792], [792, 612]]
        assert not any("/Annots" in page for page in copy.pages)


def test_a_flagged_code_goes_and_a_tickets_code_stays(scanner):
    lure = disarm(coded(BAIT, "https://portal.example.net/?u=me@example.com"), scanner, flatten=True)
    assert (lure.before.verdict, lure.after.verdict, lure.after.indicators.qr_codes) == ("suspicious", "clean", ())
    ticket = disarm(inert.build("ticket"), scanner, flatten=True)
    assert ticket.after.indicators.qr_codes == ticket.before.indicators.qr_codes != ()


def test_a_flagged_number_leaves_the_picture_and_the_text(scanner):
    result = disarm(written([*CALLBACK[:2], CALLBACK[2][:66], CALLBACK[2][66:]]), scanner, flatten=True)
    assert (result.before.verdict, result.after.verdict) == ("suspicious", "clean")
    assert ("refund desk" in texts(result.data)[0], "0142" in texts(result.data)[0]) == (True, False)
    with pikepdf.open(io.BytesIO(result.data)) as copy:
        copy.pages[0].Contents = copy.make_stream(b"612 0 0 792 0 0 cm /Page Do")  # for OCR alone
        (page,) = scanner.facts(saved(copy)).pages.seen
    assert ("refund" in page.text, page.phones) == (True, ())


def test_a_locked_file_gives_a_locked_copy(scanner):
    data = malicious_pdf(encryption=pikepdf.Encryption(user="sesame", owner="owner"))
    with pytest.raises(PdfvetError, match="needs a password"):
        disarm(data, scanner, flatten=True)
    copy = disarm(data, scanner, flatten=True, password="sesame").data
    assert "Minutes" in texts(copy, "sesame")[0]
    with pytest.raises(pypdfium2.PdfiumError):
        texts(copy)


def test_a_file_that_is_encrypted_to_a_certificate_is_refused_as_such(scanner):
    data = locked_pdf().replace(b"/Standard", b"/Adobe.PubSec")
    with pytest.raises(PdfvetError, match="certificate"):
        disarm(data, scanner, flatten=True)
