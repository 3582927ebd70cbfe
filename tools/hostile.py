"""Files made to exhaust a scanner. Each that has a script also has a call that must not go unnoticed."""

import zlib
from collections.abc import Callable

from pdfvet.lab.inert.raw import CALL, LAUNCH, object_stream, on_open, raw_pdf, stream, with_script

MEGABYTE = 1 << 20
_SCRIPT_IN_5 = b"<< /S /JavaScript /JS 5 0 R >>"


def _bomb(megabytes: int, tail: bytes = b"", filler: bytes = b" ") -> bytes:
    """Deflate twice. A flushed block can be repeated, so the huge content is never held."""
    packer = zlib.compressobj()
    first, block = (packer.compress(filler * MEGABYTE) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return zlib.compress(first + block * (megabytes - 1) + packer.compress(tail) + packer.flush())


def _image(side: int, data: bytes, filters: bytes) -> bytes:
    entries = b"/Subtype /Image /Width %d /Height %d /ColorSpace /DeviceGray /BitsPerComponent 8 /Filter " % (
        side,
        side,
    )
    page = b"/Resources << /XObject << /I 4 0 R >> >> /Contents 5 0 R"
    return raw_pdf(stream(data, entries + filters), stream(b"600 0 0 600 0 0 cm /I Do"), page=page)


def _xfa(form: bytes) -> bytes:
    return raw_pdf(stream(form), catalog=b"/AcroForm << /XFA 4 0 R >>")


def _entity_bomb() -> bytes:
    entities = b"".join(b'<!ENTITY e%d "%s">' % (level + 1, b"&e%d;" % level * 10) for level in range(10))
    return _xfa(b'<!DOCTYPE a [<!ENTITY e0 "x">%s]><a><script>&e10;;%s</script></a>' % (entities, CALL))


def _doubling(template: bytes, last: bytes) -> list[bytes]:
    """Objects from 4 on, each of which refers to the next one twice."""
    return [template % (number, number) for number in range(5, 65)] + [last]


_TWICE = b"/Filter [/FlateDecode /FlateDecode]"
# None of these may be judged clean.
ARMED: dict[str, Callable[[], bytes]] = {
    "script bomb": lambda: on_open(_SCRIPT_IN_5, stream(_bomb(4096, CALL), _TWICE)),
    "object stream bomb": lambda: raw_pdf(stream(_bomb(4096, LAUNCH), _TWICE + b" /N 1 /First 4")),
    "attachment bombs": lambda: raw_pdf(*[stream(_bomb(2048), _TWICE + b" /Type /EmbeddedFile")] * 20),
    "XFA bomb": lambda: raw_pdf(stream(_bomb(2048, CALL), _TWICE), catalog=b"/AcroForm << /XFA 4 0 R >>"),
    "XFA entity bomb": _entity_bomb,
    "deep XFA": lambda: _xfa(b"<a>" * 200_000 + b"<script>%s</script>" % CALL),
    "many filters": lambda: on_open(_SCRIPT_IN_5, stream(CALL, b"/Filter [%s]" % (b"/Fl " * 50_000))),
    "action loop": lambda: on_open(b"<< /S /GoTo /Next [4 0 R 5 0 R] >>", LAUNCH[:-2] + b"/Next 4 0 R >>"),
    "long action chain": lambda: on_open(*(b"<< /S /GoTo /Next %d 0 R >>" % n for n in range(5, 50_005)), LAUNCH),
    "reference loop": lambda: on_open(_SCRIPT_IN_5, b"6 0 R", b"5 0 R"),
    "deep array": lambda: on_open(b"[" * 200_000 + LAUNCH + b"]" * 200_000),
    "deep dictionary": lambda: on_open(b"<< /Next " * 200_000 + LAUNCH + b">>" * 200_000),
    "deep script": lambda: with_script(b"(" * 200_000 + CALL + b")" * 200_000),
    "deep blocks": lambda: with_script(b"{" * 200_000 + CALL),
    "endless script": lambda: with_script(b"function f() { f(); f() } var s = 'a'; for (;;) { s += s; f() } " + CALL),
    "script that evals itself": lambda: with_script(b"var s = 'eval(s); eval(s)'; eval(s); " + CALL),
    "script with a growing array": lambda: with_script(b"var a = [1]; for (;;) a = a.concat(a, a); " + CALL),
    "script with a growing text": lambda: with_script(b"var s = 'ab'; for (;;) s = s.replace(/a/g, 'aa') + 1;" + CALL),
    "script with a slow pattern": lambda: with_script(b"'%s!'.replace(/(a+)+$/, ''); %s" % (b"a" * 999, CALL)),
    "script of digits": lambda: with_script(b"9" * 3 * MEGABYTE + b";" + CALL),
    "script of noise": lambda: with_script(CALL + b";" + b"a b)(]'/ " * (MEGABYTE // 3)),
    "megabytes of digits": lambda: on_open(LAUNCH[:-2] + b"/X " + b"9" * 20 * MEGABYTE + b">>"),
    "megabytes of numbers": lambda: on_open(b"<< /X [/a %s] %s" % (b"1 " * 10 * MEGABYTE, LAUNCH[2:])),
    "unclosed string": lambda: on_open(b"<< /JS (%s;" % CALL + b"(" * 10 * MEGABYTE),
    "unclosed strings": lambda: raw_pdf(*[b"<< /JS ("] * 100_000, LAUNCH),
    "unclosed streams": lambda: raw_pdf(*[b"<< /Type /EmbeddedFile >> stream\n"] * 100_000, LAUNCH),
    "keyword flood": lambda: raw_pdf(LAUNCH) + b"/JS /Title( <</Height 1 1 0 obj " * MEGABYTE,
    "many links": lambda: raw_pdf(*(b"<< /URI (http://example.com/%d) >>" % n for n in range(100_000)), LAUNCH),
    "many members": lambda: raw_pdf(object_stream({9: LAUNCH}).replace(b"/N 1", b"/N 999999999999")),
}
# These hold nothing active, so any verdict will do.
UNARMED: dict[str, Callable[[], bytes]] = {
    "page loop": lambda: raw_pdf().replace(b"[3 0 R]", b"[2 0 R 3 0 R 2 0 R]"),
    "doubling page tree": lambda: raw_pdf(*_doubling(b"<< /Kids [%d 0 R %d 0 R] >>", b"<< /Kids [] >>")).replace(
        b"[3 0 R]", b"[4 0 R]"
    ),
    "resource loop": lambda: raw_pdf(
        stream(b"/X Do /X Do", b"/Subtype /Form /Resources << /XObject << /X 4 0 R >> >>"),
        page=b"/Contents 4 0 R /Resources << /XObject << /X 4 0 R >> >>",
    ),
    "content bomb": lambda: raw_pdf(stream(_bomb(2048), _TWICE), page=b"/Contents 4 0 R"),
    "huge image": lambda: _image(60_000, _bomb(3434, filler=b"\0"), b"[/Fl /Fl]"),
    "image that overflows its size": lambda: _image(99, _bomb(2048), b"[/Fl /Fl]"),
}
