"""Encode and encrypt streams, in right and wrong ways."""

import base64
import hashlib
import zlib
from collections.abc import Callable
from dataclasses import dataclass

from cryptography.hazmat.decrepit.ciphers.algorithms import ARC4
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from pdfvet.pdf.filters import ABBREVIATIONS
from pdfvet.pdf.syntax import Dictionary, Value
from tools.differential.dice import Dice
from tools.differential.spelling import Literal

FILE_ID = Literal(b"0123456789abcdef")
_PADDING = bytes.fromhex("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a")
_SHORT_NAMES = {name: short for short, name in ABBREVIATIONS.items()}
_FILTERS = ("FlateDecode", "FlateDecode", "ASCIIHexDecode", "ASCII85Decode", "LZWDecode", "RunLengthDecode")


def encode(dice: Dice, data: bytes, held: Callable[[Value], Value]) -> tuple[bytes, Dictionary]:
    """Return a stream's data and the entries that say, or misstate, how it is encoded."""
    names: list[Value] = []
    parameters: list[Value] = []
    while len(names) < 3 and (name := dice.quirk("filter", _FILTERS, 0.55, 6)):
        settings: Dictionary = {}
        data = _ENCODERS[name](dice, _predict(dice, data, settings) if name[0] in "FL" else data, settings)
        names.insert(0, _SHORT_NAMES[name] if dice.quirk("short filter name", (True,)) else name)
        parameters.insert(0, {key: held(item) for key, item in settings.items()} or None)
    if idle := dice.quirk("idle filter", (*_FILTERS, "Unknown", "DCTDecode", "Crypt", None, ""), 0.5):
        place = dice.pick("idle first", (0, len(names)))
        names.insert(place, idle)
        parameters.insert(place, None)
    if names and not any(parameters) and dice.quirk("idle predictor", (True,)):
        parameters[-1] = {"Predictor": dice.pick("idle", (2, 3, 9, 12, -1, 99)), "Columns": len(data)}
    if not names:
        return data, dict(dice.quirk("false /F", ({"F": "AHx"}, {"F": ["A85"]}, {"F": b"a.dat"}), 0.5) or {})
    shapes = dice.quirk("shape of parameters", ((True, False), (False, True)), weight=2) or (True, True)
    is_listed = len(names) > 1 or dice.pick("filter in an array", (True, False))
    entries: Dictionary = {}
    entries["Filter"] = [held(name) for name in names] if len(names) > 1 or is_listed == shapes[0] else names[0]
    if any(parameters):
        entries["DecodeParms"] = parameters if is_listed == shapes[1] else next(filter(None, parameters))
    for key, short in (("Filter", "F"), ("DecodeParms", "DP")):
        if key in entries and (decoy := dice.quirk("inline-image keys", ("none", "long", "short"), 0.6)):
            false = "AHx" if key == "Filter" else {"Predictor": 2, "Columns": 9}
            entries[short] = false if decoy == "short" else entries.pop(key)
            entries |= {key: false} if decoy == "long" else {}
    return data, {key: held(item) for key, item in entries.items()}


def _predict(dice: Dice, data: bytes, settings: Dictionary) -> bytes:
    if not (way := dice.quirk("predictor", ("TIFF", "sub", "up", "none", "unknown row"), weight=3)):
        return data
    columns = dice.pick("columns", (1, 4, 7, len(data) or 1))
    data += b"" if dice.quirk("short last row", (True,), weight=3) else b" " * (-len(data) % columns)
    rows, output = [data[start : start + columns] for start in range(0, len(data), columns)], b""
    for above, row in zip([bytes(columns), *rows], rows, strict=False):
        base = {"TIFF": b"\0" + row, "sub": b"\0" + row, "up": above}.get(way, bytes(columns))
        output += {"TIFF": b"", "sub": b"\1", "up": b"\2", "none": b"\0"}.get(way, b"\7")
        output += bytes((byte - before) % 256 for byte, before in zip(row, base, strict=False))
    settings |= {"Predictor": 2 if way == "TIFF" else dice.pick("PNG", (10, 12, 15, 16)), "Columns": columns}
    return output


def _flate(dice: Dice, data: bytes, _settings: Dictionary) -> bytes:
    packed = zlib.compress(data, dice.pick("level", (0, 6)))
    damaged = (
        packed[:-4],
        packed[:-5],
        packed[2:],
        b"//" + packed[2:],
        b"\n" + packed,
        packed + b"x",
        packed[:-1] + b"x",
    )
    return dice.quirk("damaged Flate", damaged, weight=2) or packed


def _hex(dice: Dice, data: bytes, _settings: Dictionary) -> bytes:
    digits = data.hex().encode()
    odd = (digits, b"z" + digits, digits.replace(b"0", b"z") + b">", b"<%s>" % digits, b"%a\n" + digits, b"\0" + digits)
    return dice.quirk("damaged hexadecimal", odd, weight=3) or digits + b">"


def _base85(dice: Dice, data: bytes, _settings: Dictionary) -> bytes:
    digits = base64.a85encode(data)
    odd = (digits, b"<~%s~>" % digits, b"v" + digits, digits[:5] + b"\x80" + digits[5:], b"\0\f" + digits + b"~")
    return dice.quirk("damaged ASCII85", odd, weight=3) or digits + b"~>"


