"""Which keys a file may be read with. Its trailers need not agree."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from pdfvet.pdf import filters
from pdfvet.pdf.crypto import Key, LockedError, unlock
from pdfvet.pdf.objects import Definition, ObjectStore, Stream
from pdfvet.pdf.syntax import Dictionary, Ref, Value, serialize
from pdfvet.report import Unread

_MAX_KEYS = 4
_PICKS = (-1, 0, 1)  # the likeliest reading first
_SAMPLE = 8


class _Lock(NamedTuple):
    dictionary: Dictionary
    file_id: Value
    is_guess: bool


def find_keys(store: ObjectStore, holders: Sequence[Definition], passwords: Sequence[str]) -> dict[Key | None, bool]:
    """Return each key that fits, and whether it is a mere guess. None is for readers that may see no encryption."""
    values = [value for holder in holders for value in holder.readings if isinstance(value, dict)]
    loose = {id(value) for holder in holders for value in holder.others}
    trailers = [value for value in values if "Root" in value or "Encrypt" in value]
    some_id = next((trailer["ID"] for trailer in trailers if "ID" in trailer), None)
    locks: dict[bytes, _Lock] = {}
    may_be_open = not trailers
    for trailer in trailers:
        encryptions = store.dictionaries(named := trailer.get("Encrypt"))
        if store.is_missing(named):
            store.budget.record(Unread.DAMAGED, "The file's encryption dictionary is missing.")
        elif type(named) is Ref:
            loose.update(id(value) for found in store.definitions(named) for value in found.others)
        may_be_open |= not encryptions or "Root" not in trailer or id(trailer) in loose
        for encrypt, pick in product(encryptions, _PICKS):
            lock, file_id = (_inline(store, value, pick) for value in (encrypt, trailer.get("ID", some_id)))
            name = serialize([lock, file_id[:1] if type(file_id) is list else None])
            is_guess = pick != _PICKS[0] or not loose.isdisjoint((id(trailer), id(encrypt)))
            if name not in locks or not is_guess:
                locks[name] = _Lock(lock, file_id, is_guess)
    certain = [lock for lock in locks.values() if not lock.is_guess]
    guessed = [lock for lock in locks.values() if lock.is_guess]
    if len(certain) > _MAX_KEYS or len(guessed) > _MAX_KEYS * len(_PICKS):
        store.budget.stopped(f"The file has more than {_MAX_KEYS} encryption dictionaries.")
    keys: dict[Key | None, bool] = {}
    for each in (*certain[-_MAX_KEYS:], *guessed[-_MAX_KEYS * len(_PICKS) :]):
        try:
            keys.setdefault(unlock(each.dictionary, each.file_id, passwords), each.is_guess and bool(keys))
        except LockedError as error:
            if not each.is_guess or (not keys and each is guessed[-1]):
                store.budget.record(Unread.PASSWORD, str(error))
    return keys | ({None: bool(locks)} if may_be_open else {})


def looks_encrypted(store: ObjectStore) -> bool:
    """Tell whether most of the first compressed streams begin with noise."""
    verdicts = []
    for definition in store.each_in(store.file):
        stream = definition.value
        if type(stream) is Stream and "W" not in stream and stream.get("Filter") in ("FlateDecode", ["FlateDecode"]):
            verdicts.append(not filters.has_zlib_header(store.source(stream)[stream.start : stream.start + 2]))
            if len(verdicts) == _SAMPLE:
                break
    return 2 * sum(verdicts) > len(verdicts)


def _inline(store: ObjectStore, value: Value, pick: int, levels: int = 4) -> Value:
    """Return a value with no references in it, and with the reading at `pick` wherever there are several."""
    found = store.values(value) if levels else []
    value = found[pick % len(found)] if found else None
    store.budget.check_time()
    if isinstance(value, dict):
        return {key: _inline(store, item, pick, levels - 1) for key, item in value.items()}
    return [_inline(store, item, pick, levels - 1) for item in value] if type(value) is list else value
