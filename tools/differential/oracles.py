"""Ask real readers what they find. Each yields pairs such as ("script", its text)."""

import ctypes
import html
import json
import re
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pikepdf
from pypdfium2 import raw

Sightings = Iterator[tuple[str, str]]
_HERE = Path(__file__).parent
_QPDF_ERRORS = (
    pikepdf.PdfError,
    pikepdf.PasswordError,
    RuntimeError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
)
_SECONDS = 300


def ask_all(files: dict[Path, str], pdfjs: Path | None) -> dict[Path, dict[str, list[tuple[str, str]]]]:
    """Return what each reader finds in each file. The files come with the kind of their marker."""
    batches = {"MuPDF": _ask_batch(["mutool", "run", str(_HERE / "mupdf.js")], list(files))}
    if pdfjs:
        batches["pdf.js"] = _ask_batch(["node", str(_HERE / "pdfjs.mjs"), str(pdfjs.resolve())], list(files))
    return {
        path: {
            "PDFium": list(_pdfium(path.read_bytes())),
            "qpdf": list(_qpdf(path)),
            "Poppler": list(_poppler(path, kind)),
            **{reader: found.get(str(path), []) for reader, found in batches.items()},
        }
        for path, kind in files.items()
    }


def _run(*command: object) -> bytes:
    return subprocess.run([*map(str, command)], capture_output=True, timeout=_SECONDS, check=False).stdout


def _ask_batch(command: list[str], paths: Sequence[Path]) -> dict[str, list[tuple[str, str]]]:
    """One process takes many files. If it dies, another goes on after the file that killed it."""
    found: dict[str, list[tuple[str, str]]] = {}
    while paths:
        lines = [
            line[1:] for line in _run(*command, *paths).split(b"\n") if line.startswith(b"=") and line.endswith(b"]]")
        ]
        found |= (json.loads(line.decode("utf-8", "replace"), strict=False) for line in lines)
        paths = paths[len(lines) + 1 :]
    return found


def _text(data: bytes) -> str:
    return str(pikepdf.String(data))


def _fetched(function: Callable[..., int], encoding: str) -> str:
    buffer = ctypes.create_string_buffer(1 << 16)
    size = function(ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)) if "16" in encoding else buffer, len(buffer))
    return buffer.raw[:size].decode(encoding, "replace").removesuffix("\0")


def _filled(function: Callable[..., int]) -> bytes:
    size = ctypes.c_ulong()
    function(None, 0, size)
    buffer = ctypes.create_string_buffer(size.value)  # PDFium fills only a buffer of the very size
    return buffer.raw if function(buffer, len(buffer), size) else b""


def _pdfium(data: bytes) -> Sightings:
    if not (document := raw.FPDF_LoadMemDocument64(data, len(data), None)):
        return
    for index in range(raw.FPDFDoc_GetJavaScriptActionCount(document)):
        if script := raw.FPDFDoc_GetJavaScriptAction(document, index):
            yield "script", _fetched(partial(raw.FPDFJavaScriptAction_GetScript, script), "utf-16-le")
            raw.FPDFDoc_CloseJavaScriptAction(script)
    for index in range(raw.FPDFDoc_GetAttachmentCount(document)):
        attachment = raw.FPDFDoc_GetAttachment(document, index)
        yield "file", _filled(partial(raw.FPDFAttachment_GetFile, attachment)).decode("latin-1")
    packets = range(raw.FPDF_GetXFAPacketCount(document))
    yield "xfa", _form(b"".join(_filled(partial(raw.FPDF_GetXFAPacketContent, document, index)) for index in packets))
    if page := raw.FPDF_LoadPage(document, 0):
        position, link = ctypes.c_int(), raw.FPDF_LINK()
        while raw.FPDFLink_Enumerate(page, position, link):
            action = raw.FPDFLink_GetAction(link)
            kind = "launch" if raw.FPDFAction_GetType(action) == raw.PDFACTION_LAUNCH else "remote"
            yield kind, _fetched(partial(raw.FPDFAction_GetFilePath, action), "utf-8")
            yield "uri", _fetched(partial(raw.FPDFAction_GetURIPath, document, action), "utf-8")
        raw.FPDF_ClosePage(page)
    raw.FPDF_CloseDocument(document)


def _form(data: bytes) -> str:
    return data.decode("utf-16" if b"\0" in data[:4] else "utf-8", "replace")


def _qpdf(path: Path) -> Sightings:
    with suppress(*_QPDF_ERRORS), pikepdf.open(path) as pdf:
        base = ""
        with suppress(*_QPDF_ERRORS):
            base = str(pdf.Root.URI.Base)
        pending: list[tuple[Any, int]] = [(pdf.Root, 0)]
        for value, depth in pending:
            with suppress(*_QPDF_ERRORS):
                if isinstance(value, pikepdf.Array) and depth < 9:
                    pending += [(item, depth + 1) for item in value]
                elif isinstance(value, pikepdf.Dictionary) and depth < 9:
                    pending += [(item, depth + 1) for key, item in value.items() if key != "/Parent"]
                    yield from _qpdf_dictionary(value, base)


def _qpdf_dictionary(found: Any, base: str) -> Sightings:
    def data(value: Any) -> bytes:
        is_text = isinstance(value, pikepdf.String)
        return (
            value.read_bytes(pikepdf.StreamDecodeLevel.all)
            if isinstance(value, pikepdf.Stream)
            else bytes(value)
            if is_text
            else b""
        )

    kind = found.get("/S")
    if kind == pikepdf.Name.JavaScript:
        yield "script", _text(data(found.get("/JS")))
    elif kind == pikepdf.Name.URI:
        uri = _text(data(found.get("/URI")))
        yield "uri", uri if ":" in uri else base + uri
    elif kind in (pikepdf.Name.Launch, pikepdf.Name.GoToR, pikepdf.Name.Thread):
        for file in (found.get("/F"), found.get("/Win")):
            is_dictionary = isinstance(file, pikepdf.Dictionary)
            for name in map(file.get, ("/UF", "/F", "/DOS", "/Unix", "/Mac")) if is_dictionary else [file]:
                yield "launch" if kind == pikepdf.Name.Launch else "remote", _text(data(name))
    if "/EF" in found:
        yield from (("file", data(file).decode("latin-1")) for file in found.EF.values())
    if "/XFA" in found:
        yield (
            "xfa",
            _form(b"".join(map(data, list(found.XFA)[1::2] if isinstance(found.XFA, pikepdf.Array) else [found.XFA]))),
        )


def _poppler(path: Path, kind: str) -> Sightings:
    """Poppler's tools take one file at a time, so only the one that could show the marker is run."""
    if kind == "script":
        yield "script", _run("pdfinfo", "-js", path).decode("utf-8", "replace").partition(":\n")[2]
    elif kind in ("uri", "base"):
        yield from (("uri", uri) for uri in _run("pdfinfo", "-url", path).decode("utf-8", "replace").split())
    elif kind == "file":
        yield "file", _run("pdfdetach", "-save", "1", "-o", "/dev/stdout", path).decode("latin-1")
    elif kind in ("launch", "share"):
        page = _run("pdftohtml", "-stdout", "-i", "-hidden", path).decode("utf-8", "replace")
        yield from (("launch", html.unescape(target)) for target in re.findall(r'href="([^"#]*)', page))
