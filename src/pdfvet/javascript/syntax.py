"""Parse scripts, and read their literals."""

import re
from functools import cache
from typing import TYPE_CHECKING

from pdfvet.javascript.conversions import to_number
from pdfvet.javascript.values import Decoded

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_ESCAPE = re.compile(
    r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{0*([0-9a-fA-F]{1,5})\}|([0-3][0-7]{2}|[0-7]{1,2})|(\r\n|.))",
    re.DOTALL,
)
_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "\n": "", "\r": "", "\r\n": ""}
_NEEDLESS_ESCAPE = re.compile(r"\\(?:x|u00)[46][1-9a-fA-F]|\\1[046][1-7]")  # of a plain letter
_NEEDLESS_ESCAPES = 3
FUNCTION_DECLARATIONS = ("function_declaration", "generator_function_declaration")
_HOLDS_STATEMENTS = frozenset(
    ["program", "statement_block", "else_clause", "catch_clause", "finally_clause", "ERROR"]
    + [f"switch_{part}" for part in ("statement", "body", "case", "default")]
    + [f"{kind}_statement" for kind in ("if", "for", "for_in", "while", "do", "try", "with", "labeled")]
)


@cache
def _parser() -> "Parser":
    import tree_sitter_javascript
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_javascript.language()))


def parse(source: str) -> "Node":
    """Return a script's syntax tree."""
    # The grammar knows only LF as a line end, and Acrobat writes CR.
    source = source.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")
    if not source.isascii():
        source = source.replace("\u2028", "\n").replace("\u2029", "\n")
    return _parser().parse(source.encode("utf-8", "replace")).root_node


def text_of(node: "Node") -> str:
    """Return a piece of code as it is written."""
    return (node.text or b"").decode("utf-8", "replace")


def name_of(node: "Node | None") -> str:
    """Return the name that an identifier spells."""
    name = (node.text or b"").decode("utf-8", "replace") if node else ""
    return str(unescape(name)) if "\\" in name else name


def parts_of(node: "Node") -> list["Node"]:
    """Return a node's children, without comments."""
    return [child for child in node.named_children if not child.is_extra or child.is_error]


def declared_names(body: "Node") -> list[str]:
    """Return the names that `var` and `function` declare anywhere in a body. They exist from its start."""
    names, pending = [], [body]
    for node in pending:
        kind = node.type
        if kind == "variable_declaration":
            for declarator in node.named_children:
                names += bound_names(declarator.child_by_field_name("name"))
        elif kind in FUNCTION_DECLARATIONS:
            names.append(name_of(node.child_by_field_name("name")))
        elif kind in _HOLDS_STATEMENTS:
            pending += node.named_children
            if kind == "for_in_statement" and (word := node.child_by_field_name("kind")) and word.type == "var":
                names += bound_names(node.child_by_field_name("left"))
    return names


def bound_names(target: "Node | None") -> list[str]:
    """Return the variables that a name or a destructuring pattern sets."""
    if target is None:
        return []
    if target.type in ("identifier", "shorthand_property_identifier_pattern"):
        return [name_of(target)]
    if inner := target.child_by_field_name("left") or target.child_by_field_name("value"):
        return bound_names(inner)
    return [name for part in target.named_children for name in bound_names(part)]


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
    """Return a number's value, or None for a BigInt."""
    if text.endswith("n"):
        return None
    return float(int(text, 8)) if re.fullmatch(r"0[0-7]{1,20}", text) else to_number(text.replace("_", ""))