def _lzw(dice: Dice, data: bytes, settings: Dictionary) -> bytes:
    """Write each byte as a code of its own. The codes still grow wider as the reader's table fills."""
    early, stated = dice.quirk("early change", ((0, 0), (0, 0), (1, 2), (0, 2), (1, -1), (0, "No")), weight=4) or (1, 1)
    settings |= {"EarlyChange": stated} if stated != 1 else {}
    widths = (min(max(257 + count + early, 258).bit_length(), 12) for count in range(len(data) + 1))
    bits = "" if dice.quirk("LZW without a start", (True,)) else f"{256:09b}"
    bits += "".join(f"{code:0{width}b}" for code, width in zip([*data, 257], widths, strict=True))
    return int(bits + "0" * (-len(bits) % 8), 2).to_bytes((len(bits) + 7) // 8)


def _run_length(dice: Dice, data: bytes, _settings: Dictionary) -> bytes:
    runs = [data[start : start + 100] for start in range(0, len(data), 100)]
    overstated = dice.quirk("damaged run", (1, 20), weight=2) or 0
    return b"".join(b"%c%s" % (len(run) - 1 + overstated * (run is runs[-1]), run) for run in runs) + b"\x80"


_ENCODERS = dict(zip(_FILTERS[1:], (_flate, _hex, _base85, _lzw, _run_length), strict=True))


def rc4(key: bytes, data: bytes) -> bytes:
    """Apply RC4 with a key of any length."""
    cipher = ARC4(bytes(16))
    cipher.key = key
    return Cipher(cipher, None).encryptor().update(data)


def _aes(key: bytes, data: bytes, start: bytes = bytes(range(128, 144))) -> bytes:
    return Cipher(algorithms.AES(key), modes.CBC(start)).encryptor().update(data)


@dataclass
class Lock:
    """The standard security handler, with an empty password (ISO 32000-2, 7.6.4)."""

    dictionary: Dictionary
    key: bytes
    cipher: str

    @classmethod
    def make(cls, version: int, bits: int, cipher: str, password: bytes = b"") -> "Lock":
        """Return a lock with this /V, length of key, and /CFM."""
        revision = {1: 2, 2: 3, 4: 4, 5: 5}[version]
        entries: Dictionary = {"Filter": "Standard", "V": version, "R": revision, "Length": bits, "P": -4}
        if version >= 4:
            entries |= {"CF": {"StdCF": {"CFM": cipher, "Length": bits // 8}}, "StmF": "StdCF", "StrF": "StdCF"}
        if version == 5:
            key, salt = bytes(range(32)), b"saltsalt"
            digest = hashlib.sha256(password + salt).digest()
            strings = {"U": digest + salt * 2, "UE": _aes(digest, key, bytes(16)), "O": bytes(48), "OE": bytes(32)}
            strings["Perms"] = _aes(key, b"\xfc" + b"\xff" * 7 + b"Tadb....", bytes(16))
        else:
            key = hashlib.md5((password + _PADDING)[:32] + bytes(32) + b"\xfc\xff\xff\xff" + FILE_ID).digest()[
                : bits // 8
            ]
            for _ in range(50 * (revision > 2)):
                key = hashlib.md5(key).digest()[: bits // 8]
            check = hashlib.md5(_PADDING + FILE_ID).digest() if revision > 2 else _PADDING
            for turn in range(20 if revision > 2 else 1):
                check = rc4(bytes(byte ^ turn for byte in key), check)
            strings = {"U": check.ljust(32, b"\0"), "O": bytes(32)}
        return cls(entries | {name: Literal(string) for name, string in strings.items()}, key, cipher)

    @classmethod
    def roll(cls, dice: Dice) -> "Lock | None":
        """Return a lock whose dictionary may misstate what it does, or none."""
        kinds = ((1, 40, "V2"), (2, 128, "V2"), (2, 64, "V2"), (2, 48, "V2"), (4, 128, "V2"), (4, 128, "AESV2"))
        if not (kind := dice.quirk("encryption", (*kinds, *kinds[4:], (5, 256, "AESV3")), weight=2.5)):
            return None
        lock = cls.make(*kind)
        misstated: tuple[Dictionary, ...] = (
            *({name: "Identity"} for name in ("StmF", "StrF", "EFF")),
            *({"CF": {"StdCF": {"CFM": name}}} for name in ("None", "V2", "AESV2", "AESV3", "Other")),
            *({"CF": {}}, {"StmF": None}, {"StmF": "Other", "StrF": "Other"}, {"Length": 16}, {"V": 3}, {"V": 0}),
        )
        lock.dictionary |= dice.quirk("misstated cipher", misstated, weight=4) or {}
        return lock

    def encrypt(self, number: int, data: bytes, generation: int = 0) -> bytes:
        """Encrypt a string or stream of this object."""
        salt = number.to_bytes(3, "little") + generation.to_bytes(2, "little") + b"sAlT" * (self.cipher == "AESV2")
        key = self.key if self.cipher == "AESV3" else hashlib.md5(self.key + salt).digest()[: len(self.key) + 5]
        if self.cipher == "V2":
            return rc4(key, data)
        padding = 16 - len(data) % 16
        return bytes(range(128, 144)) + _aes(key, data + bytes([padding]) * padding)
