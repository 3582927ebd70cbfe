"""Rewrite a PDF without what acts by itself or carries a file. This parses, so it belongs in a worker."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import pikepdf
from pikepdf import Array, Dictionary, Name, Object, Pdf, Stream, String, sanitize

from pdfvet.disarm.xfa import without_active_parts
from pdfvet.errors import PdfvetError
from pdfvet.pdf.syntax import decode_text

_BANNED_ACTIONS = {
    "/JavaScript": "script",
    "/Launch": "launch action",
    "/GoToE": "attachment link",
    "/ImportData": "data import",
    **dict.fromkeys(("/Rendition", "/Movie", "/Sound", "/RichMediaExecute"), "media action"),
}
_OUTWARD_ACTIONS = ("/URI", "/GoToR", "/SubmitForm", "/Thread")
_ACTION_KEYS = ("/S", "/JS", "/URI", "/F", "/Win", "/Mac", "/Unix", "/Next")
_CLICK_SLOTS = ("/A", "/PA", "/NA")
_FILE_NAME_KEYS = ("/F", "/UF", "/DOS", "/Unix", "/Mac")
_MEDIA_KEYS = ("/RichMediaContent", "/RichMediaSettings", "/3DD")
# Removed whatever the scan said, which the user's settings or a limit may have cut short.
_NEVER_SAFE = re.compile(r"[\0- ]*(?:[\\/]{2}|(?:file|smb):[\\/]{2}(?!/[^/\\])|(?:javascript|vbscript|data):)", re.I)
_MAY_NEST = re.compile(rb" R\b|<<")
_WATCHED_KEYS = frozenset((*_ACTION_KEYS, *_CLICK_SLOTS, *_FILE_NAME_KEYS, *_MEDIA_KEYS)).union(
    ("/OpenAction", "/AA", "/XFA", "/EF", "/FontMatrix", "/Movie", "/Sound", "/V", "/ByteRange", "/SigFlags")
)
_DICTIONARIES = (Dictionary, Stream)


class DisarmError(PdfvetError):
    """A file cannot be disarmed."""


@dataclass(frozen=True, slots=True)
class Stripped:
    data: bytes
    removed: dict[str, int]  # by a noun in the singular
    signature_lost: bool


def strip(data: bytes, passwords: Sequence[str], flagged_links: Collection[str], trust_xfa: bool) -> Stripped:
    """Without `trust_xfa` an XFA form goes whole, since its images and data can carry an exploit too."""
    try:
        with _open(data, passwords) as pdf:
            stripper = _Stripper(pdf, flagged_links)
            stripper.note_what_saving_drops(data)
            stripper.remove_actions()
            stripper.clean_xfa(trust_xfa)  # first, because its parts are often typed as embedded files
            stripper.remove_payloads()
            signed = stripper.remove_signatures()
            stripper.unlink_emptied()
            output = io.BytesIO()
            with warnings.catch_warnings(action="ignore"):  # about the input's own oddities
                pdf.save(output, encryption=pdf.is_encrypted, fix_metadata_version=False)
            return Stripped(output.getvalue(), dict(+stripper.removed), signed)
    except (pikepdf.PikepdfError, RuntimeError, ValueError) as error:
        cause = re.sub(r"^stream <.*?>:? ?", "", str(error))
        raise DisarmError(f"it cannot be rewritten: {cause}") from error


def _open(data: bytes, passwords: Sequence[str]) -> Pdf:
    # qpdf allows for at most 1,024 bytes before the header.
    header = data.find(b"%PDF-")
    stream = io.BytesIO(data[header:] if header > 1000 else data)
    for password in (text.encode(name, "ignore") for text in ("", *passwords) for name in ("utf-8", "latin-1")):
        try:
            return pikepdf.open(stream, password=password, inherit_page_attributes=False)
        except pikepdf.PasswordError:
            continue
    raise DisarmError("it needs a password: give it with --password")


def _dictionaries(start: Object, seen: set[tuple[int, int]]) -> Iterator[Object]:
    """Every dictionary that can be reached. Readers find actions in more places than the standard lists."""
    stack = [start]
    while stack:
        node = stack.pop()
        if node.is_indirect:
            if node.objgen in seen:
                continue
            seen.add(node.objgen)
        if not isinstance(node, Array):
            yield node
        # Most hold only numbers and names, which their text shows sooner than a look at each item.
        holder = node.stream_dict if isinstance(node, Stream) else node
        if _MAY_NEST.search(holder.unparse(resolved=True), 1):
            children = holder if isinstance(holder, Array) else holder.values()
            stack += (child for child in children if isinstance(child, (Array, Dictionary, Stream)))


def _name(holder: Object, key: str) -> str:
    value = holder.get(key)
    if isinstance(value, String):  # which some readers take for a name
        return "/" + decode_text(bytes(value))
    return bytes(value).decode("latin-1") if isinstance(value, Name) else ""


def _is_action(value: object) -> bool:
    if isinstance(value, Array):
        return any(isinstance(item, Array) or _is_action(item) for item in value)
    return isinstance(value, _DICTIONARIES) and bool(_name(value, "/S") or value.keys() & {"/Next", "/JS", "/URI"})


def _targets(value: object) -> set[str]:
    """The targets in a link or a file specification, as the scan reads them."""
    if isinstance(value, _DICTIONARIES):
        names = (value.get(key) for key in _FILE_NAME_KEYS)
        return {text for name in names if isinstance(name, String) for text in _targets(name)}
    if isinstance(value, Name):
        return {decode_text(bytes(value)[1:])}
    return {decode_text(bytes(value))} if isinstance(value, String) else set()


class _Stripper:
    def __init__(self, pdf: Pdf, flagged_links: Collection[str]) -> None:
        self.removed: Counter[str] = Counter()
        self._pdf = pdf
        self._flagged = {link.strip() for link in flagged_links}
        self._reached: set[tuple[int, int]] = set()
        self._all = [
            holder
            for holder in _dictionaries(pdf.trailer, self._reached)
            if isinstance(holder, Stream) or not _WATCHED_KEYS.isdisjoint(holder.keys())
        ]
        uri = pdf.Root.get("/URI")
        self._bases = _targets(uri.get("/Base")) if isinstance(uri, _DICTIONARIES) else set()

    def note_what_saving_drops(self, data: bytes) -> None:
        if "/Prev" in self._pdf.trailer and not self._pdf.is_linearized:
            first_page_table = b"/Linearized" in data[:1024]
            self.removed["earlier revision"] = max(1, data.count(b"startxref") - 1 - first_page_table)
        self.removed["leading byte"] = max(0, data.find(b"%PDF-"))
        if (end := data.rfind(b"%%EOF")) >= 0:
            self.removed["trailing byte"] = len(data[end + len(b"%%EOF") :].strip(b"\0\t\n\f\r "))
        self.removed["unreferenced object"] = sum(
            isinstance(item, _DICTIONARIES)
            and item.objgen not in self._reached
            and _name(item, "/Type") not in ("/ObjStm", "/XRef")
            for item in self._pdf.objects
            if not self._pdf.is_linearized  # whose own tables are referred to by nothing
        )

    def remove_actions(self) -> None:
        banned = [(holder, kind) for holder in self._all if (kind := self._ban(holder))]
        for holder in self._all:
            self._remove_automatic(holder)
            for slot in _CLICK_SLOTS:
                if self._ban(holder.get(slot)):
                    del holder[slot]
            if "/S" in holder and "/Next" in holder:
                following = holder.Next if isinstance(holder.Next, Array) else [holder.Next]
                if any(map(self._ban, following)):
                    holder.Next = Array(action for action in following if not self._ban(action))
        # Emptying the actions themselves also covers any place that was not thought of above.
        for action, kind in banned:
            self.removed[kind] += 1
            for parameters in map(action.get, ("/Win", "/F")):
                if isinstance(parameters, Dictionary):
                    _delete(parameters, _FILE_NAME_KEYS)
            _delete(action, _ACTION_KEYS)
        if any(map(self._is_unsafe, self._bases)):
            del self._pdf.Root["/URI"]

    def _ban(self, action: object) -> str | None:
        """Name what is wrong with an action; None for a harmless one, and for anything else."""
        if not isinstance(action, _DICTIONARIES):
            return None
        kind = _name(action, "/S")
        if kind in _BANNED_ACTIONS:
            return _BANNED_ACTIONS[kind]
        if isinstance(action.get("/JS"), String) or (kind and "/JS" in action):
            return "script"
        if kind in _OUTWARD_ACTIONS or "/URI" in action:
            targets = _targets(action.get("/URI")) | _targets(action.get("/F"))
            based = {base + target for base in self._bases for target in targets}
            if any(map(self._is_unsafe, targets)) or based & self._flagged:
                return "flagged link"
        return None

    def _is_unsafe(self, target: str) -> bool:
        return target.strip() in self._flagged or bool(_NEVER_SAFE.match(target))

    def _remove_automatic(self, holder: Object) -> None:
        opening = holder.get("/OpenAction")
        if isinstance(opening, _DICTIONARIES) and _name(opening, "/S") == "/GoTo" and not self._ban(opening):
            self.removed["automatic action"] += _delete(opening, ["/Next"])  # only the destination stays
        elif _is_action(opening):
            self.removed["automatic action"] += _delete(holder, ["/OpenAction"])
        events = holder.get("/AA")
        # A font or an image may be called /AA too.
        if isinstance(events, _DICTIONARIES):
            actions = sum(_is_action(events.get(key)) for key in events.keys() if len(key) <= len("/Fo"))  # noqa: SIM118
            if actions:
                self.removed["automatic action"] += actions
                del holder["/AA"]

    def remove_payloads(self) -> None:
        for holder in self._all:
            keys = holder.keys()
            if isinstance(files := holder.get("/EF"), _DICTIONARIES):
                # Emptied, not only unlinked: a second, unusual reference would keep the file in the copy.
                streams = [file for key in _FILE_NAME_KEYS if isinstance(file := files.get(key), Stream)]
                for stream in streams:
                    stream.write(b"")
                self.removed["attachment"] += bool(streams)
            if isinstance(holder, Stream) and _name(holder, "/Type") == "/EmbeddedFile":
                holder.write(b"")
            if not keys.isdisjoint(_MEDIA_KEYS) or _name(holder, "/Subtype") in ("/Movie", "/Sound"):
                self.removed["media object"] += 1
                _delete(holder, _MEDIA_KEYS)
            remote = [
                key
                for key in keys.intersection(_FILE_NAME_KEYS)
                if isinstance(name := holder.get(key), String) and any(map(self._is_unsafe, _targets(name)))
            ]
            self.removed["remote file name"] += _delete(holder, remote)
            if "/FontMatrix" in keys and _holds_more_than_numbers(holder.FontMatrix):
                self.removed["non-numeric font matrix value"] += 1
                holder.FontMatrix = Array([0.001, 0, 0, 0.001, 0, 0])

    def clean_xfa(self, trusted: bool) -> None:
        for form in self._all:
            if not isinstance(form.get("/XFA"), (Array, Stream, String)):
                continue
            parts = form.XFA if isinstance(form.XFA, Array) else [form.XFA]
            try:
                xml = b"".join(part.read_bytes() for part in parts if isinstance(part, Stream)) if trusted else b""
            except pikepdf.PikepdfError:
                xml = b""
            if xml and (cleaned := without_active_parts(xml)):
                form.XFA = self._pdf.make_stream(cleaned[0])
                self.removed["active XFA element"] += cleaned[1]
            else:
                self.removed["XFA form"] += _delete(form, ["/XFA"])
                _delete(self._pdf.Root, ["/NeedsRendering"])

    def unlink_emptied(self) -> None:
        """Drop the lists and icons' links that lead to what was emptied. Each of pikepdf's steps is a slow walk."""
        if isinstance(names := self._pdf.Root.get("/Names"), _DICTIONARIES):
            _delete(names, ["/JavaScript", "/EmbeddedFiles", "/Renditions"])
        sanitize.remove_collection(self._pdf)
        if self.removed["attachment"]:
            sanitize.remove_attachments(self._pdf)
        if self.removed["media object"] or self.removed["media action"]:
            sanitize.remove_multimedia(self._pdf)

    def remove_signatures(self) -> bool:
        """No signature outlasts a rewrite. One left in place would make readers warn of tampering."""

        def is_signature(value: object) -> bool:
            return isinstance(value, Dictionary) and "/ByteRange" in value and "/Contents" in value

        signed = any(map(is_signature, self._all))
        if signed:
            for field in self._all:
                if is_signature(field.get("/V")):
                    del field["/V"]
                _delete(field, ["/SigFlags"])
            _delete(self._pdf.Root, ["/Perms", "/DSS"])
        return signed


def _holds_more_than_numbers(matrix: object) -> bool:
    # pikepdf gives numbers as Python's own types.
    return isinstance(matrix, String) or (isinstance(matrix, Array) and any(isinstance(n, Object) for n in matrix))


def _delete(holder: Object, keys: Collection[str]) -> bool:
    """Return whether any of the keys was there."""
    present = [key for key in keys if key in holder]
    for key in present:
        del holder[key]
    return bool(present)
