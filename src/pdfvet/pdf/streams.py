"""A stream's data: where it lies, and what it decodes to, for each reader."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice, product, zip_longest
from typing import NamedTuple

from pdfvet.pdf import filters
from pdfvet.pdf.objects import ObjectStore, Stream
from pdfvet.pdf.syntax import ANY_SPACE, Choices, Dictionary, Value
from pdfvet.pdf.text import is_readable
from pdfvet.report import Unread

_KEYWORD_HERE = re.compile(ANY_SPACE + b"{0,16}+endstream")
_SPACES = re.compile(rb"[ \t]*+")
_REST_OF_LINE = re.compile(rb"[^\r\n]*+\r?\n?")
_FURTHER_KEYS = frozenset({"F", "DP", "DecodeParms"})
_MAX_FILTERS = 32
_MOST_READINGS = 400
_OVERRUN = 5000  # Poppler reads so much further where /Length is wrong
_EMPTY_WHEN_COMPRESSED = 12
_SHORT_NOISE = 64  # noise decodes to a few bytes before it breaks the filter's rules

Chain = list[tuple[str, Dictionary]]


class Decoded(NamedTuple):
    """A stream's data."""

    data: bytes
    rest: Chain  # the filters from the first image filter on, which were not applied


class _Outcome(NamedTuple):
    decoded: Decoded
    damage: filters.DamagedStreamError | None
    is_refused: bool  # a strict reader gets nothing from it, and PDFium then takes the data as it stands


def declared_end(store: ObjectStore, stream: Stream) -> int | None:
    """Return where /Length ends the data, if `endstream` confirms it."""
    ends = [stream.start + length for length in _lengths(store, stream)]
    return max([end for end in ends if _KEYWORD_HERE.match(store.source(stream), end)], default=None)


def data_end(store: ObjectStore, stream: Stream) -> int:
    """Return where the data most likely ends."""
    if (end := declared_end(store, stream)) is not None:
        return end
    data = store.source(stream)
    if data is store.data and (index := bisect_left(store.stream_ends, stream.start)) < len(store.stream_ends):
        end = store.stream_ends[index]
    elif (end := data.find(b"endobj", stream.start)) < 0:
        return len(data)
    # The line break before the keyword is not data.
    return max(end - 2 if data.endswith(b"\r\n", 0, end) else end - (data[end - 1] in b"\r\n"), stream.start)


def filter_chains(store: ObjectStore, stream: Stream) -> list[Chain]:
    """Return the stream's filters, under each reading. Some readers take the inline-image keys /F and /DP as well."""
    if stream.get("Filter") == "FlateDecode" and _FURTHER_KEYS.isdisjoint(stream):
        return [[("FlateDecode", {})]]
    declared = store.values(stream.get("Filter"))
    declared += [value for value in store.values(stream.get("F")) if type(value) in (str, list)]
    parameters = store.elements(store.latest(stream.get("DecodeParms", stream.get("DP"))))
    chains: list[Chain] = []
    for value in declared or [[]]:
        store.budget.check_time()
        for names in islice(product(*(store.values(name) or [None] for name in store.elements(value))), _MAX_FILTERS):
            if (chain := _chain(store, [str(name) for name in names], parameters)) not in chains:
                chains.append(chain)
    return chains


def decode(
    store: ObjectStore,
    stream: Stream,
    chain: Chain,
    limit: str = "decoded_bytes",
    cap: int | None = None,
    *,
    is_drawn: bool = False,
) -> Decoded:
    """Decode the likeliest reading up to the first image filter, and record whatever cuts that short.

    The result is at most as long as the limit named `limit`, or as `cap` where that limit is not in bytes.
    Damage is no gap in a stream that `is_drawn`, since readers too show just what comes before it.
    """
    data = _stored(store, stream, stream.start, data_end(store, stream), _ciphers(store, stream, chain)[0])
    decoded, damage, _ = _apply(store, stream, data, chain, limit, cap)
    if damage and (not is_drawn or isinstance(damage, filters.UnknownFilterError)):
        _record(store, stream, damage)
    return decoded


