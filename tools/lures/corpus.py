"""The model-labelled documents in corpus/, and the pages that they stand for. corpus/README.md has the format."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pdfvet import hosts, urls
from pdfvet.endings import host_endings
from pdfvet.pages import written
from pdfvet.pages.seen import Box, Code, Page, PageLink

FOLDER = Path(__file__).parent / "corpus"
BATCHES = ("a", "b", "c", "d", "e", "f")
EXTRA = "extra"  # written with sight of the model, to fill its gaps
LINK = re.compile(r"\[([^\[\]\n]*)\]\(([^\s()]+(?:\([^\s()]*\))?[^\s()]*)\)")
CODE = re.compile(r"QR\(((?:[^()]|\([^()]*\))*)\)")
_SOMEWHERE = Box(0.1, 0.5, 0.4, 0.55)


class Document(NamedTuple):
    """One page, in the corpus's markup."""

    batch: str
    is_lure: bool
    language: str
    family: str
    body: str
    recipients: tuple[str, ...] = ()
    disguise: str = ""
    blurred: bool = False

    def page(self) -> Page:
        """Return what a scan would see."""
        text = LINK.sub(r"\1", CODE.sub("", self.body))
        text = "".join(f"{' '.join(line.split())}\n" for line in text.splitlines() if line.strip())
        links = tuple(PageLink(target, label, _SOMEWHERE) for label, target in LINK.findall(self.body))
        codes = tuple(Code("QR Code", content, _SOMEWHERE) for content in CODE.findall(self.body))
        addresses, emails, phones = written.find(text)
        phones += tuple(
            phone for link in links if (link.target or "")[:4] == "tel:" for phone in written.phones(link.target or "")
        )
        return Page(1, text, (), "text", links, codes, addresses, phones, emails, self.blurred)


def read(batch: str, folder: Path = FOLDER) -> Iterator[Document]:
    """Yield the documents of a batch."""
    for path in sorted((folder / batch).glob("*.txt")):
        for entry in re.split(r"^=== ", path.read_text("utf-8"), flags=re.MULTILINE)[1:]:
            header, _, body = entry.partition("\n")
            label, language, family = header.split()
            first, _, rest = body.partition("\n")
            recipients = (first.removeprefix("TO:").strip(),) if first.startswith("TO:") else ()
            yield Document(batch, label == "lure", language, family, rest if recipients else body, recipients)


def hosts_in(document: Document) -> set[str]:
    """Return the possible hosts that a document links to, or writes with a scheme, a path or a mailbox."""
    page = document.page()
    targets = [*(link.target or "" for link in page.links), *(code.text for code in page.codes)]
    # A bare name may be a firm's, such as Booking.com, or a file's.
    targets += [urls.typed(address) for address in page.addresses if "/" in address or address.startswith("www.")]
    targets += [urls.typed(address.rpartition("@")[2]) for address in (*page.emails, *document.recipients)]
    named = {url.host for target in targets for url in urls.hops(target)}
    return {host for host in named if host.rpartition(".")[2] in host_endings() or hosts.ip_address(host)}
