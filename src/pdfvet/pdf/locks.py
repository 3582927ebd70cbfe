"""Which keys a file may be read with. Its trailers need not agree."""

from collections.abc import Sequence

from pdfvet.pdf import filters
from pdfvet.pdf.crypto import Key, LockedError, unlock
from pdfvet.pdf.objects import Definition, ObjectStore, Stream
from pdfvet.pdf.syntax import Ref, Value, serialize
from pdfvet.report import Unread

_MAX_KEYS = 4
_SAMPLE = 8


def find_keys(store: ObjectStore, holders: Sequence[Definition], passwords: Sequence[str]) -> list[Key | None]:
    """Return each key that fits, and None if some reader could take the file to be unencrypted."""
    values = [value for holder in holders for value in holder.readings if isinstance(value, dict)]
    guesses = {id(value) for holder in holders for value in holder.others}
    trailers = [value for value in values if "Root" in value or "Encrypt" in value]
    some_id = next((trailer["ID"] for trailer in trailers if "ID" in trailer), None)
    keys: list[Key | None] = []
    locks: dict[bytes, tuple[Value, Value, bool]] = {}
    for trailer in trailers:
        encryptions = store.dictionaries(named := trailer.get("Encrypt"))
        if type(named) is Ref:
            guesses.update(id(value) for found in store.definitions(named) for value in found.others)
        if not encryptions or "Root" not in trailer or id(trailer) in guesses:
            keys.append(None)
        for encrypt in encryptions:
            lock, file_id = _inline(store, encrypt), _inline(store, trailer.get("ID", some_id))
            name = serialize([lock, file_id[:1] if type(file_id) is list else None])
            is_guess = not guesses.isdisjoint((id(trailer), id(encrypt))) and locks.get(name, (True,))[-1]
            locks[name] = (lock, file_id, is_guess)
    if len(locks) > _MAX_KEYS:
        store.budget.stopped(f"The file has more than {_MAX_KEYS} encryption dictionaries.")
    for lock, file_id, is_guess in list(locks.values())[-_MAX_KEYS:]:
        try:
            keys.append(unlock(lock, file_id, passwords))
        except LockedError as error:
            if not is_guess or (not any(keys) and len(locks) == 1):
                store.budget.record(Unread.PASSWORD, str(error))
    return sorted(dict.fromkeys(keys), key=lambda key: key is None) if trailers else [None]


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


def _inline(store: ObjectStore, value: Value, levels: int = 4) -> Value:
    value = store.latest(value) if levels else None
    store.budget.check_time()
    if isinstance(value, dict):
        return {key: _inline(store, item, levels - 1) for key, item in value.items()}
    return [_inline(store, item, levels - 1) for item in value] if type(value) is list else value