def read(store: ObjectStore, stream: Stream, limit: str = "decoded_bytes", *, is_file: bool = False) -> list[bytes]:
    """Return the content of a stream that is no image, under each reading. The likeliest come first."""
    chains, end, found, is_odd = filter_chains(store, stream), data_end(store, stream), [], False
    for chain in chains:
        data = _stored(store, stream, stream.start, end, _ciphers(store, stream, chain)[0])
        (content, rest), damage, is_refused = _apply(store, stream, data, chain, limit)
        found.append(content)
        is_odd |= bool(damage or rest or is_refused)
        if damage or rest:
            _record(store, stream, damage or f"it is no image, but is encoded as one, with {rest[0][0]}")
        elif any(map(_has_odd_parameters, chain)):
            _record(store, stream, "readers differ about its filter's parameters")
    if is_odd or len(chains) > 1 or not _is_regular(store, stream, chains[0]):
        known = {content.rstrip() for content in found}
        for content in _other_readings(store, stream, chains, limit, is_odd=is_odd, overrun=0 if is_file else _OVERRUN):
            is_new = content.rstrip() not in known and content.strip() not in known
            if is_new and content and (limit != "script_bytes" or is_readable(content)):
                known.add(content.rstrip())
                found.append(content)
                store.is_in_doubt = True
    return list(dict.fromkeys(found))


def read_unencrypted(store: ObjectStore, stream: Stream, cap: int) -> bytes:
    """Return what can be had of a cross-reference stream. Nothing is lost by damage there."""
    data = store.source(stream)[stream.start : data_end(store, stream)]
    return _apply(store, stream, data, filter_chains(store, stream)[-1], "objects", cap).decoded.data


def strings_or_streams(store: ObjectStore, value: Value, limit: str = "decoded_bytes") -> list[bytes]:
    """Return the bytes of a value that may be either."""
    found = store.values(value)
    if not found and store.is_missing(value):
        number = value[-1] if type(value) is Choices else value
        store.budget.record(Unread.DAMAGED, f"Object {number!r:.20}, which holds active content, is missing.")
        store.is_in_doubt = True
    store.is_in_doubt |= any(type(item) is dict and "Length" in item for item in found)  # it has lost its data
    streams = [data for item in found if type(item) is Stream for data in read(store, item, limit)]
    return streams + [item for item in found if type(item) is bytes]


def _record(store: ObjectStore, stream: Stream, cause: object) -> None:
    store.budget.record(Unread.DAMAGED, f"A stream cannot be read whole: {cause}.", stream.owner.number)


def _lengths(store: ObjectStore, stream: Stream) -> list[int]:
    if type(only := stream.get("Length")) is int:
        return [only] if only <= len(store.source(stream)) else []
    found = store.values(only)
    return [
        int(length) for length in found if type(length) in (int, float) and 0 <= length <= len(store.source(stream))
    ]


def _chain(store: ObjectStore, names: list[str], parameters: list[Value]) -> Chain:
    pairs = zip_longest(names, parameters[: len(names)])
    return [(filters.ABBREVIATIONS.get(name, name), _resolved(store, settings)) for name, settings in pairs]


def _resolved(store: ObjectStore, value: Value) -> Dictionary:
    found = store.dictionaries(value)
    return {key: store.latest(item) for key, item in found[-1].items()} if found else {}


def _has_odd_parameters(step: tuple[str, Dictionary]) -> bool:
    """Tell whether readers' predictors could give results that none of the readings here gives."""
    parameters = step[1]
    predictor, bits = parameters.get("Predictor"), parameters.get("BitsPerComponent", 8)
    if type(predictor) not in (int, float) or predictor == 1:
        return False
    is_whole = all(type(parameters.get(key, 1)) is int for key in filters.PREDICTOR_KEYS)
    return not is_whole or parameters.get("BPC", bits) != bits or (predictor == 2 and bits != 8)


def _is_regular(store: ObjectStore, stream: Stream, chain: Chain) -> bool:
    """Tell whether all readers find the same data, and decrypt and decode it in the same way."""
    lengths, data = _lengths(store, stream), store.source(stream)
    is_placed = len(lengths) == 1 and _KEYWORD_HERE.match(data, stream.start + lengths[0])
    if not is_placed or not data.startswith((b"\n", b"\r\n"), stream.keyword) or not stream.owner.plain:
        return False
    is_simple = _FURTHER_KEYS.isdisjoint(stream) and type(stream.get("Filter", "")) is str
    return (is_simple or _other_chains(store, stream, [chain]) == [chain]) and len(_ciphers(store, stream, chain)) == 1


