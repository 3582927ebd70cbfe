"""Parse scripts, and read their literals."""

import re
from functools import cache
from typing import TYPE_CHECKING

from pdfvet.javascript.values import Decoded, to_number

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_ESCAPE = re.compile(
    r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{0*([0-9a-fA-F]{1,5})\}|([0-3][0-7]{2}|[0-7]{1,2})|(\r\n|.))",
    re.DOTALL,
)
_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "\n": "", "\r": "", "\r\n": ""}
_NEEDLESS_ESCAPE = re.compile(r"\\(?:x|u00)[46][1-9a-fA-F]|\\1[046][1-7]")  # of a plain letter
_NEEDLESS_ESCAPES = 3


@cache
def _parser() -> "Parser":
    import tree_sitter_javascript
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_javascript.language()))


def parse(source: str) -> "Node":
    # The grammar knows only LF as a line end, and Acrobat writes CR.
    source = source.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")
    return _parser().parse(source.encode("utf-8", "replace")).root_node


def text_of(node: "Node") -> str:
    return (node.text or b"").decode("utf-8", "replace")


def unescape(text: str) -> str:
    """Undo the backslash escapes of a string or an identifier."""
    if "\\" not in text:
        return text
    plain = _ESCAPE.sub(_character, text)
    return Decoded(plain) if len(_NEEDLESS_ESCAPE.findall(text)) >= _NEEDLESS_ESCAPES else plain


def _character(escape: re.Match[str]) -> str:
    if escape[5]:
        return _CHARACTERS.get(escape[5], escape[5])
    return chr(int(escape[4], 8) if escape[4] else int(escape[1] or escape[2] or escape[3], 16))


def number(text: str) -> float | None:
    return float(int(text, 8)) if re.fullmatch(r"0[0-7]{1,20}", text) else to_number(text.replace("_", ""))
