"""Turn the objects that may hold active content into scripts, actions and attachments."""

from collections import defaultdict
from functools import cached_property

from pdfvet.pdf import addresses, streams, xfa
from pdfvet.pdf.files import FileFinder, file_names, specifications
from pdfvet.pdf.layout import Layout
from pdfvet.pdf.marks import FILE_KEYS
from pdfvet.pdf.objects import Definition, Stream
from pdfvet.pdf.parts import ON_CLICK, ON_OPEN, Action, Attachment, Oddity, Parts, RiskyData, Script, Trigger
from pdfvet.pdf.syntax import Choices, Dictionary, Value, dictionaries_in, one_of, serialize
from pdfvet.pdf.text import address_readings, text_readings
from pdfvet.pdf.triggers import TRIGGER_KEYS, automatic_triggers
from pdfvet.report import Location, Unread

_FILE_ACTIONS = frozenset({"Launch", "GoToR", "GoToE", "SubmitForm", "ImportData"})
_USUAL_COLORS = 9
_MOST_BASES = 8
_FLASH_TYPE = "application/x-shockwave-flash"
# The keys that make a dictionary worth a look, and the method that looks. Cheap and telling things come first, so
# that they are known if a limit ends the reading.
_STEPS = {
    "_read_trailer": ("Root",),
    "_read_base": ("Base",),
    "_read_action": ("S", "URI"),
    "_read_numbers": ("FontMatrix", "Colors"),
    "_read_script": ("JS", "OnInstantiate"),
    "_read_form": ("XFA",),
    "_note_files": FileFinder.KEYS,
    "_read_outside_file": FILE_KEYS,
    "_read_media": ("RichMediaContent", "CT", "Instances", "Asset"),
}
_STEP_BY_KEY = {key: step for step, keys in {**_STEPS, "triggers": TRIGGER_KEYS}.items() for key in keys}
_KEYS = frozenset(_STEP_BY_KEY)


