"""Stream filters (ISO 32000-2, 7.4). Each stops at a cap and keeps what it decoded before any damage, as readers do."""

import re
import zlib
from collections.abc import Callable

import numpy as np
from isal import isal_zlib

from pdfvet.pdf.loose import STRAY_IN_HEX
from pdfvet.pdf.syntax import Dictionary, decode_hex

ABBREVIATIONS = {
    "Fl": "FlateDecode",
    "LZW": "LZWDecode",
    "AHx": "ASCIIHexDecode",
    "A85": "ASCII85Decode",
    "RL": "RunLengthDecode",
    "CCF": "CCITTFaxDecode",
    "DCT": "DCTDecode",
}
IMAGE_FILTERS = frozenset({"DCTDecode", "JPXDecode", "CCITTFaxDecode", "JBIG2Decode"})
KEEP_STRAYS = " keep"  # a parameter of our own: take a stray character for a digit, as Poppler does
_SPACES = b"\0\t\n\f\r "
_NOT_ASCII85 = bytes(set(range(256)) - set(range(ord("!"), ord("u") + 1)) - {ord("z")})
_LZW_CLEAR, _LZW_END, _LZW_CODES = 256, 257, 4096
_BYTES = [bytes([byte]) for byte in range(256)]
_SALVAGE_STEP = 4096


class DamagedStreamError(Exception):
    """The data breaks its filter's rules, so readers may differ about what follows the `salvaged` part."""

    def __init__(self, message: str, salvaged: bytes = b"") -> None:
        super().__init__(message)
        self.salvaged = salvaged


class UnknownFilterError(DamagedStreamError):
    """MuPDF and pdf.js pass the data on as it is."""


def decode(name: str, data: bytes, parameters: Dictionary, cap: int) -> bytes:
    """Apply one filter. The result is longer than `cap` if, and only if, it was cut short."""
    if name not in _DECODERS:
        raise UnknownFilterError(f"the filter {name[:40]} is unknown", data[:cap])
    return _DECODERS[name](data, parameters, cap + 1)


def has_zlib_header(data: bytes) -> bool:
    """Tell whether compressed data begins as the strictest readers want it to."""
    return len(data) > 1 and data[0] & 0x8F == 8 and not data[1] & 0x20 and (data[0] << 8 | data[1]) % 31 == 0


def _inflate(data: bytes, _parameters: Dictionary, cap: int) -> bytes:
    # The header and checksum are skipped, since readers accept wrong ones.
    inflater = isal_zlib.decompressobj(-15)
    try:
        output = inflater.decompress(memoryview(data)[2:], cap)
        if inflater.eof or len(output) >= cap or not data.strip():
            return output
    except isal_zlib.error:  # type: ignore[misc]
        pass
    # Damaged, unfinished, or after stray white space: keep the reading that gets furthest.
    starts = {2} if has_zlib_header(data) else {0, 2, len(data) - len(data.lstrip()) + 2}
    attempts = [_salvage(data[start:], cap) for start in starts]
    output, whole = max(attempts, key=lambda attempt: len(attempt[0]))
    if not whole:
        raise DamagedStreamError("its compressed data is damaged", output)
    return output


def _salvage(data: bytes, cap: int) -> tuple[bytes, bool]:
    inflater, output, position, step = zlib.decompressobj(-15), bytearray(), 0, _SALVAGE_STEP
    while step and position < len(data) and len(output) < cap and not inflater.eof:
        before = inflater.copy()
        try:
            output += inflater.decompress(data[position : position + step], cap - len(output))
            position += step
        except zlib.error:
            inflater, step = before, step // 8
    flushed = data.rstrip(b"\r\n").endswith(b"\0\0\xff\xff")  # some writers never close the stream
    return bytes(output), bool(output) and (inflater.eof or len(output) >= cap or (flushed and step > 0))


def _lzw(data: bytes, parameters: Dictionary, cap: int) -> bytes:
    early = 0 if parameters.get("EarlyChange") == 0 else 1
    table = [*_BYTES, b"", b""]
    output, previous, bits, held, width = bytearray(), b"", 0, 0, 9
    for byte in data:
        bits, held = (bits << 8 | byte) & 0xFFFFF, held + 8
        if held < width:
            continue
        held -= width
        code = bits >> held & (1 << width) - 1
        if code == _LZW_END or len(output) >= cap:
            break
        if code == _LZW_CLEAR:
            del table[_LZW_END + 1 :]
            previous, width = b"", 9
            continue
        if code > len(table) or (code == len(table) and not previous):
            raise DamagedStreamError("its compressed data is damaged", bytes(output))
        entry = table[code] if code < len(table) else previous + previous[:1]
        if previous and len(table) < _LZW_CODES:
            table.append(previous + entry[:1])
            width = min((len(table) + early).bit_length(), 12)
        output += entry
        previous = entry
    return bytes(output[:cap])


