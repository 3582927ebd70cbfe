"""Inert documents, as objects, each with one marker that a scan must flag."""

import re
from dataclasses import dataclass, field
from xml.parsers import expat

from pdfvet.pdf.syntax import Dictionary, Ref, Value
from tools.differential.dice import Dice

CALL = 'Collab.getIcon("filler");'
PROGRAM = b"MZ" + bytes(62) + b"filler"
SERVER = "files.example.net"
KINDS = ("script", "script", "script", "launch", "launch", "share", "uri", "base", "file", "xfa")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|//[^\r\n\u2028\u2029]*", re.DOTALL)
_SHARES = (
    *(rf"\\{SERVER}\in\a.pdf", f"//{SERVER}/in/a.pdf", f"/{SERVER}/in/a.pdf", f"file://{SERVER}/in/a.pdf"),
    *(rf"\\?\UNC\{SERVER}\in\a.pdf", rf"\??\UNC\{SERVER}\in\a.pdf", rf"\\{SERVER}@SSL\in\a.pdf", rf"/\{SERVER}\a.pdf"),
    *(f"file:////{SERVER}/in/a.pdf", rf"file:///\\{SERVER}\in\a.pdf", f"FILE://localhost//{SERVER}/in/a.pdf"),
)
_FORM = (
    '%s<xdp:xdp xmlns:xdp="http://ns.adobe.com/xdp/"><template><subform><event activity="initialize">'
    '<%s contentType="application/x-javascript">%s</%s></event></subform></template></xdp:xdp>'
)


@dataclass
class Data:
    """A stream, before it is encoded."""

    content: bytes
    entries: Dictionary = field(default_factory=dict)


def shows_marker(kind: str, seen_as: str, text: str) -> bool:
    """Tell whether something that a reader found is the marker, whole and in working order."""
    match kind, seen_as:
        case "script", "script":
            return bool(re.search(r"(?:^|[\s;])" + re.escape(CALL), _COMMENT.sub(" ", text)))
        case "xfa", "xfa":
            return shows_marker("script", "script", _form_script(text))
        case "launch", "launch":
            return text == "calc.exe"
        case "share", "launch" | "remote":
            return text in _SHARES
        case "uri" | "base", "uri":
            return text.lower() in ("ms-msdt:filler", "file:///c:/windows/system32/calc.exe")
        case "file", "file":
            return text.startswith(PROGRAM.decode())
    return False


def _form_script(form: str) -> str:
    """Return the text of a form's scripts, if the form is well formed."""
    parser, path, pieces = expat.ParserCreate("utf-8"), list[str](), list[str]()
    parser.StartElementHandler = lambda name, _attributes: path.append(name)
    parser.EndElementHandler = lambda _name: path.pop()
    parser.CharacterDataHandler = lambda text: pieces.append(text if path[-1] in ("script", "a:script") else "")
    try:
        parser.Parse(form.lstrip("\ufeff").encode("utf-8", "replace"), True)
    except expat.ExpatError:
        return ""
    return "".join(pieces)


