"""Scripts, links and values in an XFA form."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pdfvet.markup import parse_xml
from pdfvet.pdf.parts import ON_CLICK, ON_OPEN, Trigger

_ON_EVENT = Trigger("on an XFA form event", automatic=True, conditional=True)
_TRIGGERS = {"click": ON_CLICK, "mouseUp": ON_CLICK, "mouseDown": ON_CLICK, "initialize": ON_OPEN, "docReady": ON_OPEN}
_MARKUP = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z)|([^<]++|<)", re.DOTALL)
_SCRIPT_TAG = re.compile(r"<(/?)(?:[\w.-]{1,40}:)?script\b[^<>]*+>", re.IGNORECASE)
_DECLARATION = re.compile(r"\s*+<\?xml\s[^<>]*+>")
_FETCHED = re.compile(
    r"""(?:<\?xml-stylesheet[^<>]{0,200}?href\s*=|<!ENTITY\s[^<>"']{0,200}?SYSTEM)\s*+["']([^"'<>]*+)"""
)
# An element, its attribute that leads out of the document (none if its text does), and the kind of action.
_OUTWARD = {
    "submit": ("target", "SubmitForm"),
    "soapAddress": ("", "SubmitForm"),
    "a": ("href", "URI"),
    "image": ("href", "File"),
    "exData": ("href", "File"),
}
_READ = ("script", *_OUTWARD)
_WORTH_PARSING = ("<script", ":script", "<!ENTITY", "href", "submit", "soapAddress")


@dataclass(slots=True)
class Form:
    """What an XFA form holds."""

    scripts: list[tuple[str, Trigger, bool]] = field(default_factory=list)  # source, trigger, is FormCalc
    targets: list[tuple[str, str, Trigger]] = field(default_factory=list)  # kind, target, trigger
    whole: bool = True
    root: Any = None

    def values(self) -> Iterator[tuple[str, str]]:
        """Yield each piece of text in the form, under the name by which a script would ask for it."""
        for element in self.root.iter("{*}*") if self.root is not None else ():
            if (text := (element.text or "").strip()) and _local_name(element) != "script":
                named = (holder.get("name") for holder in (element, *element.iterancestors()))
                yield next(filter(None, named), _local_name(element)), text


def read_form(data: bytes) -> Form:
    """Read the joined packets of a form."""
    wide = b"\0" in data[:4]
    encoding = "utf-8-sig" if not wide else "utf-16-be" if data[0] == 0 else "utf-16"
    text = data.decode(encoding, "replace")
    text = text[declaration.end() if (declaration := _DECLARATION.match(text)) else 0 :].strip()
    fetched = _FETCHED.findall(text) if "<?xml-stylesheet" in text or "<!ENTITY" in text else []
    form = Form(targets=[("File", html.unescape(target), ON_OPEN) for target in fetched])
    if not any(word in text for word in _WORTH_PARSING):
        return form
    form.root, is_broken = parse_xml(text.encode())
    if form.root is not None:
        for element in form.root.iter(*(["{*}*"] if is_broken else [f"{{*}}{name}" for name in _READ])):
            if _local_name(element) in _READ:
                _read_element(form, element)
    if is_broken:
        # Recovery drops what it can't place, so look for scripts in the text as well.
        known = {source for source, *_ in form.scripts}
        form.scripts += [(source, _ON_EVENT, False) for source in _script_texts(text) if source not in known]
        form.whole = "<!ENTITY" not in text
    return form


def _read_element(form: Form, element: Any) -> None:
    if (name := _local_name(element)) == "script":
        trigger = _TRIGGERS.get(element.getparent().get("activity"), _ON_EVENT) if element is not form.root else ON_OPEN
        formcalc = "javascript" not in element.get("contentType", "").lower()
        form.scripts.append(("".join(element.itertext()), trigger, formcalc))
    elif target := element.get(key) if (key := _OUTWARD[name][0]) else (element.text or "").strip():
        event = next(element.iterancestors("{*}event"), None)
        trigger = ON_CLICK if event is None else _TRIGGERS.get(event.get("activity", "click"), _ON_EVENT)
        form.targets.append((_OUTWARD[name][1], target, trigger))


def _script_texts(text: str) -> Iterator[str]:
    start = None
    for tag in _SCRIPT_TAG.finditer(text + "</script>"):
        if tag[1] and start is not None:
            source = text[start : tag.start()]
            yield _MARKUP.sub(lambda piece: piece[1] or html.unescape(piece[2] or ""), source)
            start = None
        elif not tag[1] and start is None and not tag[0].endswith("/>"):
            start = tag.end()


def _local_name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2].rpartition(":")[2]  # a prefix stays if it was never declared
