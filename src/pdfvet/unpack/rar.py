"""RAR files of every version, plain or locked.

`rars` is young, and so is pinned. It is the one reader that needs no program or system library, it is memory-safe
Rust, it checks each member's checksum, and any error of its makes the member unscannable.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import rars

from pdfvet.limits import Budget, LimitError
from pdfvet.unpack.members import Keyring, Member, UnreadError, WrongPasswordError

T = TypeVar("T")


def members(data: bytes, budget: Budget, keyring: Keyring) -> Iterator[Member]:
    """Yield the files of a rar archive."""
    data = data[data.find(b"Rar!\x1a\x07") :]
    try:
        archive = rars.RarFile.from_bytes(data)
    except rars.PasswordRequired:  # the list of members is locked too
        archive = keyring.unlock(partial(_attempt, partial(rars.RarFile.from_bytes, data)))
    entries = [entry for entry in archive.infolist() if not entry.is_dir() and not _is_link(entry)]
    read = partial(_read, archive, budget, keyring)
    # In a solid archive, reading each member alone would unpack all those before it again.
    if any(entry.is_solid for entry in entries):
        with suppress(rars.Error, UnreadError, LimitError):
            yield from map(Member.of, [entry.filename for entry in entries], read(entries))
            return
    for entry in entries:
        yield Member(entry.filename, lambda entry=entry: read([entry])[0])  # type: ignore[misc]


def _is_link(entry: Any) -> bool:
    return bool(entry.rar_version == "rar50_plus" and entry.file_size and not entry.compress_size)


def _read(archive: Any, budget: Budget, keyring: Keyring, entries: list[Any]) -> list[bytes]:
    budget.check_size(sum(entry.file_size for entry in entries))
    options = rars.ReadOptions(max_total_output_bytes=max(1, budget.room))
    read = partial(archive.read_many, entries, options=options)
    locked = any(entry.is_encrypted for entry in entries)
    contents: list[bytes] = keyring.unlock(partial(_attempt, read)) if locked else read()
    budget.spend_bytes(sum(map(len, contents)))
    return contents


def _attempt(read: Callable[[str], T], password: str) -> T:
    try:
        return read(password)
    except rars.BadRarFile as error:  # before RAR 5, a wrong password looks like damage
        raise WrongPasswordError from error