def _ascii_hex(data: bytes, parameters: Dictionary, cap: int) -> bytes:
    digits = data.partition(b">")[0]
    if KEEP_STRAYS in parameters:
        digits = STRAY_IN_HEX.sub(b"0", digits)
    if STRAY_IN_HEX.search(digits):
        raise DamagedStreamError("its hexadecimal has stray characters", decode_hex(digits)[:cap])
    return decode_hex(digits)[:cap]


def _ascii85(data: bytes, parameters: Dictionary, cap: int) -> bytes:
    text = data.lstrip().removeprefix(b"<~").partition(b"~")[0].translate(None, _SPACES)
    digits = text if KEEP_STRAYS in parameters else text.translate(None, _NOT_ASCII85)
    output = _from_base85(digits, cap)
    if len(digits) < len(text) or (b"z" in digits and not re.fullmatch(rb"(?:z++|[^z]{5})*+[^z]*+", digits)):
        raise DamagedStreamError("its ASCII85 has stray characters", output)
    return output


def _from_base85(digits: bytes, cap: int) -> bytes:
    # The standard library's decoder goes byte by byte, which took a tenth of a scan of ordinary files.
    digits = digits[: cap // 4 * 5 + 5].replace(b"z", b"!!!!!")[: cap // 4 * 5 + 5]
    padding = -len(digits) % 5
    groups = np.frombuffer(digits + b"u" * padding, np.uint8).reshape(-1, 5)
    words = np.zeros(len(groups), np.uint32)
    for column in groups.T:
        words = words * 85 + column - 33
    return words.astype(">u4").tobytes()[: min(4 * len(groups) - padding, cap)]


def _run_length(data: bytes, _parameters: Dictionary, cap: int) -> bytes:
    output, position = bytearray(), 0
    while position < len(data) and (length := data[position]) != 128 and len(output) < cap:
        if length < 128:
            output += data[position + 1 : position + 2 + length]
            position += 2 + length
        else:
            output += data[position + 1 : position + 2] * (257 - length)
            position += 2
    return bytes(output[:cap])


def _brotli(data: bytes, _parameters: Dictionary, cap: int) -> bytes:
    import brotli

    try:
        return bytes(brotli.Decompressor().process(data, output_buffer_limit=cap)[:cap])
    except brotli.error as error:
        raise DamagedStreamError("its compressed data is damaged") from error


def undo_predictor(data: bytes, parameters: Dictionary) -> bytes:
    """Leave the PNG and TIFF predictors to qpdf. The output is no longer than the input, give or take a row."""
    known = {f"/{key}": int(parameters[key]) for key in PREDICTOR_KEYS if type(parameters.get(key)) in (int, float)}
    row_bits = known.get("/Columns", 1) * known.get("/Colors", 1) * known.get("/BitsPerComponent", 8)
    if not 0 < row_bits <= max(len(data), 1 << 16) * 8 or max(map(abs, known.values())) >= 1 << 31:
        raise DamagedStreamError("its predictor is out of range", data)
    row = row_bits // 8 + 1
    if known["/Predictor"] >= 10 and not (row_bits % 8 or len(data) % row or data[::row].strip(b"\2")):
        # Each row is added to the one above. Most xrefs are written so, and should not wait for the import.
        return np.frombuffer(data, np.uint8).reshape(-1, row)[:, 1:].cumsum(0, np.uint8).tobytes()
    import pikepdf

    with pikepdf.new() as scratch:
        stream = scratch.make_stream(
            zlib.compress(data, 0), Filter=pikepdf.Name.FlateDecode, DecodeParms=pikepdf.Dictionary(known)
        )
        try:
            return stream.read_bytes()
        except (pikepdf.PdfError, RuntimeError, ValueError) as error:
            raise DamagedStreamError("its predictor is wrong", data) from error


PREDICTOR_KEYS = ("Predictor", "Columns", "Colors", "BitsPerComponent")
_DECODERS: dict[str, Callable[[bytes, Dictionary, int], bytes]] = {
    "FlateDecode": _inflate,
    "LZWDecode": _lzw,
    "ASCIIHexDecode": _ascii_hex,
    "ASCII85Decode": _ascii85,
    "RunLengthDecode": _run_length,
    "BrotliDecode": _brotli,
    "Crypt": lambda data, _parameters, cap: data[:cap],
}
