"""Rewrite a PDF without what acts by itself or carries harm. This parses, so it belongs in a worker."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import ClassVar

import pikepdf
from pikepdf import Array, Dictionary, Object, Pdf, Stream, String

from pdfvet.disarm.result import Copy, DisarmError
from pdfvet.disarm.rewrite import actions, files
from pdfvet.disarm.rewrite.graph import DICTIONARIES, FILE_NAME_KEYS, delete, dictionaries, keep_only, name_at, targets
from pdfvet.disarm.rewrite.xfa import without_active_parts
from pdfvet.pdf.addresses import share_host

# What may stay at the top of a document (ISO 32000-2, tables 15, 29 and 32).
_TRAILER = ("/Root", "/Info", "/ID", "/Encrypt", "/Size")
_CATALOG = (
    *("/Type", "/Version", "/Extensions", "/Pages", "/PageLabels", "/Names", "/Dests", "/ViewerPreferences"),
    *("/PageLayout", "/PageMode", "/Outlines", "/Threads", "/OpenAction", "/URI", "/AcroForm", "/Metadata", "/Lang"),
    *("/StructTreeRoot", "/MarkInfo", "/OutputIntents", "/PieceInfo", "/OCProperties", "/NeedsRendering", "/AF"),
    *("/Collection", "/DPartRoot"),
)
_NAMES = ("/Dests", "/AP", "/Pages", "/Templates", "/EmbeddedFiles")
_MEDIA_KEYS = ("/RichMediaContent", "/RichMediaSettings", "/3DD", "/3DA", "/OnInstantiate")
_MEDIA_KINDS = ("/Movie", "/Sound")
_RICH_TEXT_KEYS = ("/RC", "/RV")
_ACTIVE_MARKUP = re.compile(rb"<!ENTITY|<\?xml-stylesheet|<(?:\w+:)?script\b", re.IGNORECASE)
_ADDRESS_IN_MARKUP = re.compile(rb"""\b(?:href|src)\s*=\s*["']?([^"'>]*)""", re.IGNORECASE)
_WATCHED_KEYS = frozenset(
    (*actions.KEYS, *files.KEYS, *FILE_NAME_KEYS, *_MEDIA_KEYS, *_MEDIA_KINDS, *_RICH_TEXT_KEYS)
).union(("/XFA", "/FontMatrix", "/V", "/ByteRange", "/SigFlags"))


@dataclass(frozen=True, slots=True)
class Plan:
    """What the scan has shown of a file."""

    # What any rewrite drops, and no reader acts on.
    LEFTOVERS: ClassVar = frozenset({"earlier revision", "leading byte", "trailing byte", "unreferenced object"})

    flagged: frozenset[str] = frozenset()  # the targets of links that must go
    files: Mapping[str, Copy | None] = field(default_factory=dict)  # see FileCleaner
    keeps_xfa: bool = False


def strip(data: bytes, passwords: Sequence[str], plan: Plan) -> Copy:
    """Return a copy that has only what is harmless in itself, or by the plan."""
    try:
        with _open(data, passwords) as pdf:
            stripper = _Stripper(pdf, plan)
            stripper.note_what_saving_drops(data)
            signed = stripper.strip()
            output = io.BytesIO()
            with warnings.catch_warnings(action="ignore"):  # about the input's own oddities
                pdf.save(output, encryption=pdf.is_encrypted, fix_metadata_version=False)
            return Copy(output.getvalue(), dict(+stripper.removed), signed)
    except (pikepdf.PikepdfError, RuntimeError, ValueError) as error:
        cause = re.sub(r"^stream <.*?>:? ?", "", str(error))
        raise DisarmError(f"it cannot be rewritten: {cause}. Flattening may still work") from error


def _open(data: bytes, passwords: Sequence[str]) -> Pdf:
    # qpdf allows for at most 1,024 bytes before the header.
    header = data.find(b"%PDF-")
    stream = io.BytesIO(data[header:] if header > 1000 else data)
    for password in (text.encode(name, "ignore") for text in ("", *passwords) for name in ("utf-8", "latin-1")):
        try:
            return pikepdf.open(stream, password=password, inherit_page_attributes=False)
        except pikepdf.PasswordError:
            continue
    raise DisarmError("it needs a password")


class _Stripper:
    def __init__(self, pdf: Pdf, plan: Plan) -> None:
        self.removed: Counter[str] = Counter()
        self._pdf, self._plan, self._addresses = pdf, plan, actions.Addresses(plan.flagged)
        self._reached: set[tuple[int, int]] = set()
        self._all = [
            holder
            for holder in dictionaries(pdf.trailer, self._reached)
            if isinstance(holder, Stream) or not _WATCHED_KEYS.isdisjoint(holder.keys())
        ]

    def note_what_saving_drops(self, data: bytes) -> None:
        if "/Prev" in self._pdf.trailer and not self._pdf.is_linearized:
            first_page_table = b"/Linearized" in data[:1024]
            self.removed["earlier revision"] = max(1, data.count(b"startxref") - 1 - first_page_table)
        self.removed["leading byte"] = max(0, data.find(b"%PDF-"))
        if (end := data.rfind(b"%%EOF")) >= 0:
            self.removed["trailing byte"] = len(data[end + len(b"%%EOF") :].strip(b"\0\t\n\f\r "))
        self.removed["unreferenced object"] = sum(
            isinstance(item, DICTIONARIES)
            and item.objgen not in self._reached
            and name_at(item, "/Type") not in ("/ObjStm", "/XRef")
            for item in self._pdf.objects
            if not self._pdf.is_linearized  # whose own tables are referred to by nothing
        )

    def strip(self) -> bool:
        """Make all changes, and tell whether a signature was lost."""
        root = self._pdf.Root
        actions.ActionCleaner(self._pdf, self._addresses, self.removed).clean(self._all)
        form_parts = self._clean_xfa()  # they are often typed as embedded files
        attachments = files.FileCleaner(self._pdf, self._plan.files, self.removed)
        attachments.clean([holder for holder in self._all if holder.objgen not in form_parts])
        for holder in self._all:
            self._remove_payloads(holder)
            if isinstance(holder, Stream):
                self._clean_stream(holder)
        signed = self._remove_signatures()
        keep_only(self._pdf.trailer, _TRAILER)
        keep_only(root, _CATALOG)
        if isinstance(root.get("/Names"), DICTIONARIES):
            keep_only(root.Names, _NAMES)
        return signed or attachments.signature_lost

    def _remove_payloads(self, holder: Object) -> None:
        keys = holder.keys()
        if not keys.isdisjoint(_MEDIA_KEYS) or name_at(holder, "/Subtype") in _MEDIA_KINDS:
            self.removed["media object"] += delete(holder, (*_MEDIA_KEYS, *_MEDIA_KINDS))
        names = [key for key in keys.intersection(FILE_NAME_KEYS) if isinstance(holder.get(key), String)]
        self.removed["remote file name"] += delete(holder, [key for key in names if _is_remote(holder[key])])
        for key in keys.intersection(_RICH_TEXT_KEYS):  # the plain text stands beside it
            if self._is_active_markup(holder.get(key)):
                self.removed["active rich text"] += delete(holder, [key])
        if "/FontMatrix" in keys and _holds_more_than_numbers(holder.FontMatrix):
            self.removed["non-numeric font matrix value"] += 1
            holder.FontMatrix = Array([0.001, 0, 0, 0.001, 0, 0])

    def _clean_stream(self, stream: Stream) -> None:
        """Remove what makes a reader fetch a stream's content from elsewhere, or hand it to an interpreter."""
        outside = [key for key in ("/F", "/Ref", "/OPI") if isinstance(stream.get(key), (String, Dictionary))]
        self.removed["outside reference"] += delete(stream, outside)
        kind = name_at(stream, "/Subtype")
        if "/PS" in (kind, name_at(stream, "/Subtype2")):
            stream.write(b"")
            delete(stream, ("/PS", "/Level1"))
            self.removed["PostScript object"] += 1
        elif kind == "/XML" and name_at(stream, "/Type") == "/Metadata" and _ACTIVE_MARKUP.search(_markup(stream)):
            stream.write(b"")
            self.removed["active metadata stream"] += 1

    def _is_active_markup(self, value: object) -> bool:
        text = _markup(value)
        addresses = [address.decode("utf-8", "replace") for address in _ADDRESS_IN_MARKUP.findall(text)]
        is_escaped = any("&#" in address for address in addresses)
        return bool(is_escaped or _ACTIVE_MARKUP.search(text) or (addresses and self._addresses.objection(addresses)))

    def _clean_xfa(self) -> set[tuple[int, int]]:
        """Return the streams that held a form."""
        replaced = set()
        for form in self._all:
            if not isinstance(form.get("/XFA"), (Array, Stream, String)):
                continue
            parts = [
                part for part in (form.XFA if isinstance(form.XFA, Array) else [form.XFA]) if isinstance(part, Stream)
            ]
            replaced |= {part.objgen for part in parts}
            try:
                xml = b"".join(part.read_bytes() for part in parts) if self._plan.keeps_xfa else b""
            except pikepdf.PikepdfError:
                xml = b""
            if xml and (cleaned := without_active_parts(xml, self._addresses)):
                form.XFA = self._pdf.make_stream(cleaned[0])
                self.removed["active XFA element"] += cleaned[1]
            else:
                self.removed["XFA form"] += delete(form, ["/XFA"])
                delete(self._pdf.Root, ["/NeedsRendering"])
        return replaced

    def _remove_signatures(self) -> bool:
        """No signature outlasts a rewrite. One left in place would make readers warn of tampering."""

        def is_signature(value: object) -> bool:
            return isinstance(value, Dictionary) and "/ByteRange" in value and "/Contents" in value

        signed = any(map(is_signature, self._all))
        if signed:
            for holder in self._all:
                if is_signature(holder.get("/V")):
                    del holder["/V"]
                delete(holder, ["/SigFlags"])
        return signed


def _holds_more_than_numbers(matrix: object) -> bool:
    # pikepdf gives numbers as Python's own types.
    return isinstance(matrix, String) or (isinstance(matrix, Array) and any(isinstance(n, Object) for n in matrix))


def _is_remote(name: Object) -> bool:
    return any(share_host(target, is_file_name=True) for target in targets(name))


def _markup(value: object) -> bytes:
    """Return the XML in a string or a stream, with UTF-16 narrowed enough to search it."""
    with suppress(pikepdf.PikepdfError):
        if isinstance(value, (String, Stream)):
            return (value.read_bytes() if isinstance(value, Stream) else bytes(value)).replace(b"\0", b"")
    return b""
