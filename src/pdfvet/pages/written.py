"""The ways to act that a text only spells out: web addresses, mail addresses and telephone numbers."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from pdfvet.pages.seen import Phone

_UNSEEN = re.compile("[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufeff]")
_DASHES = re.compile("[\u2010-\u2015\u2212]|(?<=\\d)\u30fc(?=\\d)")
_MASKED_DOT = re.compile(r" ?[\[({](?:\.|dot)[\])}] ?")
_WIDE = "\u2e80-\ud7ff"  # scripts that set no space around an address
_DOT = re.compile(r"[.:](?:(?<=:)//|(?<=\w\.)(?=[^\W\d_]{2})|(?<=\d\.)\d++\.\d++\.\d++[:/])")
_TOKEN_END = re.compile(f'[\\s<>"“”«»{_WIDE}]|$')
_NAME = f"[^\\W_{_WIDE}]"
_HOST = f"(?:{_NAME}(?:{_NAME}|-){{0,62}}+\\.){{1,10}}(?P<ending>{_NAME}(?:{_NAME}|-){{1,62}}+)"
_ADDRESS = re.compile(
    f"(?P<scheme>(?:h[tx][tx]ps?|ftp)://\\S+|(?<![\\w.])(?:\\d{{1,3}}\\.){{3}}\\d{{1,3}}(?::\\d{{2,5}})?/[a-z]\\S*)"
    f"|(?<![\\w.%+/\\\\-])(?P<user>[\\w.%+-]{{1,64}}+@)?{_HOST}"
    r"(?P<rest>(?::\d{2,5})?[/?#]\S*)?",
    re.IGNORECASE,
)
_CONTINUATION = re.compile(r"\n(?=[^\s/=&%]*+[/=&%]|[a-z0-9._-]++(?:\n|$))[!-~]+")
_RESERVED_ENDINGS = {"example", "test", "invalid"}
_FILE_ENDINGS = {"py", "sh", "md", "ps", "rs", "so", "pm", "zip", "mov", "java", "map", "data", "name", "id", "run"}
_LONGEST_ADDRESS = 2000

_DIGITS = re.compile(r"\d(?:[ .()/~_*•·-]{0,3}\n?[\dOoIl]){2,40}+(?:[ .-]?[A-Z][A-Z\d]*+){0,3}")
_MIXED_GROUP = re.compile(r"\b(?:(?=[OoIl]*+\d)(?=\d*+[OoIl])[\dOoIl]++|(?<=\+)[Il])\b")
_LOOKS_LIKE_DIGIT = str.maketrans("OoIl", "0011")
_GAP = r"(?: ?[.~_*•·-] ?\n?|[ \n])"
_SHAPES = re.compile(
    r"(?<![\dA-Z_/=])(?<!\d[.,-])(?<![A-Z]-)(?:"
    rf"(?P<abroad>(?:\(?\+ ?|00)[1-9](?:(?:{_GAP}|\) ?| ?\()?\d){{6,17}})"
    rf"|(?P<american>(?:1{_GAP}?)?(?:\([2-9]\d\d\){_GAP}?|[2-9]\d\d{_GAP})\d{{3}}{_GAP}\d{{4}})"
    r"|(?P<lettered>(?:1[ .-]?)?\(?8(?:00|33|44|55|66|77|88)\)?[ .-]?(?=[\d .-]{0,7}[A-Z])"
    r"[A-Z\d](?:[.-]?[A-Z\d]){6,10})"
    r"|(?P<national>\(0\d{1,4}\) ?\d{2,8}(?:[ -]\d{2,5}){0,3}"
    r"|0[1-9](?:[ \n]\d\d){4}|0[1-9]\d{0,3}(?: ?[/-] ?| )\d{2,8}(?:[ -]\d{2,6}){0,3}"
    r"|0[1-9](?:\.\d\d){4}|\(\d\d\) ?\d{4,5}-\d{4}|8 ?\(?\d{3}\)? ?\d{3}-\d\d-\d\d|400-\d{3,4}-\d{3,4})"
    r"|(?P<any>\(?\d(?:(?:[ .-]|\) ?| ?\()?\d){6,14})"
    r")(?![\dA-Z_]|[.,/-]\d)"
)
_NO_DIGITS = re.compile(r"\D+")
_DATE = re.compile(r"\b(?:\d\d?[./ -]\d\d?[./ -](?:19|20)\d\d|(?:19|20)\d\d[./-]\d\d?[./-]\d\d?)\b|^\d+\.\d+$")
_ROW_OF_FIGURES = re.compile(r"(?!8(\d)\1)\d{3}\s\d{3}\s[\s-]*\d{4}")  # as in a table, unless it is toll-free
_GROUPS_OF_NINE = re.compile(r"[3-9]\d\d(?: \d{3} \d{3}| \d\d \d\d \d\d)")
_WITHOUT_PREFIX = ("ES", "PT", "PL", "IT")  # countries whose numbers are dialled with no leading 0
_REACH = 45  # characters before a number in which a word may announce it


def addresses(text: str) -> tuple[str, ...]:
    """Return the web addresses, with a scheme or without one."""
    return find(text)[0]


def emails(text: str) -> tuple[str, ...]:
    """Return the mail addresses."""
    return find(text)[1]


def phones(text: str) -> tuple[Phone, ...]:
    """Return the telephone numbers. One needs the shape of a number somewhere, or a word that announces it."""
    return find(text)[2]


def find(text: str) -> tuple[tuple[str, ...], tuple[str, ...], tuple[Phone, ...]]:
    """Return web addresses, mail addresses and telephone numbers at once."""
    if not text.isascii():
        text = _DASHES.sub("-", _UNSEEN.sub("", unicodedata.normalize("NFKC", text)))
    found = dict(_addresses(_MASKED_DOT.sub(".", text) if "dot" in text or "[.]" in text or "(.)" in text else text))
    web = tuple(address for address, is_mail in found.items() if not is_mail)
    mail = tuple(address for address, is_mail in found.items() if is_mail)
    return web, mail, tuple({phone.number: phone for phone in _phones(text)}.values())


def _addresses(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each address, and whether it is one for mail. Only the words with a dot inside are looked at."""
    end = 0
    while dot := _DOT.search(text, end):
        earliest = max(end, dot.start() - 100)
        start = max(earliest, text.rfind(" ", earliest, dot.start()) + 1, text.rfind("\n", earliest, dot.start()) + 1)
        end = _TOKEN_END.search(text, dot.end(), dot.end() + _LONGEST_ADDRESS).start()  # type: ignore[union-attr]
        word = text[start:end] if text[start:end].isascii() else re.sub(f"[{_WIDE}]", " ", text[start:end])
        while word[-1] in "/-=&?_" and len(word) < _LONGEST_ADDRESS and (more := _CONTINUATION.match(text, end)):
            if "://" in more[0] or more[0].startswith("\nwww."):
                break
            word, end = word + more[0][1:], more.end()
        for match in _ADDRESS.finditer(word):
            if match["scheme"] or _is_host(match):
                yield match[0].rstrip(".,;:!?)]}'"), bool(match["user"]) and not match["rest"]


