"""Guess an attachment's password from the mail that it came with."""

import html
import re
from functools import lru_cache
from itertools import chain, islice

TEXT_BYTES = 1 << 17  # of each text part
MOST_GUESSES = 60

_CUE = re.compile(
    r"\b(?:pass(?:word|wort|code|phrase|wd|e)?|pwd?|p/w|pin|code|key|kennwort|contraseña|clave|senha|wachtwoord|"
    r"hasło|heslo|lösenord|salasana|şifre\w*|parola|unlock|пароль)(?![a-z])|パスワード|密码|密碼|비밀번호|암호",
    re.IGNORECASE,
)
_CUE_REACH = 120
_QUOTED = re.compile(r"""["'“„«‘「]\s?([^"'“”„«»‘’「」\n]{3,64}?)\s?["'“”»’」]""")  # noqa: RUF001
_AFTER_SEPARATOR = re.compile(r"(?:[:=：]|\bis\b:?)\s*([^\n]{3,64})")  # noqa: RUF001
_PUNCTUATION = """.,;:!?"'`*_=-()[]<>{}“”„«»‘’「」【】。、："""  # noqa: RUF001
_ASCII_RUN = re.compile(r"[!-~]{3,64}")
_PIECE = re.compile(r"[^\W_]{3,64}")
_INLINE_TAG = re.compile(
    r"</?(?:a|b|i|u|em|strong|span|font|code|mark|wbr)\b[^<>]*+>|[\u200b-\u200d\u00ad\ufeff]", re.I
)
_OTHER_TAG = re.compile(r"<(?:style|script)\b[^<]*+|</?[a-z!][^<>]*+>", re.IGNORECASE)


@lru_cache(maxsize=1)
def guess_passwords(texts: tuple[str, ...]) -> tuple[str, ...]:
    """Return the likeliest first: what follows a word for "password", what is quoted or has a digit, then any word."""
    if not texts:
        return ()
    text = "\n".join(map(_visible, texts))
    cues = list(islice(_CUE.finditer(text), 20))
    after = [text[cue.end() : cue.end() + _CUE_REACH] for cue in cues]
    before = [text[max(0, cue.start() - _CUE_REACH // 3) : cue.start()] for cue in cues]
    stated = [phrase.strip() for passage in after for phrase in _AFTER_SEPARATOR.findall(passage)]
    near = [word for passage in after + before for word in passage.split()]
    words = text.split()[:2000]
    ranked = chain(
        (phrase.split()[0] for phrase in stated if phrase),
        filter(_looks_secret, near),
        chain.from_iterable(map(_QUOTED.findall, after)),
        stated,
        chain.from_iterable(passage.split()[:3] for passage in after),
        filter(_looks_secret, words),
        near,
        words,
    )
    guesses: dict[str, None] = {}
    for spelling in chain.from_iterable(map(_spellings, ranked)):
        if 3 <= len(spelling) <= 64 and "://" not in spelling:
            guesses[spelling] = None
        if len(guesses) == MOST_GUESSES:
            break
    return tuple(guesses)


def _visible(text: str) -> str:
    if "</" not in text and "<br" not in text:
        return text
    return html.unescape(_OTHER_TAG.sub("\n", _INLINE_TAG.sub("", text)))


def _looks_secret(word: str) -> bool:
    return any(map(str.isdigit, word[:64])) or not (word[1:].islower() or word.strip(_PUNCTUATION) == "")


def _spellings(word: str) -> list[str]:
    """Punctuation beside a password may or may not belong to it."""
    spellings = [
        word.strip(_PUNCTUATION),
        word,
        word.rstrip(".,;"),
        word.rstrip(".,;")[1:-1] if word[0] in _PUNCTUATION else "",
    ]
    if not word.isascii():  # Chinese and Japanese put no space around it
        spellings += _ASCII_RUN.findall(word)
    return spellings + [piece for piece in _PIECE.findall(word[:64]) if any(map(str.isdigit, piece))][:2]
