"""Turn the objects that may hold active content into scripts, actions and attachments."""

from collections.abc import Iterator

from pdfvet.pdf import streams, xfa
from pdfvet.pdf.layout import Layout
from pdfvet.pdf.objects import Definition, Stream
from pdfvet.pdf.parts import ON_CLICK, ON_OPEN, Action, Attachment, Oddity, Parts, RiskyData, Script, Trigger
from pdfvet.pdf.syntax import Choices, Dictionary, Ref, Value, decode_text, serialize, walk
from pdfvet.pdf.triggers import automatic_triggers
from pdfvet.report import Location, Unread

_FILE_KEYS = ("UF", "F", "DOS", "Unix", "Mac")
_FILE_ACTIONS = frozenset({"Launch", "GoToR", "GoToE", "SubmitForm", "ImportData"})
_USUAL_COLORS = 9
_FLASH_TYPE = "application/x-shockwave-flash"


class Collector:
    def __init__(self, layout: Layout, parts: Parts) -> None:
        self._layout, self._store, self._parts = layout, layout.store, parts
        self.roots: list[Value] = []
        self.infos: list[Value] = []
        self.forms: list[xfa.Form] = []
        self._triggers: dict[int, Trigger] = {}
        self._explained: set[int] = set()  # file specifications that belong to an action or an attachment
        self._files: dict[int, tuple[Stream, list[str]]] = {}
        self._bases: list[str] = []

    def collect(self) -> None:
        found = [
            (item, owner) for owner in self._layout.candidates for item in walk(owner.value) if type(item) is not Ref
        ]
        self._triggers = automatic_triggers(self._store, (dictionary for dictionary, _ in found))
        # Cheap and telling things come first, so that they are known if a limit ends the reading.
        for keys, read in (
            ({"Root"}, self._read_trailer),
            ({"Base"}, self._read_base),
            ({"S", "URI"}, self._read_action),
            ({"FontMatrix", "Colors"}, self._read_numbers),
            ({"JS", "OnInstantiate"}, self._read_script),
            ({"XFA"}, self._read_form),
            ({"EF", "RF"}, self._note_files),
            (set(_FILE_KEYS), self._read_outside_file),
            ({"RichMediaContent", "CT", "Instances", "Asset"}, self._read_media),
        ):
            for dictionary, owner in [pair for pair in found if not keys.isdisjoint(pair[0])]:
                read(dictionary, owner)
        for dictionary, owner in found:
            if type(dictionary) is Stream:
                self._read_stream(dictionary, owner)
        for stream, names in sorted(self._files.values(), key=lambda file: self._store.number(file[0].get("Length"))):
            where = self._locate(stream, stream.owner)
            for data in streams.read(self._store, stream):
                self._parts.attachments.append(Attachment(tuple(dict.fromkeys(names)), data, where))

    def _locate(self, dictionary: Dictionary, owner: Definition) -> Location:
        """Locate a piece of active content, and note how it is hidden there."""
        where, oddities = self._store.locate(owner), self._parts.oddities
        if owner.offset in self._layout.buried:
            oddities.append(Oddity("ambiguous", "The object stands inside another object's stream.", where))
        if Choices in map(type, dictionary.values()):
            oddities.append(Oddity("ambiguous", "A dictionary gives one key several values.", where))
        if owner.number is not None and (last := self._store.definitions(owner.number)[-1]) is not owner:
            if self._store.locate(last).revision == where.revision:
                oddities.append(Oddity("ambiguous", "The object is defined twice in one revision.", where))
            elif last.value != owner.value:
                oddities.append(Oddity("earlier-revision", "A later revision replaces the object.", where))
        return where

    def _read_trailer(self, trailer: Dictionary, _owner: Definition) -> None:
        self.roots.append(trailer["Root"])
        self.infos.append(trailer.get("Info"))

    def _read_base(self, dictionary: Dictionary, _owner: Definition) -> None:
        self._bases += self._store.texts(dictionary["Base"])

    def _read_action(self, action: Dictionary, owner: Definition) -> None:
        store, trigger = self._store, self._triggers.get(id(action), ON_CLICK)
        targets = [("URI", uri, "") for uri in self._uris(action)] if "URI" in action else []
        for kind in _FILE_ACTIONS.intersection(store.texts(action.get("S"))):
            for holder in [action, *(d for key in ("Win", "Unix", "Mac") for d in store.dictionaries(action.get(key)))]:
                arguments = " ".join(store.texts(holder.get("P")))
                targets += [(kind, name, arguments) for name in self._file_names(holder)]
                targets += [("File", folder, "") for folder in store.texts(holder.get("D")) if holder is not action]
            if kind == "GoToE" and not targets:
                targets.append((kind, "", ""))
        if targets:
            where = self._locate(action, owner)
            self._parts.actions += [Action(kind, name, trigger, where, rest) for kind, name, rest in targets]

    def _uris(self, action: Dictionary) -> Iterator[str]:
        values = self._store.values(action["URI"])
        if not values and type(action["URI"]) is Ref and "S" in action:
            self._store.budget.record(Unread.DAMAGED, "The object that holds a link's address is missing.")
        for value in values:
            yield from self._store.texts(value.get("Base")) if isinstance(value, dict) else ()
            for uri in self._store.texts(value):
                yield uri
                yield from (base + uri for base in self._bases[-2:] if ":" not in uri)

    def _file_names(self, holder: Dictionary) -> list[str]:
        """Return the names in a file specification, or in the one that a dictionary's /F holds."""
        specifications = [holder, *self._store.dictionaries(holder.get("F"))]
        self._explained.update(map(id, specifications))
        values = (
            value for found in specifications for key in _FILE_KEYS for value in self._store.values(found.get(key))
        )
        return list(dict.fromkeys(decode_text(value) for value in values if type(value) is bytes))

    def _read_outside_file(self, dictionary: Dictionary, owner: Definition) -> None:
        if id(dictionary) not in self._explained:
            for name in self._file_names(dictionary):
                if name.lower().startswith(("\\\\", "//", "/\\", "\\/", "file:")) or "FS" in dictionary:
                    self._parts.actions.append(Action("File", name, ON_OPEN, self._locate(dictionary, owner)))

    def _read_numbers(self, dictionary: Dictionary, owner: Definition) -> None:
        store = self._store
        for matrix in store.values(dictionary.get("FontMatrix")):
            items = [value for item in matrix for value in store.values(item)] if type(matrix) is list else []
            if any(type(item) in (bytes, list, str, dict) for item in items):
                self._parts.risky_data.append(
                    RiskyData("FontMatrix", serialize(items), self._locate(dictionary, owner))
                )
        if (colors := store.number(dictionary.get("Colors"))) > _USUAL_COLORS and "Predictor" in dictionary:
            self._parts.risky_data.append(RiskyData("Colors", serialize(colors), self._locate(dictionary, owner)))

    def _read_script(self, action: Dictionary, owner: Definition) -> None:
        store, value = self._store, action.get("JS", action.get("OnInstantiate"))
        trigger = self._triggers.get(id(action), ON_CLICK if "JS" in action else ON_OPEN)
        where = self._locate(action, owner)
        for stream in store.streams(value):
            names = [name for name, _ in streams.filter_chains(store, stream)[-1] if name != "Crypt"]
            if len(names) > 1 and names != ["ASCII85Decode", "FlateDecode"]:
                self._parts.oddities.append(Oddity("filter-chain", f"Its filters are {', '.join(names[:8])}.", where))
        for source in streams.strings_or_streams(store, value, "script_bytes"):
            self._add_script(Script(decode_text(source), trigger, where))

    def _add_script(self, script: Script) -> None:
        if len(script.source) > (room := self._store.budget.limits.script_bytes):
            self._store.budget.exceeded("script_bytes", script.where.object)
            script = Script(script.source[:room], script.trigger, script.where, script.formcalc)
        if script.source.strip():
            self._parts.scripts.append(script)

    def _read_form(self, dictionary: Dictionary, owner: Definition) -> None:
        store, where = self._store, self._locate(dictionary, owner)
        for value in store.values(dictionary["XFA"]) or [dictionary["XFA"]]:
            packets = [item for item in store.elements(value) or [value] if type(item) is not bytes]
            readings = [streams.strings_or_streams(store, packet) or [b""] for packet in packets]
            # A packet may have several definitions. Each one is read in at least one version of the form.
            for version in range(max(map(len, readings), default=0)):
                store.budget.check_time()
                data = b"".join(packet[min(version, len(packet) - 1)] for packet in readings)
                self._add_form(xfa.read_form(data), data, where)

    def _add_form(self, form: xfa.Form, data: bytes, where: Location) -> None:
        self.forms.append(form)
        self._parts.risky_data.append(RiskyData("XFA", data, where))
        self._parts.actions += [Action(kind, target, trigger, where) for kind, target, trigger in form.targets]
        for source, trigger, formcalc in form.scripts:
            self._add_script(Script(source, trigger, where, formcalc))
        if not form.whole:
            self._store.budget.record(Unread.DAMAGED, "The XFA form's entities cannot be expanded.", where.object)

    def _note_files(self, dictionary: Dictionary, _owner: Definition) -> None:
        store = self._store
        for key in ("EF", "RF"):
            for value in (value for files in store.dictionaries(dictionary.get(key)) for value in files.values()):
                if type(value) is Ref and not store.definitions(value):
                    self._store.budget.record(Unread.DAMAGED, f"An attachment, object {value}, is missing.")
                for stream in (stream for item in store.elements(value) for stream in store.streams(item)):
                    self._files.setdefault(id(stream), (stream, []))[1].extend(self._file_names(dictionary))

    def _read_media(self, dictionary: Dictionary, owner: Definition) -> None:
        store, found = self._store, self._parts.risky_data
        if "Flash" in store.texts(dictionary.get("Subtype")) or _FLASH_TYPE in store.texts(dictionary.get("CT")):
            found.append(RiskyData("Flash", b"", self._locate(dictionary, owner)))
        if "RichMediaContent" in dictionary:
            found.append(RiskyData("RichMedia", b"", self._locate(dictionary, owner)))

    def _read_stream(self, dictionary: Stream, owner: Definition) -> None:
        store, found = self._store, self._parts.risky_data
        if "EmbeddedFile" in store.texts(dictionary.get("Type")):
            self._files.setdefault(id(dictionary), (dictionary, []))
        is_u3d = "U3D" in store.texts(dictionary.get("Subtype"))
        for chain in streams.filter_chains(store, dictionary):
            if is_u3d or any(name == "JBIG2Decode" for name, _ in chain):
                data, rest = streams.decode(store, dictionary, chain)
                shared = [data for _, settings in rest[:1] for data in self._jbig2_globals(settings)]
                where = self._locate(dictionary, owner)
                found += [RiskyData("U3D" if is_u3d else "JBIG2", item, where) for item in (data, *shared)]

    def _jbig2_globals(self, settings: Dictionary) -> list[bytes]:
        shared = settings.get("JBIG2Globals")
        if type(shared) is not Stream or id(shared) in self._explained:
            return []
        self._explained.add(id(shared))
        return streams.read(self._store, shared)
