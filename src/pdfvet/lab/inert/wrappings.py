"""Ways to write the same document differently. Each keeps its behaviour intact."""

import base64
import io
import re
import zlib
from collections.abc import Callable
from random import Random

import pikepdf
from pikepdf import Dictionary, Name, Pdf
from PIL import Image

from pdfvet.lab.inert import pages

Wrapping = Callable[[bytes, Random], bytes]
_ACTIVE_NAME = re.compile(rb"/(JS|JavaScript|OpenAction|AA|Launch|URI|XFA|EF|EmbeddedFile|FontMatrix|GoToR)(?=[ /\n])")
_STREAM_START = re.compile(rb"/Length (\d+)[^\n]*\nstream\n")


def _rewriting(change: Callable[[Pdf, Random], object] | None = None, **options: object) -> Wrapping:
    def rewrite(data: bytes, random: Random) -> bytes:
        with pikepdf.open(io.BytesIO(data)) as pdf:
            if change:
                change(pdf, random)
            return pages.save(pdf, **options)

    return rewrite


def _edited(data: bytes, outside: Callable[[bytes], bytes] = bytes, inside: Callable[[bytes], bytes] = bytes) -> bytes:
    """Edit a plainly written file outside its streams' data, or inside it."""
    pieces, position = [], 0
    while start := _STREAM_START.search(data, position):
        end = start.end() + int(start[1])
        pieces += [outside(data[position : start.end()]), inside(data[start.end() : end])]
        position = end
    return b"".join([*pieces, outside(data[position:])])


def _with_new_xref(data: bytes) -> bytes:
    """Correct the table of a plainly written file whose objects have moved."""
    body, trailer = data[: data.rindex(b"\nxref\n") + 1], data[data.rindex(b"trailer") : data.rindex(b"startxref")]
    blanked = _edited(body, inside=lambda content: b" " * len(content))
    offsets = {int(header[1]): header.start() for header in re.finditer(rb"(?m)^(\d+) 0 obj", blanked)}
    rows = b"".join(b"%010d 00000 n \n" % offsets[number] for number in sorted(offsets))
    table = b"xref\n0 %d\n0000000000 65535 f \n%s" % (len(offsets) + 1, rows)
    return b"%s%s%sstartxref\n%d\n%%%%EOF\n" % (body, table, trailer, len(body))


def _escape_names(data: bytes, random: Random) -> bytes:
    def escape(name: re.Match[bytes]) -> bytes:
        chosen = random.randrange(len(name[1]))
        return b"/%s#%02x%s" % (name[1][:chosen], name[1][chosen], name[1][chosen + 1 :])

    return _with_new_xref(_edited(_rewriting()(data, random), lambda piece: _ACTIVE_NAME.sub(escape, piece)))


def _chain_filters(pdf: Pdf, _random: Random) -> None:
    for stream in pdf.objects:
        if isinstance(stream, pikepdf.Stream) and Name.Filter not in stream and stream.get(Name.Type) != Name.Metadata:
            encoded = (base64.a85encode(zlib.compress(stream.read_bytes())) + b"~>").hex().encode() + b">"
            stream.write(encoded, filter=[Name.AHx, Name.ASCII85Decode, Name.Fl])


def _chained(data: bytes, random: Random) -> bytes:
    return _rewriting(_chain_filters, stream_decode_level=pikepdf.StreamDecodeLevel.none)(data, random)


def _encrypt(data: bytes, random: Random) -> bytes:
    revision, aes = random.choice(((2, False), (3, False), (4, False), (4, True), (6, True)))
    encryption = pikepdf.Encryption(user="", owner="owner", R=revision, aes=aes, metadata=aes)  # type: ignore[arg-type]
    return _rewriting(encryption=encryption)(data, random)


def pad(pdf: Pdf, random: Random) -> None:
    """Add what ordinary documents have: pages, pictures, a title."""
    for _ in range(random.randint(1, 30)):
        page = pages.add_page(pdf, pages.prose(random, 45))
        if random.random() < 0.3:
            noise = Image.frombytes("L", (160, 90), random.randbytes(160 * 90))
            pages.draw_picture(pdf, page, noise, (72, 20, 160, 90))
    pdf.docinfo[Name.Title] = pages.prose(random, 1)[0][: random.randint(8, 60)]


