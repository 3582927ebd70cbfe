"""Work out a PDF's facts, in stages."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from pdfvet.facts.account import Facts
from pdfvet.facts.contents import describe
from pdfvet.facts.foreign import find_foreign, shared_zip
from pdfvet.facts.forms import has_form_fields
from pdfvet.facts.scripts import trace_scripts
from pdfvet.features import extract
from pdfvet.limits import Budget
from pdfvet.pdf import streams
from pdfvet.pdf.marks import Marks
from pdfvet.pdf.objects import Stream
from pdfvet.pdf.reader import read_documents
from pdfvet.pdf.syntax import serialize
from pdfvet.report import Location


class Reading:
    """An open PDF. Each stage adds to `facts`, so what is known stands if a later one is cut short."""

    def __init__(self, data: bytes, passwords: Sequence[str], budget: Budget, marks: Marks | None = None) -> None:
        self.documents = documents = read_documents(data, passwords, budget, marks=marks)
        parts = [document.parts for document in documents]
        self.facts = Facts(
            actions=tuple(action for part in parts for action in part.actions),
            attachments=tuple(file for each in documents for file in (*each.parts.attachments, *shared_zip(each))),
            contents=tuple(describe(item) for part in parts for item in part.risky_data),
            foreign=tuple(found for document in documents for found in find_foreign(document)),
            oddities=tuple(dict.fromkeys(oddity for part in parts for oddity in part.oddities)),
            script_count=sum(len(part.scripts) for part in parts),
        )

    def add_scripts(self) -> Facts:
        scripts = tuple(script for document in self.documents for script in trace_scripts(document))
        self.facts = replace(self.facts, scripts=scripts)
        return self.facts

    def add_pages(self, is_odd: Callable[[str], bool]) -> Facts:
        """Look at the pages. In a long document, `is_odd` tells which links' targets make their page worth it."""
        from pdfvet.pages.look import look

        # Of several readings under different keys, only one shows anything.
        seen = (look(document, is_odd) for document in self.documents)
        self.facts = replace(self.facts, pages=max(seen, key=lambda pages: len(pages.seen), default=None))
        return self.facts

    def add_form_fields(self) -> Facts:
        self.facts = replace(self.facts, has_form_fields=any(map(has_form_fields, self.documents)))
        return self.facts

    def add_metadata(self) -> Facts:
        pairs = (pair for document in self.documents for pair in document.stored.info.items())
        self.facts = replace(self.facts, metadata=dict(pairs))
        return self.facts

    def password_among(self, passwords: Sequence[str]) -> str:
        """Return the password that opened the file, which is empty if it needed none."""
        used = {key.password for document in self.documents if (key := document.store.key)} - {b""}
        return next((text for text in passwords if used & {text.encode(), text.encode("latin-1", "ignore")}), "")

    def unmasked_counts(self) -> list[tuple[float, ...]]:
        """Return the paper's features of the document as a reader would load it, with no disguise or padding."""
        return [extract(document.unmasked()) for document in self.documents]

    def plain_contents(self) -> Iterator[tuple[bytes, Location]]:
        """Yield each decoded stream, and then all objects written out plainly."""
        for store in (document.store for document in self.documents):
            plain = []
            for definition in store.each():
                plain.append(serialize(definition.value))
                if type(stream := definition.value) is Stream:
                    for chain in streams.filter_chains(store, stream):
                        yield streams.decode(store, stream, chain, is_drawn=True).data, store.locate(definition)
            yield b"\n".join(plain), Location()