class Collector:
    """Fills in the parts of one layout."""

    def __init__(self, layout: Layout, parts: Parts) -> None:
        self._layout, self._store, self._parts = layout, layout.store, parts
        self.roots: list[Value] = []
        self.infos: list[Value] = []
        self.forms: list[xfa.Form] = []
        self._triggers: dict[int, Trigger] = {}
        self._explained: set[int] = set()  # file specifications that belong to an action or an attachment
        self._files = FileFinder(layout.store)
        self._bases: dict[str, None] = {}

    def collect(self) -> None:
        """Read all the candidates."""
        store, found = self._store, defaultdict[str, dict[int, tuple[Dictionary, Definition]]](dict)
        for owner in self._layout.candidates:
            store.budget.check_time()
            for dictionary in dictionaries_in(owner.readings):
                for key in _KEYS.intersection(dictionary):
                    found[_STEP_BY_KEY[key]][id(dictionary)] = dictionary, owner
                if type(dictionary) is Stream:
                    found["streams"][id(dictionary)] = dictionary, owner
        self._triggers = automatic_triggers(store, (dictionary for dictionary, _ in found["triggers"].values()))
        for step in _STEPS:
            read = getattr(self, step)
            for dictionary, owner in found[step].values() if step in found else ():
                store.budget.check_time()
                read(dictionary, owner)
        for stream, owner in found["streams"].values():
            self._read_stream(stream, owner)  # type: ignore[arg-type]
        for stream, names in self._files.found():
            where = self._locate(stream, stream.owner)
            self._parts.attachments += [
                Attachment(names, data, where) for data in streams.read(store, stream, is_file=True)
            ]

    def _locate(self, dictionary: Dictionary, owner: Definition) -> Location:
        """Locate a piece of active content, and note how it is hidden there."""
        where, oddities = self._store.locate(owner), self._parts.oddities
        if owner.offset in self._layout.buried:
            oddities.append(Oddity("ambiguous", "The object stands inside another object's stream.", where))
        if owner.others and dictionary is not owner.value and any(dictionary is other for other in owner.others):
            oddities.append(Oddity("ambiguous", "Readers differ about the object's syntax.", where))
        elif Choices in map(type, dictionary.values()):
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
        self._bases |= dict.fromkeys(self._addresses(dictionary["Base"]))

    @cached_property
    def _possible_bases(self) -> list[str]:
        """Each /Base in the file, and the empty one unless every catalog has its own, beyond doubt."""
        store = self._store
        if not self._bases:
            return [""]
        if len(self._bases) > _MOST_BASES:
            store.budget.stopped(f"The file has more than {_MOST_BASES} base addresses.")
        reached = self.roots
        for key in ("URI", "Base"):
            reached = [
                found.get(key) if type(found) is dict else None
                for value in reached
                for found in store.values(value) or [None]
            ]
        is_certain = reached and all({*map(type, store.values(base))} == {bytes} for base in reached)
        return [*list(self._bases)[-_MOST_BASES:], *[""] * (not is_certain or store.is_in_doubt)]

    def _addresses(self, value: Value) -> list[str]:
        """Return the readings of an address. Some readers take a name or a stream for one."""
        if type(value) is bytes:
            return address_readings(value)
        names = [item for item in self._store.values(value) if type(item) is str]
        return [
            *names,
            *(text for item in streams.strings_or_streams(self._store, value) for text in address_readings(item)),
        ]

    def _read_action(self, action: Dictionary, owner: Definition) -> None:
        store, trigger = self._store, self._triggers.get(id(action), ON_CLICK)
        targets = [("URI", uri, "") for uri in self._uris(action)] if "URI" in action else []
        kinds = store.texts(action.get("S"))
        for kind in sorted(_FILE_ACTIONS.intersection(kinds)):
            for holder in [action, *(d for key in ("Win", "Unix", "Mac") for d in store.dictionaries(action.get(key)))]:
                arguments = " ".join(store.texts(holder.get("P")))
                targets += [(kind, name, arguments) for name in self._file_names(holder, is_action=True)]
                targets += [("File", folder, "") for folder in store.texts(holder.get("D")) if holder is not action]
            if kind == "GoToE" and not targets:
                targets.append((kind, "", ""))
            store.is_in_doubt |= not targets
        if "F" in action and store.is_missing(action["F"] if "Launch" in kinds else action.get("S")):
            store.budget.record(Unread.DAMAGED, "An object that holds part of an action is missing.")
        if targets:
            where = self._locate(action, owner)
            self._parts.actions += [Action(kind, name, trigger, where, rest) for kind, name, rest in targets]

    def _uris(self, action: Dictionary) -> list[str]:
        if "S" not in action and self._store.is_missing(action["URI"]):
            return []  # a catalog that has lost its /URI dictionary
        uris, bases = self._addresses(action["URI"]), self._possible_bases
        if bases == [""]:
            return uris
        return list(dict.fromkeys(target for uri in uris for base in bases for target in addresses.resolve(uri, base)))

    def _file_names(self, holder: Dictionary, *, is_action: bool = False) -> list[str]:
        self._explained.update(map(id, specifications(self._store, holder)))
        return file_names(self._store, holder, any_type=is_action)

    def _note_files(self, dictionary: Dictionary, _owner: Definition) -> None:
        if self._files.note(dictionary):
            self._explained.update(map(id, specifications(self._store, dictionary)))

    def _read_outside_file(self, dictionary: Dictionary, owner: Definition) -> None:
        if id(dictionary) not in self._explained and any(type(dictionary.get(key, 0)) is not int for key in FILE_KEYS):
            for name in self._file_names(dictionary):
                is_path = name.lower().startswith(("\\\\", "//", "/\\", "\\/", "file:"))
                if is_path or "FS" in dictionary or addresses.share_host(name, is_file_name=True):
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
        store, values = self._store, [action[key] for key in ("JS", "OnInstantiate") if key in action]
        value = one_of(values)
        trigger = self._triggers.get(id(action), ON_CLICK if "JS" in action else ON_OPEN)
        where = self._locate(action, owner)
        for stream in store.streams(value):
            names = [name for name, _ in streams.filter_chains(store, stream)[-1] if name != "Crypt"]
            if len(names) > 1 and names != ["ASCII85Decode", "FlateDecode"]:
                self._parts.oddities.append(Oddity("filter-chain", f"Its filters are {', '.join(names[:8])}.", where))
        for source in streams.strings_or_streams(store, value, "script_bytes"):
            for text in text_readings(source):
                self._add_script(Script(text, trigger, where))

    def _add_script(self, script: Script) -> None:
        if len(script.source) > (room := self._store.budget.limits.script_bytes):
            self._store.budget.exceeded("script_bytes", script.where.object)
            script = Script(script.source[:room], script.trigger, script.where, script.formcalc)
        if script.source.strip():
            self._parts.scripts.append(script)

    def _read_form(self, dictionary: Dictionary, owner: Definition) -> None:
        store, where = self._store, self._locate(dictionary, owner)
        for value in store.values(dictionary["XFA"]) or [dictionary["XFA"]]:
            packets = [item for item in store.elements(value) or [value] if {*map(type, store.values(item))} != {bytes}]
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

    def _read_media(self, dictionary: Dictionary, owner: Definition) -> None:
        store, found = self._store, self._parts.risky_data
        if "Flash" in store.texts(dictionary.get("Subtype")) or _FLASH_TYPE in store.texts(dictionary.get("CT")):
            found.append(RiskyData("Flash", b"", self._locate(dictionary, owner)))
        for clip in store.streams(dictionary.get("D")) if "CT" in dictionary else ():
            if streams.data_end(store, clip) > clip.start and "Form" not in store.texts(clip.get("Subtype")):
                self._files.add(clip)
        if "RichMediaContent" in dictionary:
            found.append(RiskyData("RichMedia", b"", self._locate(dictionary, owner)))

    def _read_stream(self, dictionary: Stream, owner: Definition) -> None:
        store, found = self._store, self._parts.risky_data
        if "EmbeddedFile" in store.texts(dictionary.get("Type")):
            self._files.add(dictionary)
        if dictionary.get("Filter") == "FlateDecode" and "Subtype" not in dictionary and "F" not in dictionary:
            return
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
