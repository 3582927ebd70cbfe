"""Keep the actions that need a click and are known to be harmless, and remove all others."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from pikepdf import Array, Dictionary, Object, Pdf, String

from pdfvet import urls
from pdfvet.disarm.rewrite.graph import DICTIONARIES, FILE_NAME_KEYS, delete, keep_only, name_at, targets
from pdfvet.pdf.addresses import resolve, share_host
from pdfvet.unpack.extensions import DOCUMENTS, extension, kind_by_name

# ISO 32000-2, 12.6.4: the kinds of action that may stay, each with the keys that it may keep.
_ALLOWED = {
    "/GoTo": ("/D", "/SD"),
    "/GoToDp": ("/Dp",),
    "/Thread": ("/D", "/B"),
    "/Named": ("/N",),
    "/Hide": ("/T", "/H"),
    "/ResetForm": ("/Fields", "/Flags"),
    "/SetOCGState": ("/State", "/PreserveRB"),
    "/Trans": ("/Trans",),
    "/GoToE": ("/D", "/T", "/NewWindow"),
    "/GoToR": ("/F", "/D", "/SD", "/NewWindow"),
    "/URI": ("/URI", "/IsMap"),
    "/SubmitForm": ("/F", "/Fields", "/Flags", "/CharSet"),
}
# A named action can be any item of a reader's menu.
_NAMED = re.compile(
    r"/(?:(?:Next|Prev|First|Last|GoTo|Fit)Page|Go(?:Back|Forward)(?:Doc)?|Find|FindAgain|FullScreen|Print|SaveAs|"
    r"Close|FitWidth|FitVisible|ActualSize|ZoomTo|ZoomView(?:In|Out)|SinglePage|OneColumn|TwoColumns|GeneralInfo)"
)
_SCHEMES = frozenset({*urls.WEB_SCHEMES, "mailto", "tel", "callto", "fax", "sms", "geo", "doi", "urn", "news"})
_NOUNS = {
    "/JavaScript": "script",
    "/Launch": "launch action",
    "/ImportData": "data import",
    **dict.fromkeys(("/Rendition", "/Movie", "/Sound", "/RichMediaExecute", "/GoTo3DView"), "media action"),
}
_CLICK_SLOTS = ("/A", "/PA", "/NA")
_CLICK_EVENTS = ("/D", "/U")  # a mouse button goes down or up
_LONGEST_CHAIN = 1000
KEYS = ("/S", "/JS", "/URI", "/OpenAction", "/AA", *_CLICK_SLOTS)


class Addresses:
    """Tells where a copy may still lead."""

    def __init__(self, flagged: Collection[str]) -> None:
        self._flagged = {target.strip() for target in flagged}

    def objection(self, readings: Collection[str], *, is_file_name: bool = False) -> str | None:
        """Name what is wrong with a target. This does not rest on the scan, which settings or a limit may cut short."""
        if any(target.strip() in self._flagged for target in readings):
            return "flagged link"
        return None if readings and all(_is_plain(target, is_file_name) for target in readings) else "unusual link"


def _is_plain(target: str, is_file_name: bool) -> bool:
    """Tell whether it is a web or mail address, or a document on the reader's own computer."""
    url = urls.parse(target)
    if url.scheme in _SCHEMES:
        return True
    path = url.path.partition("#")[0].partition("?")[0]
    if share_host(url.text, is_file_name=is_file_name) or re.match(r"[\\/]{2}", url.text) or kind_by_name(path):
        return False
    if url.scheme == "file" or len(url.scheme) == 1:
        return extension(path) in DOCUMENTS
    return not url.scheme and ":" not in path.partition("/")[0]


