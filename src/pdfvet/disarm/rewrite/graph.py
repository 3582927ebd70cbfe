"""Ways through pikepdf's objects that hold for any input."""

import re
from collections.abc import Collection, Iterator

from pikepdf import Array, Dictionary, Name, Object, Stream, String

from pdfvet.pdf.syntax import decode_text
from pdfvet.pdf.text import address_readings

DICTIONARIES = (Dictionary, Stream)
FILE_NAME_KEYS = ("/F", "/UF", "/DOS", "/Unix", "/Mac")
_MAY_NEST = re.compile(rb" R\b|<<")


def dictionaries(start: Object, seen: set[tuple[int, int]]) -> Iterator[Object]:
    """Yield every dictionary that can be reached. Readers find actions in more places than the standard lists."""
    stack = [start]
    while stack:
        node = stack.pop()
        if node.is_indirect:
            if node.objgen in seen:
                continue
            seen.add(node.objgen)
        if not isinstance(node, Array):
            yield node
        # Most hold only numbers and names, which their text shows sooner than a look at each item.
        holder = node.stream_dict if isinstance(node, Stream) else node
        if _MAY_NEST.search(holder.unparse(resolved=True), 1):
            children = holder if isinstance(holder, Array) else holder.values()
            stack += (child for child in children if isinstance(child, (Array, Dictionary, Stream)))


def name_at(holder: Object, key: str) -> str:
    """Return the name under a key, with its slash, or nothing."""
    value = holder.get(key)
    if isinstance(value, String):  # which some readers take for a name
        return "/" + decode_text(bytes(value))
    return bytes(value).decode("latin-1") if isinstance(value, Name) else ""


def targets(value: object) -> set[str]:
    """Return the targets in a link or a file specification, as the scan reads them."""
    if isinstance(value, DICTIONARIES):
        names = (value.get(key) for key in FILE_NAME_KEYS)
        return {text for name in names if isinstance(name, String) for text in targets(name)}
    return set(address_readings(bytes(value))) if isinstance(value, String) else set()


def delete(holder: Object, keys: Collection[str]) -> bool:
    """Delete keys, and return whether any was there."""
    present = [key for key in keys if key in holder]
    for key in present:
        del holder[key]
    return bool(present)


def keep_only(holder: Object, keys: Collection[str]) -> set[str]:
    """Delete all other keys, and return them."""
    others = set(holder.keys()).difference(keys)
    delete(holder, others)
    return others