def _other_chains(store: ObjectStore, stream: Stream, chains: list[Chain]) -> list[Chain]:
    """Return the chains with each set of parameters that a reader could pair them with, or more than will be read."""
    found: list[Chain] = []
    for chain in _pairings(store, stream, chains):
        store.budget.check_time()
        if chain not in found:
            found.append(chain)
        if len(found) > _MOST_READINGS:
            break
    return found


def _pairings(store: ObjectStore, stream: Stream, chains: list[Chain]) -> Iterator[Chain]:
    sets = [value for key in ("DecodeParms", "DP") for value in store.values(stream.get(key))]
    declared = store.values(stream.get("Filter"))
    has_one_set = len(sets) == 1 == len(declared) and "DP" not in stream and "F" not in stream
    is_paired = has_one_set and (type(sets[0]) is list) == (type(declared[0]) is list)
    yield from chains
    if len(declared) != 1 or type(stream["Filter"]) is Choices:
        yield []
    for names in ([name for name, _ in chain] for chain in chains):
        if sets and not is_paired:
            yield _chain(store, names, [])
        for value in sets:
            listed = [store.values(item) or [None] for item in store.elements(value)][: len(names)]
            for parameters in islice(product(*listed), _MAX_FILTERS):
                yield from (_chain(store, names, list(each)) for each in _each_choice(store, parameters))
            if type(value) is dict:
                yield _chain(store, names, [value] * len(names))


def _each_choice(store: ObjectStore, parameters: tuple[Value, ...]) -> Iterator[tuple[Value, ...]]:
    """Yield the sets of parameters that come of keys with several values."""
    options = []
    for settings in parameters:
        keys = [
            key
            for key in (*filters.PREDICTOR_KEYS, "EarlyChange", "Name")
            if type(settings) is dict and key in settings
        ]
        values = islice(product(*(_setting_readings(store, key, settings[key]) for key in keys)), _MAX_FILTERS)
        options.append([settings | dict(zip(keys, each, strict=True)) if keys else settings for each in values])
    return islice(product(*options), _MAX_FILTERS)


def _setting_readings(store: ObjectStore, key: str, value: Value) -> list[Value]:
    found = store.values(value) or [None]
    # PDFium and MuPDF take what is no whole number for 0, and the others for the default.
    return [*found, 0] if key == "EarlyChange" and any(type(each) is not int for each in found) else found


def _spans(store: ObjectStore, stream: Stream, overrun: int) -> list[tuple[int, int]]:
    """Return where readers take the data to start and end."""
    data, keyword, lengths = store.source(stream), stream.keyword, _lengths(store, stream)
    starts, spans = [stream.start], []
    if not data.startswith((b"\n", b"\r\n"), keyword):
        after_spaces, next_line = (part.match(data, keyword).end() for part in (_SPACES, _REST_OF_LINE))  # type: ignore[union-attr]
        starts += [keyword, keyword + 1, after_spaces, after_spaces + 1, next_line]
    for start in dict.fromkeys(starts):
        ends = [start + length for length in lengths]
        if not ends or not all(_KEYWORD_HERE.match(data, end) for end in ends) or not stream.owner.plain:
            ends += [max(ends, default=start) + overrun, data_end(store, stream), data.find(b"endstream", start)]
        spans += [(start, min(end, len(data))) for end in sorted(set(ends), reverse=True) if end > start]
    return spans


