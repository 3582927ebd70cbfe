"""Parse the plain objects that nearly all files consist of, several times faster than `syntax.parse`."""

import re
from enum import Enum

from pdfvet.pdf import syntax
from pdfvet.pdf.syntax import REGULAR, SPACE, Ref, Value

LONGEST = 1 << 22  # there is no look at the clock while one object is parsed
_TOKENS = re.compile(
    SPACE + rb"*+(/" + REGULAR + rb"*+|<<|>>|\d{1,9}+ \d{1,5}+ R(?!" + REGULAR + rb")|\[[-+.\d \r\n]*+\]"
    rb"|\((?:[^()\\]++|\\.|\([^()\\]*+\))*+\)|" + REGULAR + rb"++|<[^>]*+>|[^\0])",
    re.DOTALL,
).findall
_MOST_KEPT, _LONGEST_KEPT = 30_000, 40
_SLASH, _PARENTHESIS, _SQUARE, _ANGLE, _R = b"/([<R"


class NotPlainError(Exception):
    """The text needs `syntax.parse`."""


class _Bracket(Enum):
    DICTIONARY, END_OF_DICTIONARY, ARRAY, END_OF_ARRAY = b"<<", b">>", b"[", b"]"


_DICTIONARY, _END_OF_DICTIONARY, _ARRAY, _END_OF_ARRAY = _Bracket
_FIXED: dict[bytes, Value] = {bracket.value: bracket for bracket in _Bracket} | syntax.WORDS


class _Meanings(dict[bytes, Value]):
    """The value of each token. Names, numbers and references recur, so they are kept."""

    def __missing__(self, token: bytes) -> Value:
        first = token[0]
        value: Value
        if first == _SQUARE and token != b"[":
            return syntax.decode_numbers(token[1:-1])
        if first == _PARENTHESIS and token != b"(" and not syntax.could_hide_keys(token):
            return syntax.unescape_string(token[1:-1]) if b"\\" in token else token[1:-1]
        if token in _FIXED:
            value = _FIXED[token]
        elif first == _SLASH and syntax.REGULAR_NAME.fullmatch(token, 1) and b"\\" not in token:
            value = syntax.decode_name(token[1:])
        elif token[-1] == _R and b" " in token:
            value = Ref(token.partition(b" ")[0])
        elif first == _ANGLE and token != b"<" and syntax.REGULAR_HEX.fullmatch(token, 1, len(token) - 1):
            return syntax.decode_hex(token)
        elif syntax.REGULAR_NUMBER.fullmatch(token):
            value = syntax.decode_number(token)
        else:
            raise NotPlainError
        if len(self) > _MOST_KEPT:
            self.clear()
        if len(token) <= _LONGEST_KEPT:
            self[token] = value
        return value


_meaning = _Meanings().__getitem__


def parse_plain(text: bytes, max_depth: int) -> Value:
    """Return the one value that the text holds."""
    items: list[Value] = []
    opened: list[tuple[_Bracket, list[Value]]] = []
    for item in map(_meaning, _TOKENS(text.rstrip(b"\0\t\n\f\r "))):
        if type(item) is not _Bracket:
            items.append(item)
        elif item is _DICTIONARY or item is _ARRAY:
            opened.append((item, items))
            items = []
            if len(opened) > max_depth:
                raise NotPlainError
        elif not opened:
            raise NotPlainError
        else:
            opening, outer = opened.pop()
            if (opening is _ARRAY) != (item is _END_OF_ARRAY):
                raise NotPlainError
            outer.append(items if opening is _ARRAY else _dictionary(items))
            items = outer
    if opened or len(items) != 1:
        raise NotPlainError
    return items[0]


def _dictionary(items: list[Value]) -> syntax.Dictionary:
    pairs = iter(items)
    try:
        dictionary = dict(zip(pairs, pairs))  # noqa: B905 (a keyword makes it slower, and the length is checked)
        "".join(dictionary)  # the quickest check that all keys are names
    except TypeError:
        raise NotPlainError from None
    if 2 * len(dictionary) != len(items):
        raise NotPlainError
    return dictionary
