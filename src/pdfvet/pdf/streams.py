"""A stream's data: where it ends, and what it decodes to."""

import re
from bisect import bisect_left
from itertools import zip_longest
from typing import NamedTuple

from pdfvet.pdf import filters
from pdfvet.pdf.objects import ObjectStore, Stream
from pdfvet.pdf.syntax import SPACE, Choices, Dictionary, Ref, Value
from pdfvet.report import Unread

_KEYWORD_HERE = re.compile(SPACE + b"{0,16}+endstream")
_FURTHER_KEYS = frozenset({"F", "DP", "DecodeParms"})
_MAX_FILTERS = 32

Chain = list[tuple[str, Dictionary]]


class Decoded(NamedTuple):
    data: bytes
    rest: Chain  # the filters from the first image filter on, which were not applied


def declared_end(store: ObjectStore, stream: Stream) -> int | None:
    """Return where /Length ends the data, if `endstream` confirms it."""
    lengths = (length for length in store.values(stream.get("Length")) if type(length) in (int, float))
    ends = (stream.start + int(length) for length in lengths if 0 <= length <= len(store.data))
    return max((end for end in ends if _KEYWORD_HERE.match(store.data, end)), default=None)


def data_end(store: ObjectStore, stream: Stream) -> int:
    if (end := declared_end(store, stream)) is not None:
        return end
    if (index := bisect_left(store.stream_ends, stream.start)) < len(store.stream_ends):
        end = store.stream_ends[index]
    elif (end := store.data.find(b"endobj", stream.start)) < 0:
        return len(store.data)
    # The line break before the keyword is not data.
    return max(
        end - 2 if store.data.endswith(b"\r\n", 0, end) else end - (store.data[end - 1] in b"\r\n"), stream.start
    )


def filter_chains(store: ObjectStore, stream: Stream) -> list[Chain]:
    """Return the stream's filters, under each reading. Some readers take the inline-image keys /F and /DP as well."""
    if stream.get("Filter") == "FlateDecode" and _FURTHER_KEYS.isdisjoint(stream):
        return [[("FlateDecode", {})]]
    declared = store.values(stream.get("Filter"))
    declared += [value for value in store.values(stream.get("F")) if type(value) in (str, list)]
    parameters = store.elements(store.latest(stream.get("DecodeParms", stream.get("DP"))))
    chains: list[Chain] = []
    for value in declared or [[]]:
        names = [str(store.latest(name)) for name in store.elements(value)]
        chain = [
            (filters.ABBREVIATIONS.get(name, name), _resolved(store, settings))
            for name, settings in zip_longest(names, parameters[: len(names)])
        ]
        if chain not in chains:
            chains.append(chain)
    return chains


def _resolved(store: ObjectStore, value: Value) -> Dictionary:
    found = store.dictionaries(value)
    return {key: store.latest(item) for key, item in found[-1].items()} if found else {}


def decode(
    store: ObjectStore,
    stream: Stream,
    chain: Chain,
    limit: str = "decoded_bytes",
    cap: int | None = None,
    *,
    is_drawn: bool = False,
) -> Decoded:
    """Decode up to the first image filter, and record whatever cuts that short.

    The result is at most as long as the limit named `limit`, or as `cap` where that limit is not in bytes.
    Damage is no gap in a stream that `is_drawn`, since readers too show just what comes before it.
    """
    budget, number = store.budget, stream.owner.number
    budget.check_time()
    cap = getattr(budget.limits, limit) if cap is None else cap
    data = _decrypted(store, stream, chain)
    if len(chain) > _MAX_FILTERS:
        budget.stopped(f"A stream has more than {_MAX_FILTERS} filters.", number)
        return Decoded(b"", [])
    for position, (name, parameters) in enumerate(chain):
        budget.check_time()
        if name in filters.IMAGE_FILTERS:
            return Decoded(data, chain[position:])
        # A step before the last may be longer than the result, as hexadecimal is.
        room = min(cap if position == len(chain) - 1 else cap * 4, budget.decoded_bytes)
        try:
            data = filters.decode(name, data, parameters, room)
            if len(data) > room:
                budget.exceeded("decoded_bytes" if room == budget.decoded_bytes else limit, number)
                data = data[:room]
            if name in ("FlateDecode", "LZWDecode") and store.number(parameters.get("Predictor")) > 1:
                data = filters.undo_predictor(data, parameters)
        except filters.DamagedStreamError as error:
            data = error.salvaged
            if not is_drawn or isinstance(error, filters.UnknownFilterError):
                budget.record(Unread.DAMAGED, f"A stream cannot be read whole: {error}.", number)
        budget.spend_bytes(len(data))
    if not chain:  # a copy, and streams can overlap
        cap, limit = min((cap, limit), (budget.decoded_bytes, "decoded_bytes"))
        budget.spend_bytes(min(len(data), cap))
    if len(data) > cap:
        budget.exceeded(limit, number)
    return Decoded(data[:cap], [])


def read(store: ObjectStore, stream: Stream, limit: str = "decoded_bytes") -> list[bytes]:
    """Return the content of a stream that is no image, under each reading."""
    budget, number = store.budget, stream.owner.number
    results = [decode(store, stream, chain, limit) for chain in filter_chains(store, stream)]
    for rest in (result.rest for result in results if result.rest):
        budget.record(Unread.DAMAGED, f"A stream that is no image is encoded as one, with {rest[0][0]}.", number)
    if any(type(stream.get(key)) is Choices for key in ("DecodeParms", "DP")) or {"DecodeParms", "DP"} <= stream.keys():
        budget.record(Unread.DAMAGED, "A stream has two sets of filter parameters.", number)
    return list(dict.fromkeys(result.data for result in results))


def strings_or_streams(store: ObjectStore, value: Value, limit: str = "decoded_bytes") -> list[bytes]:
    """Return the bytes of a value that may be either."""
    found = store.values(value)
    if not found and type(value) is Ref:
        store.budget.record(Unread.DAMAGED, f"Object {value}, which holds active content, is missing.")
    streams = [data for item in found if type(item) is Stream for data in read(store, item, limit)]
    return streams + [item for item in found if type(item) is bytes]


def _decrypted(store: ObjectStore, stream: Stream, chain: Chain) -> bytes:
    end, key, owner = data_end(store, stream), store.key, stream.owner
    data = store.data[stream.start : end]
    if not key or owner.number is None:
        return data
    if any(name == "Crypt" and parameters.get("Name", "Identity") == "Identity" for name, parameters in chain):
        return data
    cipher = key.files if stream.get("Type") == "EmbeddedFile" else key.streams
    if cipher.startswith("aes") and (missing := -len(data) % 16) <= 2:  # what looked like a line break was data
        data += store.data[end : end + missing]
    return key.decrypt(data, cipher, owner.number, owner.generation)