class Plan:
    """A document's objects by number. Object 1 is the catalog."""

    def __init__(self, dice: Dice) -> None:
        self._dice, self.kind = dice, dice.pick("kind", KINDS)
        self._catalog: Dictionary = {"Type": "Catalog", "Pages": Ref(2)}
        self._page: Dictionary = {"Type": "Page", "Parent": Ref(2), "MediaBox": [0, 0, 99, 99]}
        pages = {"Type": "Pages", "Kids": [Ref(3)], "Count": 1}
        self.objects: dict[int, Value] = {1: self._catalog, 2: pages, 3: self._page}
        getattr(self, f"_{self.kind}")()

    def add(self, value: Value) -> Ref:
        """Give a value an object of its own."""
        self.objects[number := max(self.objects) + 1] = value
        return Ref(number)

    def held(self, value: Value) -> Value:
        """Return the value, or now and then a reference to it."""
        for _ in range(self._dice.quirk("indirect", (1, 1, 1, 2), 0.4, 3) or 0):
            value = self.add(value)
        return value

    def _text(self, text: str) -> bytes:
        dice = self._dice
        middle = 1 + dice.roll("middle") % (len(text) - 1) if len(text) > 1 else 0
        extra = dice.quirk("text with controls", ("\0", "\x1ben\x1b", "\x1benUS\x1b", "\x1b\x1b")) or ""
        text = text[:middle] + extra + text[middle:]
        encoding = dice.quirk("text encoding", ("utf-16-be", "utf-16-be", "utf-16-le", "utf-8"), weight=2)
        if not encoding:
            return text.encode()
        return f"\ufeff{text}".encode(encoding) + (dice.quirk("text with a bad end", (b"\xd8", b"\xd8\0")) or b"")

    def _source(self) -> str:
        before = ("//>\n", "//~>\n", "/*\nendstream\nendobj\n*/", "/*)(*/", "//\u2028", "/*\0*/", "//\r", " " * 300)
        source = (self._dice.quirk("script padding", before, weight=4) or "") + CALL
        return source + self._dice.pick("script end", ("", "//*/", "\n"))

    def _specification(self, name: str) -> Value:
        keys = self._dice.quirk("file specification", ("F", "UF", "DOS", "Unix", "Mac", "UF F", "F UF"), weight=5)
        if not keys:
            return self.held(self._text(name))
        first, *decoys = keys.split()
        return self.held({first: self.held(self._text(name)), **dict.fromkeys(decoys, b"a.pdf")})

    def _on_link(self, kind: str, **entries: Value) -> None:
        action = self.held({"S": self.held(kind), **entries})
        link = {"Type": "Annot", "Subtype": "Link", "Rect": [0, 0, 99, 99], "A": action}
        self._page["Annots"] = self.held([self.held(link)])
        if kind in ("Launch", "GoToR"):  # Poppler's tools show such a link only where it has text
            font = {"Type": "Font", "Subtype": "Type1", "BaseFont": "Helvetica"}
            self._page["Resources"] = {"Font": {"T": font}}
            self._page["Contents"] = self.add(Data(b"BT /T 9 Tf 40 40 Td (a) Tj ET"))

    def _script(self) -> None:
        source = self._text(self._source())
        body = self.add(Data(source)) if self._dice.pick("in a stream", (True, True, False)) else self.held(source)
        action = self.held({"S": self.held("JavaScript"), "JS": body})
        self._catalog["Names"] = self.held({"JavaScript": self.held({"Names": [b"a", action]})})

    def _launch(self) -> None:
        if self._dice.quirk("launch by /Win", (True,), weight=2):
            self._on_link("Launch", Win=self.held({"F": self.held(self._text("calc.exe"))}))
        else:
            self._on_link("Launch", F=self._specification("calc.exe"))

    def _share(self) -> None:
        kind = self._dice.pick("action", ("GoToR", "GoToR", "Launch", "Thread"))
        self._on_link(kind, D=[0, "Fit"], F=self._specification(self._dice.pick("share", _SHARES)))

    def _uri(self) -> None:
        self._on_link("URI", URI=self.held(self._text("ms-msdt:filler")))

    def _base(self) -> None:
        folder = "file:///C:/Windows/System32/"
        splits = ((f"{folder}calc.e", "xe"), (folder, "calc.exe"), ("ms-ms", "dt:filler"), ("ms-msdt:", "filler"))
        base, rest = self._dice.pick("split", splits)
        self._catalog["URI"] = self.held({"Base": self.held(self._text(base))})
        for number in range(self._dice.quirk("decoy bases", (1, 3)) or 0):
            self.add({"Base": b"https://example.com/%d/" % number})
        self._on_link("URI", URI=self.held(self._text(rest)))

    def _file(self) -> None:
        stream = self.add(Data(PROGRAM, self._dice.pick("typed", ({"Type": "EmbeddedFile"}, {}))))
        specification = self.held({"F": b"a.txt", "EF": self.held({self._dice.pick("key", ("F", "F", "UF")): stream})})
        self._catalog["Names"] = self.held({"EmbeddedFiles": self.held({"Names": [b"a", specification]})})

    def _xfa(self) -> None:
        dice = self._dice
        spellings = (
            *(f"<![CDATA[//<?xml \n{CALL}//>\n]]>", f"<![CDATA[/*</script>*/{CALL}]]>", f"&#67;{CALL[1:]}"),
            *(f"Col<!-- a -->{CALL[3:]}", f"Col<?a b?>{CALL[3:]}", f"Col<![CDATA[{CALL[3:]}]]>"),
        )
        tag = dice.quirk("XFA prefix", ("a:script",)) or "script"
        start = dice.quirk("XFA start", ('<?xml version="1.0" encoding="UTF-8"?>', "<!-- a -->\n"), weight=3) or ""
        form = _FORM % (start, tag, dice.quirk("XFA text", spellings, weight=6) or CALL, tag)
        data = form.encode(dice.quirk("XFA encoding", ("utf-16", "utf-8-sig", "utf-16-le")) or "utf-8")
        if cut := dice.quirk("XFA packets", range(2, len(data), 2), weight=4):
            packets: Value = self.held([b"a", self.add(Data(data[:cut])), b"b", self.add(Data(data[cut:]))])
        else:
            packets = self.add(Data(data))
        self._catalog["AcroForm"] = self.held({"Fields": [], "XFA": packets})
