"""Write objects with odd white space, names, numbers, strings and stray tokens."""

from collections.abc import Callable

from pdfvet.pdf.syntax import Dictionary, Ref, Value
from tools.differential.dice import Dice

_SPACES = (b"\0", b"\t", b"\f", b"\r", b"\r\n", b" " * 40, b"%a\n", b"%(\r", b"%>>\n", b"% 9 0 obj <<\n", b"%%EOF\n")
_ODD_SPACES = (b"\x80", b"\xff", b"\v", b"\x01", b"\x1c", b"\x7f", b"\xa0", b"\x85", b" \x80 ")
_NUMBERS = (
    *(b"+%d", b"00%d", b"%d.", b"%d.0", b"%d-", b"%d-0", b"%d+", b"--%d", b"++%d", b"+-%d", b"%d.9", b"%d.0.1"),
    *(b"0-%d", b"+\n%d", b"0" * 30 + b"%d", b"0" * 300 + b"%d", b"%de0", b"%dx"),
)
_STRAYS = (
    *(b"stream", b"endobj", b"endstream", b"obj", b"R", b"xref", b"trailer", b"x", b"null", b"7", b"7 0", b"-", b"."),
    *(b")", b"]", b">", b"}", b"{", b"[", b"<<", b"/", b"/X", b"(a)", b"<a", b"<zz(>", b"9 0 obj", b"1true", b"BI"),
    *(b"/X stream", b"/X endobj", b"/X )", b"/X ]", b"/X >", b"/X [", b"/X [ >>", b"/X <(>", b"/X <z%>", b"/X {"),
    *(b"/X (\\))", b"/X (\nendobj\n9 0 obj)", b"/X <\n9 0 obj (>", b"/X << >> stream", b"/X [ endobj ]", b"/X\\ 1"),
)


class Literal(bytes):
    """A string that is never encrypted."""


class Speller:
    """Turns values into text. `encrypt` is applied to each string."""

    def __init__(self, dice: Dice, encrypt: Callable[[bytes], bytes] = bytes, share: float = 0.15) -> None:
        self._dice, self._encrypt, self._share = dice, encrypt, share

    def gap(self, usual: bytes = b" ") -> bytes:
        """Return what goes between two tokens."""
        odd = self._dice.quirk("odd space", _ODD_SPACES, self._share / 3)
        return odd or self._dice.quirk("space", _SPACES, self._share, 2) or usual

    def number(self, value: int, kind: str = "number") -> bytes:
        """Write a whole number."""
        if wrapped := self._dice.quirk(f"{kind} overflow", (2**32, -(2**32), 2**64), self._share, 0.4):
            return b"%d" % (value + wrapped)
        return (self._dice.quirk(kind, _NUMBERS, self._share * 1.5, 0.7) or b"%d") % value

    def value(self, value: Value) -> bytes:
        """Write any value."""
        match value:
            case dict():
                return self._dictionary(value)
            case list():
                return b"[" + self.gap(b"") + b"".join(self.value(item) + self.gap() for item in value) + b"]"
            case Ref():
                ending = self._dice.quirk(
                    "reference end", (b"0R", b"1 R", b"+0 R", b"0.0 R", b"0 Rx", b"R"), self._share
                )
                return self.number(value, "reference") + self.gap() + (ending or b"0" + self.gap() + b"R")
            case int():
                return self.number(value)
            case str():
                return self._name(value)
            case bytes():
                return self._string(value if type(value) is Literal else self._encrypt(value))
        return b"null"

    def _dictionary(self, dictionary: Dictionary) -> bytes:
        dice, pairs = self._dice, []
        for key, value in dictionary.items():
            if type(value) is str and dice.quirk("name as a string", (True,), self._share):
                value = value.encode()
            elif type(value) is bytes and dice.quirk("string as a name", (True,), self._share):
                value = value.decode("latin-1")
            pairs.append(self._name(key) + self.gap() + self.value(value))
            if decoy := dice.quirk("repeated key", (b"null", b"(a.pdf)", b"/GoTo", b"2 0 R", b"[]"), self._share):
                pairs.insert(len(pairs) - dice.pick("decoy first", (0, 1)), b"/%s %s" % (key.encode(), decoy))
        if dice.quirk("order of keys", (True,), weight=4):
            pairs.reverse()
        if stray := dice.quirk("stray token", _STRAYS, self._share * 2, 2):
            pairs.insert(dice.roll(f"stray {len(dice.used)}") % (len(pairs) + 1), stray)
        ending = dice.quirk("end of a dictionary", (b" ", b">", b"> >", b">>>>", b"]>>", b"/X>>"), self._share)
        return b"<<" + self.gap(b"") + b"".join(pair + self.gap() for pair in pairs) + (ending or b">>")

    def _name(self, name: str) -> bytes:
        letters = [b"%c" % ord(char) if char.isascii() and char.isalnum() else b"#%02x" % ord(char) for char in name]
        escapes = (b"#%02x", b"#%02X", b"#%02x", b"pdfium", b"poppler")
        if name and (escape := self._dice.quirk("escaped name", escapes, self._share * 2, 1.5)):
            place = self._dice.roll(name) % len(name)
            high, low = divmod(ord(name[place]), 16)
            odd = {b"pdfium": b"#%x%c" % (high - 1, 71 + low), b"poppler": b"#%x%c" % (high, b"z123456789abcdef"[low])}
            letters[place] = odd.get(escape) or escape % ord(name[place])
        ending = self._dice.quirk("end of a name", (b"#00", b"#00x", b"#", b"#0", b"#20", b"\\"), self._share)
        return b"/" + b"".join(letters) + (ending or b"")

    def _string(self, string: bytes) -> bytes:
        dice = self._dice
        if style := dice.quirk("hexadecimal string", ("plain", "plain", "spaces", "stray", "zero", "short"), 0.6, 3):
            digits = string.hex(" ", 3) if style == "spaces" else string.hex()
            digits = {"stray": f"z{digits}", "zero": digits.replace("0", "z"), "short": digits.removesuffix("0")}.get(
                style, digits
            )
            return b"<%s>" % digits.encode()
        escape = dice.quirk("string escapes", ("octal", "overflow", "needless", "lines"), 0.6, 2)
        pieces = [b"\\r" if byte == 13 else b"\\%c" % byte if byte in b"()\\" else b"%c" % byte for byte in string]
        for place in range(0, len(string), 3) if escape else ():
            byte = string[place]
            pieces[place] = {
                "octal": b"\\%03o" % byte,
                "overflow": b"\\%03o" % (byte + 256),
                "needless": b"\\%c" % byte if byte not in b"nrtbf01234567\r\n" else pieces[place],
                "lines": (b"\\\n", b"\\\r\n", b"\\\r")[place % 9 // 3 if byte != 10 else 0] + pieces[place],
            }[escape or ""]
        return b"(%s)" % b"".join(pieces)
