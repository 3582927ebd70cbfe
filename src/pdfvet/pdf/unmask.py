"""Rewrite a document plainly, so that counting its keywords tells what a reader would load."""

from collections.abc import Iterable

from pdfvet.pdf import streams
from pdfvet.pdf.objects import Definition, ObjectStore, Stream
from pdfvet.pdf.syntax import Ref, Value, serialize, walk


def unmask(store: ObjectStore, starts: Iterable[Value], active: Iterable[int]) -> bytes:
    """Write the objects in use and the active ones, with no escapes, object streams, encryption or padding.

    The result is for counting only: stream data is filler of the same length.
    """
    kept: list[Definition] = []
    pending = list(dict.fromkeys([*(item for item in walk(list(starts)) if type(item) is Ref), *map(Ref, active)]))
    seen = set(pending)
    for reference in pending:
        definitions = store.definitions(reference)
        for definition in definitions if reference in active else definitions[-1:]:
            kept.append(definition)
            found = {item for item in walk(definition.value) if type(item) is Ref} - seen
            seen |= found
            pending += found
    pieces, room = [b"%PDF-1.7\n"], len(store.data)
    for definition in kept:
        pieces.append(b"%d 0 obj\n%s\n" % (definition.number or 0, serialize(definition.value)))
        if type(stream := definition.value) is Stream:
            length = min(streams.data_end(store, stream) - stream.start, room)
            room -= length
            pieces.append(b"stream\n%s\nendstream\n" % (b"." * length))
        pieces.append(b"endobj\n")
    return b"".join(
        [*pieces, b"xref\n", b"0000000000 00000 n \n" * len(kept), b"trailer\n<< >>\nstartxref\n0\n%%EOF\n"]
    )
