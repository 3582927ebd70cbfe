"""Damage a PDF, a container or a script at random, for fuzzing."""

import re
from random import Random

_PDF_TOKENS = [
    *b"<< >> [ ] ( ) < > \\ % / # obj endobj stream endstream trailer R null true -1 0 1.5 1e999 () [] <<>>".split(),
    *b"/JS /AA /EF /XFA /First /N /Length /Filter /Fl /LZW /A85 /DCT /DecodeParms /Predictor /Kids /Next".split(),
    *b"/Encrypt /Width /Indexed /URI /Launch /Annots /Contents /Resources 99999999999999999999".split(),
    *(b"%d 0 R" % number for number in range(1, 6)),
]
_SCRIPT_TOKENS = [
    *b"( ) [ ] { } , ; . ... = += + - ++ ? : ! && => ' ` \\u /a/g 0 -1 1e999 NaN null this new return break".split(),
    *b"function while for with try catch eval unescape Array Function String app info arguments length".split(),
    *b"constructor prototype call apply bind join split replace map reduce repeat concat toString".split(),
    *b"fromCharCode [] {} '' getField getAnnots launchURL printf".split(),
]
_MAIL_TOKENS = [
    *b'-- = == ; " ( ) : \\ =?utf-8?b? ?= *0*= %00 boundary= name= base64 quoted-printable x-uuencode begin'.split(),
    *b"multipart/mixed multipart/digest message/rfc822 application/pkcs7-mime Content-Type: charset=utf-16".split(),
    *(b"\n", b"\r", b"\n\n", b"\n ", b"\nFrom ", b"\0", b"\xff"),
]
_NUMBERS = [b"\0", b"\1", b"\x80", b"\xff", b"\0" * 4, b"\xff" * 4, b"\xfe\xff\xff\xff", b"\xff\xff\xff\x7f"]
_TOKEN = re.compile(rb"\d+ 0 R|/?\w+|\([^()]{0,60}\)|[^\w\s]")
_STRUCTURE = re.compile(rb" obj\b|trailer")


def mutate_pdf(data: bytes, random: Random) -> bytes:
    """Most changes fall on the syntax near an object's start, since damage to compressed data tests little."""
    starts = [found.end() for found in _STRUCTURE.finditer(data)] or [0]
    for _ in range(random.choice((1, 1, 2, 4, 12))):
        near = (
            random.choice(starts) + random.randrange(160) if random.random() < 0.85 else random.randrange(len(data) + 1)
        )
        data = _mutate(data, near, _PDF_TOKENS, random)
    return data[: random.randrange(len(data) + 1)] if random.random() < 0.05 else data


def mutate_container(data: bytes, random: Random) -> bytes:
    """Change words in mail, and numbers in binary formats, mostly near the ends, where the headers are."""
    is_text = b"\0" not in data[:512]
    for _ in range(random.choice((1, 1, 2, 4, 12))):
        reach = min(random.choice((200, 1500, len(data))), len(data))
        at = random.randint(0, reach) if random.random() < 0.6 else len(data) - random.randint(0, reach)
        if is_text:
            data = _mutate(data, at, _MAIL_TOKENS, random)
        else:
            value = random.choice([*_NUMBERS, random.randbytes(1), random.randbytes(2)])
            data = data[:at] + value + data[at + len(value) :]
    return data[: random.randrange(len(data) + 1)] if random.random() < 0.05 else data


def mutate_script(source: bytes, random: Random) -> bytes:
    for _ in range(random.randint(1, 4)):
        source = _mutate(source, random.randrange(len(source) + 1), _SCRIPT_TOKENS, random)
    return source


def _mutate(data: bytes, position: int, tokens: list[bytes], random: Random) -> bytes:
    token = _TOKEN.search(data, position, position + 200)
    start, end = token.span() if token else (position, position + 1)
    other = _TOKEN.search(data, random.randrange(len(data) + 1))
    known = random.choice(tokens)
    choices = (known, known, known + b" " + data[start:end], other[0] if other else b"", b"", random.randbytes(2))
    return data[:start] + random.choice(choices) + data[end:]