def _is_host(match: re.Match[str]) -> bool:
    ending, written = match["ending"], match[0]
    if written[:4].lower() == "www.":
        return written.count(".") > 1
    if ending.lower() not in _endings():
        return False
    if match["user"] or match["rest"]:
        return True
    # A sentence that follows a full stop with no space begins with a capital.
    is_one_case = ending.islower() or written.isupper()
    return is_one_case and ending.lower() not in _FILE_ENDINGS and len(written.split(".")[-2]) > 1


@cache
def _endings() -> set[str]:
    listed = files("publicsuffixlist").joinpath("public_suffix_list.dat").read_text("utf-8")
    names = listed.partition("===END ICANN")[0].splitlines()
    return {name.rpartition(".")[2] for name in names if name and name[0] != "/"} | _RESERVED_ENDINGS


def _phones(text: str) -> Iterator[Phone]:
    for run in _DIGITS.finditer(text):
        if len(run[0]) < 7:
            continue
        start = max(run.start() - 4, 0)
        written = text[start : run.end() + 2]
        plain = _MIXED_GROUP.sub(_as_digits, written)
        for match in _SHAPES.finditer(plain):
            before = text[max(start + match.start() - _REACH, 0) : start + match.start()]
            if dialled := _dialled(match, before):
                yield Phone(" ".join(written[match.start() : match.start() + dialled[1]].split()), dialled[0])


def _as_digits(group: re.Match[str]) -> str:
    return group[0].translate(_LOOKS_LIKE_DIGIT)


def _dialled(match: re.Match[str], before: str) -> tuple[str, int] | None:
    """Return the number, and how many characters of the match it takes."""
    written, kind = match[0], match.lastgroup
    if kind == "any" and not (_GROUPS_OF_NINE.fullmatch(written) or _is_announced(before)):
        return None
    digits = _NO_DIGITS.sub("", written)
    if kind == "abroad":
        return _from_abroad(written, is_sure="+" in written or _is_announced(before))
    if kind == "lettered":
        import phonenumbers

        digits = phonenumbers.normalize_digits_only(phonenumbers.convert_alpha_characters_in_number(written))
        return ("+" + digits[:11] if digits[0] == "1" else digits[:10]), len(written)
    if kind == "american":
        if _ROW_OF_FIGURES.fullmatch(written) and not _is_announced(before):
            return None
        return ("+" + digits if len(digits) == 11 else digits), len(written)
    if _DATE.search(written) or len(digits) < 7 or re.search(r"(?:\d|\b[A-Z]{2}\d\d) $", before):
        return None
    is_shaped = kind == "national" and 9 <= len(digits) <= 12
    if is_shaped or _is_announced(before) or (_GROUPS_OF_NINE.fullmatch(written) and _is_in_use(digits)):
        return digits, len(written)
    return None


def _from_abroad(written: str, *, is_sure: bool) -> tuple[str, int] | None:
    """Take the longest beginning that is a number, since other figures may follow it. It need not be in use."""
    import phonenumbers

    possible = None
    for end in reversed([group.end() for group in re.finditer(r"\d+", written)][-4:] if is_sure else []):
        try:
            number = phonenumbers.parse(re.sub(r"^\(?(?:\+|00)", "+", written[:end].replace("\n", " ")))
        except phonenumbers.NumberParseException:
            continue
        dialled = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164), end
        if phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE:
            if "\n" not in written[:end]:
                return dialled
            possible = possible or dialled
    return possible


def _is_in_use(digits: str) -> bool:
    import phonenumbers

    return any(phonenumbers.is_valid_number(phonenumbers.parse(digits, country)) for country in _WITHOUT_PREFIX)


def _is_announced(before: str) -> bool:
    """Tell whether a word such as "call" stands between a number and the figure before it."""
    words = backwards[0][::-1] if (backwards := _NO_DIGITS.match(before[::-1])) else ""
    if not words.isascii():
        words = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", words)))
    return bool(_phone_words().search(words.lower()))


@cache
def _phone_words() -> re.Pattern[str]:
    lines = files(__package__).joinpath("phone_words.txt").read_text("utf-8").splitlines()
    words = "|".join(re.escape(line).replace("\\$", "(?![a-z])") for line in lines if not line.startswith("#"))
    return re.compile(f"(?<![a-z])(?:{words})")