class ActionCleaner:
    """Works on the dictionaries that have one of `KEYS`."""

    def __init__(self, pdf: Pdf, addresses: Addresses, removed: Counter[str]) -> None:
        self._pdf, self._addresses, self._removed = pdf, addresses, removed
        uri = pdf.Root.get("/URI")
        self._bases = targets(uri.get("/Base")) if isinstance(uri, DICTIONARIES) else set()

    def clean(self, holders: Sequence[Object]) -> None:
        """Take the unwanted actions from wherever they hang."""
        banned = [(action, noun) for action in holders if _is_known_action(action) and (noun := self._ban(action))]
        for holder in holders:
            self._clean_opening(holder)
            self._clean_events(holder)
            for slot in _CLICK_SLOTS:
                self._clean_slot(holder, slot)
        # Emptying the actions themselves also covers any place that was not thought of above.
        for action, noun in banned:
            self._removed[noun] += 1
            for parameters in map(action.get, ("/Win", "/F")):
                if isinstance(parameters, Dictionary) and "/EF" not in parameters:
                    delete(parameters, FILE_NAME_KEYS)
            delete(action, ("/S", "/JS", "/URI", "/F", "/Win", "/Mac", "/Unix", "/Next", "/R", "/Sound"))
        if not self._bases or self._addresses.objection(self._bases):
            delete(self._pdf.Root, ["/URI"])

    def _ban(self, action: Object) -> str | None:
        """Name what is wrong with an action, if anything."""
        kind = name_at(action, "/S") or ("/URI" if "/URI" in action else "")
        if kind in _NOUNS or "/JS" in action:
            return _NOUNS.get(kind, "script")
        if kind not in _ALLOWED or (kind == "/Named" and not _NAMED.fullmatch(name_at(action, "/N"))):
            return "unusual action"
        if kind == "/URI":
            uris, bases = targets(action.get("/URI")), self._bases or {""}
            return self._addresses.objection({each for uri in uris for base in bases for each in resolve(uri, base)})
        if kind in ("/GoToR", "/SubmitForm"):
            return self._addresses.objection(targets(action.get("/F")), is_file_name=True)
        return "unusual link" if "/F" in action and kind in ("/GoToE", "/Thread") else None

    def _clean_slot(self, holder: Object, slot: str) -> None:
        """Keep the harmless actions of a chain, such as a page jump that follows a script."""
        if not _is_action(first := holder.get(slot)):
            return
        chain = list(islice(_chain(first), _LONGEST_CHAIN + 1))
        kept = []
        for action in chain[:_LONGEST_CHAIN]:
            if not (noun := self._ban(action)):
                keep_only(action, ("/Type", "/S", "/Next", *_ALLOWED[name_at(action, "/S") or "/URI"]))
                kept.append(action)
            elif not _is_known_action(action):
                self._removed[noun] += 1
        if not kept:
            del holder[slot]
        elif len(kept) < len(chain):
            # Copies, since another chain may run through the same actions.
            head, *rest = (Dictionary({key: value for key, value in each.items() if key != "/Next"}) for each in kept)
            if rest:
                head.Next = Array(rest)
            holder[slot] = head

    def _clean_opening(self, holder: Object) -> None:
        if not _is_action(opening := holder.get("/OpenAction")):
            return
        chain = list(islice(_chain(opening), _LONGEST_CHAIN))
        jump = next((action for action in chain if name_at(action, "/S") == "/GoTo" and "/D" in action), None)
        self._removed["automatic action"] += jump is None or len(chain) > 1
        if jump is None:
            del holder["/OpenAction"]
        else:
            holder.OpenAction = Dictionary(S=jump.S, D=jump.D)

    def _clean_events(self, holder: Object) -> None:
        events = holder.get("/AA")
        if not isinstance(events, DICTIONARIES):
            return
        # A font or an image may be called /AA too, but has no key as short as an event's.
        if not any(_is_action(events.get(key)) for key in events.keys() if len(key) <= len("/Fo")):  # noqa: SIM118
            return
        clicks = Dictionary({event: events[event] for event in _CLICK_EVENTS if _is_action(events.get(event))})
        self._removed["automatic action"] += len(events.keys()) - len(clicks.keys())
        for event in clicks.keys():  # noqa: SIM118
            self._clean_slot(clicks, event)
        if clicks.keys():
            holder.AA = clicks
        else:
            del holder["/AA"]


def _is_action(value: object) -> bool:
    """Tell whether a value is an action, where one may stand. Fonts and attributes stand under the same keys."""
    if isinstance(value, Array):
        return any(isinstance(item, Array) or _is_action(item) for item in value)
    return isinstance(value, DICTIONARIES) and bool(name_at(value, "/S") or value.keys() & {"/Next", "/JS", "/URI"})


def _is_known_action(value: Object) -> bool:
    """Tell whether a dictionary is an action that reaches out, wherever it stands. Many other things have an /S."""
    kind = name_at(value, "/S")
    if isinstance(value.get("/JS"), String) or isinstance(value.get("/URI"), String) or (kind and "/JS" in value):
        return True
    is_tag = "/P" in value and ("/K" in value or "/Pg" in value)  # an author may call a tag /Sound or /URI
    return not is_tag and (kind in _NOUNS or kind in ("/URI", "/GoToR", "/GoToE", "/SubmitForm", "/Thread"))


def _chain(first: object) -> Iterator[Object]:
    """Yield an action and those that follow it, in the order in which they would run."""
    stack, seen = [first], set()
    while stack:
        node = stack.pop()
        if not isinstance(node, (Array, *DICTIONARIES)) or node.objgen in seen:
            continue
        if node.is_indirect:
            seen.add(node.objgen)
        if isinstance(node, Array):
            stack += reversed(list(node))
        else:
            stack.append(node.get("/Next"))
            yield node
