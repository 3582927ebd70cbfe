"""What the script of a `javascript:` link would do in a browser."""

import re
from typing import TYPE_CHECKING
from urllib.parse import unquote

from pdfvet.javascript.known_calls import LINK_DEEDS
from pdfvet.javascript.syntax import name_of, parse, text_of, unescape

if TYPE_CHECKING:
    from tree_sitter import Node

_LONGEST = 20_000
_IDLE = re.compile(r"(?:\s|;|void\s*+\(\s*+0?\s*+\)|void 0|(?:window\.)?print\(\))*+")
_MARKUP = re.compile(
    r"<\s*+(?:script|iframe|form|meta|object|embed|img|svg)|\bon[a-z]{3,}+\s*+=|(?:java|vb)script:", re.I
)
_RELOAD = re.compile(r"\blocation\.(?:reload\(|hash\b)")
# A way to another page of the same site, written out. It does what a plain link would.
_OWN_PAGE = r"""(?:'(?!//)[\w./?#=&%-]*+'|"(?!//)[\w./?#=&%-]*+")"""
# So does a window that opens on a web address, which is then judged like a link's.
_WEB_PAGE = r"""(?:'https?://[\w./?#=&%:+,~-]++'|"https?://[\w./?#=&%:+,~-]++")"""
_AS_A_PLAIN_LINK = re.compile(
    r"(?:(?:window|document|self|top|parent)\.)?"
    rf"(?:location(?:\.href)?\s*+=\s*+{_OWN_PAGE}"
    rf"|(?:open\(\s*+{_WEB_PAGE}|(?:open|location\.assign|location\.replace)\(\s*+{_OWN_PAGE})"
    r"""(?:\s*+,\s*+(?:'[\w=, ]*+'|"[\w=, ]*+"))*+\s*+\))"""
)
_WORD = re.compile(r"[\w$]++")
_COMPUTES = "works out what to call as it runs"


def link_deed(script: str) -> str | None:
    """Say what harm the text after `javascript:` could do, or return None if it only works its own page.

    Without the page, a script can do harm only by naming one of the browser's powers, or by computing a name. So no
    folding is needed, and the test holds for every path through it.
    """
    source = unquote(script)
    if _IDLE.fullmatch(source):
        return None
    if len(source) > _LONGEST:
        return "is too long to be a page's own"
    root = parse(_RELOAD.sub(lambda found: "f(" if found[0].endswith("(") else "f", source))
    if root.has_error:  # a browser may read it differently, so every word counts
        words = _WORD.findall(unescape(source))
        return next(filter(None, map(LINK_DEEDS.get, words)), _COMPUTES if "[" in source else None)
    nodes = [root]
    for node in nodes:
        if node.type in ("call_expression", "assignment_expression") and _AS_A_PLAIN_LINK.fullmatch(text_of(node)):
            continue
        nodes += node.children
        if deed := _deed(node):
            return deed
    # A browser shows the text that such a link ends with as a page of its own.
    return "shows a page of its own" if any(map(_may_give_text, root.named_children[-1:])) else None


def _deed(node: "Node") -> str | None:
    kind = node.type
    if "identifier" in kind or kind == "import":
        return LINK_DEEDS.get(name_of(node))
    if kind in ("string", "template_string"):
        return "rewrites the page" if _MARKUP.search(unescape(text_of(node))) else None
    if kind == "computed_property_name":
        return _COMPUTES
    key = node.child_by_field_name("index") if kind == "subscript_expression" else None
    key = node.child_by_field_name("key") if kind == "pair_pattern" else key
    if key is None or key.type in ("number", "property_identifier"):
        return None
    return LINK_DEEDS.get(unescape(text_of(key)[1:-1])) if key.type == "string" else _COMPUTES


def _may_give_text(node: "Node") -> bool:
    """Tell whether a statement's value may be text that it spells out."""
    if node.type == "call_expression":
        callee = node.child_by_field_name("function")
        return callee is not None and _may_give_text(callee)
    if node.type in ("string", "template_string", "regex"):
        return "<" in unescape(text_of(node))
    return node.type != "unary_expression" and any(map(_may_give_text, node.named_children))
