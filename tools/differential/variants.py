"""Lay a document out as a file: headers, streams, object streams, xrefs and trailers, each perhaps damaged."""

from functools import partial

from pdfvet.pdf.syntax import Dictionary, Ref, Value
from tools.differential.behaviours import Data, Plan
from tools.differential.dice import Dice
from tools.differential.encoding import FILE_ID, Lock, encode
from tools.differential.spelling import Speller

_AFTER_KEYWORD = (
    b"\r\n",
    b"\r",
    b" ",
    b"",
    b" \n",
    b" \r\n",
    b" /*\n",
    b"/*\n",
    b"%a\n",
    b"\0\n",
    b"\t",
    b"\x80\n",
    b" //\r",
)
_AFTER_DATA = (
    b"endstream",
    b"\r\nendstream",
    b"\n",
    b"\nendsteam",
    b"\nendstreamx",
    b"\n%a\nendstream",
    b"x" * 20 + b"endstream",
)
_HEADERS = (
    b"\n%PDF-1.7\n",
    b"x" * 1000 + b"%PDF-1.7\n",
    b"x" * 2000 + b"%PDF-1.7\n",
    b"\n",
    b"%PDF\n",
    b"%PDF-",
    b"%FDF-1.2\n",
)


class Variant:
    """One file, made from the dice."""

    def __init__(self, dice: Dice) -> None:
        self._dice, self._plan, self._lock = dice, Plan(dice), Lock.roll(dice)
        self.kind, self._speller = self._plan.kind, Speller(dice, share=0.06)
        self._file = bytearray(dice.quirk("header", _HEADERS) or b"%PDF-1.7\n")
        self._origin = max(self._file.find(b"%PDF"), 0) * dice.pick("offsets from the header", (1, 1, 0))
        self._entries: dict[int, tuple[int, int, int]] = {0: (0, 0, 255)}
        trailer: Dictionary = {"Root": Ref(1)}
        self._write_objects()
        if self._lock:
            trailer |= {"Encrypt": self._lock.dictionary, "ID": [FILE_ID, FILE_ID]}
            if dice.pick("lock in an object", (True, True, False)):
                trailer["Encrypt"] = number = self._plan.add(self._lock.dictionary)
                self._write(number, self._speller.value(self._lock.dictionary))
        self._write_xref(trailer)
        self._file += dice.quirk("ending", (b"x" * 1100, b"trailer <</Root 2 0 R>>\n", b"startxref\n0\n%%EOF\n")) or b""
        self.data = self._damaged(bytes(self._file))

    def _write_objects(self) -> None:
        dice, objects, packed = self._dice, self._plan.objects, dict[int, Value]()
        while pending := [number for number in objects if number not in self._entries and number not in packed]:
            for number in pending:
                value = objects[number]
                if type(value) is not Data and dice.quirk("object stream", (True,), 0.7, 3.5):
                    packed[number] = value
                else:
                    self._write(number, self._spell(number, value))
            if packed:
                self._pack(packed)
                packed = {}

    def _spell(self, number: int, value: Value) -> bytes:
        dice, lock = self._dice, self._lock
        is_encrypted = lock and not dice.quirk("left unencrypted", (True,), 0.3, 2)
        encrypt = partial(lock.encrypt, number) if lock and is_encrypted else bytes
        speller = Speller(dice, encrypt, 0.04 if number in (2, 3) else 0.15)
        if type(value) is not Data:
            return speller.value(value)
        data, entries = encode(dice, value.content, self._plan.held)
        entries = value.entries | entries
        if lock and (name := dice.quirk("crypt filter", ("Identity", "StdCF", "Other"), weight=2)):
            listed = [entries.get(key, []) for key in ("Filter", "DecodeParms")]
            names, parameters = (item if type(item) is list else [item] for item in listed)
            entries |= {"Filter": ["Crypt", *names], "DecodeParms": [{"Name": name}, *parameters]}
        if lock and (kind := dice.quirk("false type", ("EmbeddedFile", "Metadata", "XRef"), weight=2)):
            entries.setdefault("Type", kind)
        data = encrypt(data)
        lengths = (0, 2, len(data) - 1, len(data) + 1, len(data) + 30, 99999, -1, "None", Ref(99))
        length = dice.quirk("length", [[length] for length in lengths], 0.6, 1.5) or [len(data)]
        return b"".join(
            (
                speller.value({"Length": self._plan.held(length[0]), **entries}) + speller.gap(b"\n") + b"stream",
                (dice.quirk("after `stream`", [[gap] for gap in _AFTER_KEYWORD], 0.6, 1.5) or [b"\n"])[0],
                data + (dice.quirk("end of a stream", _AFTER_DATA, 0.6) or b"\nendstream"),
            )
        )

    def _write(self, number: int, text: bytes) -> None:
        dice, file, speller = self._dice, self._file, Speller(self._dice, share=0.08)
        decoy, place = b"%d 0 obj\n(1;)\nendobj\n" % number, dice.quirk("decoy object", ("before", "after"), 0.3, 2)
        file += decoy if place == "before" else b""
        wrappings = ((b"1", b""), (b"%", b""), (b"x", b""), (b"-", b""), (b"77 0 obj (", b") endobj\n"), (b"7 ", b""))
        buried = (
            b"77 0 obj <</Length %d>> stream\n" % (len(text) + 16 + len(str(number)) - 1),
            b"\nendstream endobj\n",
        )
        before, after = dice.quirk("hidden header", (*wrappings, buried, buried), 0.25, 1.5) or (b"", b"")
        file += before
        self._entries[number] = (1, len(file) - self._origin, 0)
        header = speller.number(number, "header") + speller.gap() + speller.number(0, "header")
        header += (dice.quirk("joined `obj`", (b"obj",), 0.2) or speller.gap() + b"obj") + speller.gap(b"\n")
        ending = dice.quirk("end of an object", (b" ", b"endobj", b"\nendob\n", b" x endobj\n"), 0.3) or b"\nendobj\n"
        file += header + text + ending + after + (decoy if place == "after" else b"")

    def _pack(self, members: dict[int, Value]) -> None:
        dice, speller, table, body = self._dice, Speller(self._dice), b"", b""
        container = self._plan.add(None)
        shift = dice.quirk("shifted offsets", (-3, 1, 5, 40), weight=2) or 0
        for index, (number, value) in enumerate(members.items()):
            listed = 88 if dice.quirk("misnumbered member", (True,), 0.3) else number
            offset = 0 if dice.quirk("wrong offset", (True,), 0.3) else len(body) + shift
            table += speller.number(listed, "table") + speller.gap() + speller.number(offset, "table") + speller.gap()
            body += speller.value(value) + (b"" if dice.quirk("joined members", (True,)) else b" ")
            self._entries[number] = (2, container, index)
        first = len(table) - shift * dice.pick("shift in /First", (0, 1))
        entries = {"Type": "ObjStm", "N": self._plan.held(len(members)), "First": self._plan.held(first)}
        for key in (dice.quirk("object stream's keys", ("Type", "First", "N", "Type First"), weight=2) or "").split():
            del entries[key]
        self._plan.objects[container] = Data(table + body, entries)

    def _write_xref(self, trailer: Dictionary) -> None:
        dice, file, entries, speller = self._dice, self._file, self._entries, self._speller
        start, is_packed = len(file) - self._origin, any(kind == 2 for kind, *_ in entries.values())
        if is_packed or dice.quirk("xref stream", (True,), weight=2):
            entries[number := max(entries) + 1] = (1, start, 0)
            widths = dice.quirk("field widths", ([2, 4, 2], [1, 8, 1], [4, 3, 1]), weight=2) or [1, 3, 1]
            rows = (entries.get(at, entries[0]) for at in range(number + 1))
            data = b"".join(item.to_bytes(width) for row in rows for item, width in zip(row, widths, strict=True))
            data, filters = (
                encode(dice, data, lambda value: value) if dice.pick("coded xref", (0, 0, 1)) else (data, {})
            )
            kind = {} if dice.quirk("untyped xref", (True,)) else {"Type": "XRef"}
            text = speller.value({**kind, "W": widths, "Size": number + 1, "Length": len(data), **filters, **trailer})
            file += b"%d 0 obj\n%s\nstream\n%s\nendstream\nendobj\n" % (number, text, data)
        else:
            forms = (b"%010d 00000 %s\r\n", b"%010d 00000 %s\n", b"%d 0 %s\n", b"+%09d 00000 %s \n", b"%d 0 %s %%a\n")
            form = dice.quirk("xref rows", forms) or b"%010d 00000 %s \n"
            lines = [form % (entries[at][1], b"n" if at else b"f") for at in sorted(entries)]
            first = dice.quirk("xref from 1", (1,)) or 0
            file += b"" if dice.quirk("no xref", (True,)) else b"xref\n%d %d\n%s" % (first, len(lines), b"".join(lines))
            if not dice.quirk("no trailer", (True,), weight=0.4):
                file += b"trailer" + speller.gap(b"\n") + speller.value({"Size": len(lines), **trailer})
        file += b"\nstartxref\n%d\n%%%%EOF\n" % (start + (dice.quirk("wrong startxref", (-1, 2, 9999)) or 0))

    def _damaged(self, data: bytes) -> bytes:
        for turn in range(3):
            if (edit := self._dice.quirk("damaged byte", range(512), 0.6)) is not None:
                place = self._dice.roll(f"place {turn}") % len(data)
                data = data[:place] + (b"%c" % edit if edit < 256 else b"") + data[place + (edit < 384) :]
        return data