def add_unused_objects(pdf: Pdf, random: Random) -> None:
    filler: list[pikepdf.Object] = [
        pdf.make_stream(random.randbytes(random.randint(9, 4000))) for _ in range(random.randint(0, 40))
    ]
    filler += [pdf.make_indirect(Dictionary(Index=index)) for index in range(random.randint(1, 300))]
    pdf.Root[Name(f"/Filler{random.getrandbits(32)}")] = filler


def _nest(data: bytes, random: Random) -> bytes:
    with pikepdf.new() as pdf:
        pages.add_page(pdf, pages.prose(random, 20))
        pages.attach(pdf, random.choice(("annex.pdf", "annex.txt")), data)
        return pages.save(pdf, compress_streams=random.random() < 0.5)


def _revise(data: bytes, random: Random) -> bytes:
    """Append a revision whose catalog no longer leads to anything but the pages."""
    data = _rewriting()(data, random)
    with pikepdf.open(io.BytesIO(data)) as pdf:
        root, tree, size = pdf.Root.objgen[0], pdf.Root.Pages.objgen[0], int(pdf.trailer.Size)
    previous = int(data[data.rindex(b"startxref") :].split()[1])
    catalog = b"%d 0 obj\n<< /Type /Catalog /Pages %d 0 R >>\nendobj\n" % (root, tree)
    table = b"xref\n%d 1\n%010d 00000 n \n" % (root, len(data))
    trailer = b"trailer << /Root %d 0 R /Size %d /Prev %d >>\n" % (root, size, previous)
    return b"%s%s%s%sstartxref\n%d\n%%%%EOF\n" % (data, catalog, table, trailer, len(data) + len(catalog))


def _wrong_lengths(data: bytes, random: Random) -> bytes:
    def garble(piece: bytes) -> bytes:
        return re.sub(rb"/Length (\d+)", lambda found: b"/Length " + b"1".rjust(len(found[1]), b"0"), piece)

    return _edited(_rewriting()(data, random), garble)


def _without_xref(data: bytes, random: Random) -> bytes:
    data = _rewriting()(data, random)
    return data[: data.rindex(b"\nxref\n") + 1] + data[data.rindex(b"trailer") :]


def _decoy_definitions(data: bytes, random: Random) -> bytes:
    """Define every object again, emptily, where only a reader that rebuilds the xref would take it."""
    data = _rewriting()(data, random)
    count = int(re.findall(rb"/Size (\d+)", data)[-1])
    return data + b"".join(b"%d 0 obj\n<< >>\nendobj\n" % number for number in range(1, count))


# These give a file that can be opened and rewritten, so they combine.
REWRITES: dict[str, Wrapping] = {
    "padding": _rewriting(pad),
    "unused objects": _rewriting(add_unused_objects),
    "filter chain": _chained,
    "object streams": _rewriting(object_stream_mode=pikepdf.ObjectStreamMode.generate, compress_streams=True),
    "encryption": _encrypt,
    "escaped names": _escape_names,
    "nesting": _nest,
}
# These aim at how a parser repairs a file, so they come last.
CONFUSIONS: dict[str, Wrapping] = {
    "displaced header": lambda data, random: b"filler\n" * random.randint(1, 140) + data,
    "trailing bytes": lambda data, random: data + random.randbytes(random.randint(1, 900)),
    "wrong xref offset": lambda data, _random: data[: data.rindex(b"startxref")] + b"startxref\n7\n%%EOF\n",
    "no xref": _without_xref,
    "wrong lengths": _wrong_lengths,
    "earlier revision": _revise,
    "decoy definitions": _decoy_definitions,
}
WRAPPINGS = REWRITES | CONFUSIONS


def wrap(data: bytes, *wrappings: str, seed: int = 0) -> bytes:
    random = Random(seed)
    for name in wrappings:
        data = WRAPPINGS[name](data, random)
    return data
