"""Damage a PDF or a script at random, for fuzzing."""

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