def _other_readings(
    store: ObjectStore, stream: Stream, chains: list[Chain], limit: str, *, is_odd: bool, overrun: int
) -> Iterator[bytes]:
    chains, spans = _other_chains(store, stream, chains), _spans(store, stream, overrun)
    if is_odd:
        chains += [
            [(name, {**each, filters.KEEP_STRAYS: True}) for name, each in chain]
            for chain in chains
            if "ASCII" in str(chain)
        ]
    ways = [(chain, cipher) for chain in chains for cipher in _ciphers(store, stream, chain)]
    if len(ways) * len(spans) > _MOST_READINGS:
        _record(store, stream, "readers could decode it in too many ways")
    done = None
    for (chain, cipher), (start, end) in islice(product(ways, spans), _MOST_READINGS):
        if done != (chain, cipher, start):
            data = _stored(store, stream, start, end, cipher)
            decoded, damage, is_refused = _apply(store, stream, data, chain, limit)
            if not damage or len(decoded.data) > _SHORT_NOISE or is_readable(decoded.data):
                yield decoded.data
            has_failed = (is_refused or decoded.rest or damage) and len(data) > _EMPTY_WHEN_COMPRESSED
            if has_failed and (is_odd or is_readable(data[:64])):
                yield _apply(store, stream, data, [], limit).decoded.data
            if chain:  # the longest span came first, and a filter makes no more of less
                done = (chain, cipher, start)


def _ciphers(store: ObjectStore, stream: Stream, chain: Chain) -> list[str]:
    """Return the ciphers that readers use for the stream. The standard's comes first."""
    key = store.key
    if not key or stream.owner.number is None or stream.holder:
        return ["none"]
    kinds, crypts = store.texts(stream.get("Type")), [settings for name, settings in chain if name == "Crypt"]
    standard = key.files if "EmbeddedFile" in kinds else key.streams
    if crypts:
        standard = "none" if crypts[0].get("Name", "Identity") == "Identity" else standard
        return list(dict.fromkeys([standard, *key.possible_ciphers]))
    start = store.source(stream)[stream.start : stream.start + 64]
    looks_plain = filters.has_zlib_header(start) or is_readable(start) or "XRef" in kinds or "Metadata" in kinds
    return list(dict.fromkeys([standard, key.streams, key.files, *["none"] * looks_plain]))


def _stored(store: ObjectStore, stream: Stream, start: int, end: int, cipher: str) -> bytes:
    if cipher.startswith("aes") and (missing := (start - end) % 16) <= 2:  # what looked like a line break was data
        end += missing
    data, owner = store.source(stream)[start:end], stream.owner
    return store.key.decrypt(data, cipher, owner.number or 0, owner.generation) if store.key else data


def _apply(
    store: ObjectStore, stream: Stream, data: bytes, chain: Chain, limit: str, cap: int | None = None
) -> _Outcome:
    budget, number, damage, is_refused = store.budget, stream.owner.number, None, False
    budget.check_time()
    cap = getattr(budget.limits, limit) if cap is None else cap
    if len(chain) > _MAX_FILTERS:
        budget.stopped(f"A stream has more than {_MAX_FILTERS} filters.", number)
        return _Outcome(Decoded(b"", []), None, False)
    for position, (name, parameters) in enumerate(chain):
        budget.check_time()
        if name in filters.IMAGE_FILTERS:
            return _Outcome(Decoded(data, chain[position:]), damage, is_refused)
        # A step before the last may be longer than the result, as hexadecimal is.
        room = min(cap if position == len(chain) - 1 else cap * 4, budget.decoded_bytes)
        is_refused |= name == "FlateDecode" and not filters.has_zlib_header(data)
        try:
            data = filters.decode(name, data, parameters, room)
        except filters.DamagedStreamError as error:
            data, damage = error.salvaged, damage or error
        if len(data) > room:
            budget.exceeded("decoded_bytes" if room == budget.decoded_bytes else limit, number)
            data = data[:room]
        try:
            if name in ("FlateDecode", "LZWDecode") and store.number(parameters.get("Predictor")) > 1:
                data = filters.undo_predictor(data, parameters)
        except filters.DamagedStreamError as error:
            data, damage = error.salvaged, damage or error
        budget.spend_bytes(len(data))
    if not chain:  # a copy, and streams can overlap
        cap, limit = min((cap, limit), (budget.decoded_bytes, "decoded_bytes"))
        budget.spend_bytes(min(len(data), cap))
    if len(data) > cap:
        budget.exceeded(limit, number)
    return _Outcome(Decoded(data[:cap], []), damage, is_refused or (bool(chain) and not data))
