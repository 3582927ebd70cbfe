"""Telephone numbers in text. A page seldom says which country it is from, so they are told by their shape."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from pdfvet.pages.seen import Phone

_ZEROS, _ONES = "Oo\u041e\u043e\u039f", "Il"  # letters that pass for digits
_SIGNS = "~_*•·"  # that stand in for a hyphen
_PLAIN = str.maketrans(_ZEROS + _ONES + _SIGNS, "0" * len(_ZEROS) + "1" * len(_ONES) + "-" * len(_SIGNS))
_FIGURE = f"[\\d{_ZEROS}{_ONES}]"
_RUN = re.compile(rf"\d(?:[ .()/{_SIGNS}-]{{0,3}}\n?{_FIGURE}){{2,40}}+(?:[ .-]?[A-Z][A-Z\d]*+){{0,3}}")
_DISGUISED = re.compile(
    rf"(?<![\dA-Za-z\u0400-\u04ff])(?:(?={_FIGURE}*?[\dO\u041e]){_FIGURE}{{2,}}+|(?<=\+)[{_ONES}])(?![a-z])|[{_SIGNS}]"
)
_SPACED_OUT = re.compile(r"(?:\b\d [ ()-]*){6}")
_GAP = r"(?: ?[.-] ?\n?|[ \n])"
_SHAPES = re.compile(
    r"(?=[\d(+])(?<![\dA-Z_/=])(?<!\d[.,-])(?<![A-Z]-)(?:"
    rf"(?P<abroad>(?:\(?\+ ?|00)[1-9](?:(?:{_GAP}|\) ?| ?\()?\d){{6,17}})"
    rf"|(?P<american>(?:1{_GAP}?)?(?:\([2-9]\d\d\){_GAP}?|[2-9]\d\d{_GAP})\d{{3}}{_GAP}\d{{4}})"
    r"|(?P<lettered>(?:1[ .-]?)?\(?8(?:00|33|44|55|66|77|88)\)?[ .-]?(?=[\d .-]{0,7}[A-Z])"
    r"[A-Z\d](?:[.-]?[A-Z\d]){6,10})"
    r"|(?P<other>0\d(?:[ \n]\d\d){4}|0\d{1,4} ?/ ?\d{2,8}(?:[ -]\d{2,6}){0,2}"
    r"|(?:\d ?)?(?:\(\d{1,5}\) ?)?\d(?:(?: ?- ?\n?|[ .])?\d){4,14})"
    r")(?![\dA-Z_]|[.,/-]\d)"
)
_NO_DIGITS = re.compile(r"\D+")
_YEAR = r"(?:19|20)\d\d"
_DATE = re.compile(rf"\b(?:\d\d?[./-]\d\d?[./-]{_YEAR}|{_YEAR}[./-]\d\d?[./-]\d\d?|{_YEAR} ?- ?{_YEAR})\b|^\d+\.\d+$")
# Groups as numbers are written with no word to announce them: after a 0 or an area code, or else of usual lengths.
_GROUPED = re.compile(
    r"(?:0[1-9]\d{0,3}|(?:8 ?)?\(\d{2,5}\))(?:[ \n/-]*\d{2,8}){1,4}|0\d(?:\.\d\d){4}"
    r"|8[ -]\d{3}[ -]\d{3}[ -]\d\d[ -]\d\d"
    rf"|\d{{2,3}}(?P<gap>[ -])\d{{3,4}}(?P=gap)(?:(?!{_YEAR})\d{{4}}|\d\d(?P=gap)\d\d)|[3-9]\d\d(?: \d\d){{3}}"
    r"|(?:1[568]\d\d|[34]00\d)-\d{4}"
)
_IN_THREES = re.compile(r"[3-9]\d\d[ -]\d{3}[ -]\d{3}")  # like a sum of money, so it must be a number in use
_WITHOUT_PREFIX = ("ES", "PT", "PL", "IT")  # countries that write numbers so
_AFTER_A_FIGURE = re.compile(r"\d $")
_BEFORE, _AFTER = 45, 12  # characters around a number in which a word may announce it


def find_phones(text: str) -> Iterator[Phone]:
    """Yield the numbers in text that has plain digits and hyphens. One that nobody has is a number all the same."""
    for run in _RUN.finditer(text):
        if len(run[0]) < 6:
            continue
        start = max(run.start() - 5, 0)
        written = text[start : run.end() + 2]
        plain = _DISGUISED.sub(lambda group: group[0].translate(_PLAIN), written)
        # Where each character of `plain` stands in the text.
        places: Sequence[int] = range(start, start + len(plain))
        if _SPACED_OUT.search(plain):
            kept = [at for at, character in enumerate(plain) if character != " "]
            plain, places = "".join(plain[at] for at in kept), [start + at for at in kept]
        for match in _SHAPES.finditer(plain):
            first, last = places[match.start()], places[match.end() - 1] + 1
            before, after = text[max(first - _BEFORE, 0) : first], text[last : last + _AFTER]
            if last > run.start() and (dialled := _dialled(match, before, after)):
                number, length = dialled
                yield Phone(" ".join(text[first : places[match.start() + length - 1] + 1].split()), number)


def asks_for_a_call(text: str) -> bool:
    """Tell whether a text speaks of telephoning and gives no number, which may then be in a picture."""
    return _has_phone_word(text) and not any(find_phones(text))


def _dialled(match: re.Match[str], before: str, after: str) -> tuple[str, int] | None:
    """Return the number, and how many characters of the match it takes."""
    written, kind = match[0], match.lastgroup
    if kind == "abroad":
        return _from_abroad(written) if "+" in written or _is_announced(before, after) else None
    if kind == "lettered":
        import phonenumbers

        digits = _NO_DIGITS.sub("", phonenumbers.convert_alpha_characters_in_number(written))
        return ("+" + digits[:11] if digits[0] == "1" else digits[:10]), len(written)
    digits = _NO_DIGITS.sub("", written)
    if len(digits) < 7:
        return None
    if kind == "american":
        is_shaped = len(digits) == 11 or not written[3].isspace() or written[7] == "-" or digits[1] == digits[2]
        digits = "+" + digits if len(digits) == 11 else digits
    elif _AFTER_A_FIGURE.search(before) or _DATE.search(written):
        return None
    else:
        is_shaped = False
    if not is_shaped and 8 <= len(digits) <= 12 and not written.isdigit() and not _AFTER_A_FIGURE.search(before):
        is_shaped = bool(_GROUPED.fullmatch(written) or (_IN_THREES.fullmatch(written) and _is_in_use(digits)))
    return (digits, len(written)) if is_shaped or _is_announced(before, after) else None


def _from_abroad(written: str) -> tuple[str, int] | None:
    """Take the longest beginning that could be a number, and on one line if that can be: other figures may follow."""
    import phonenumbers

    possible = None
    for end in reversed([group.end() for group in re.finditer(r"\d+", written)][-4:]):
        try:
            number = phonenumbers.parse(re.sub(r"^\(?(?:\+|00)", "+", written[:end].replace("\n", " ")))
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE:
            dialled = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164), end
            if "\n" not in written[:end]:
                return dialled
            possible = possible or dialled
    return possible


def _is_in_use(digits: str) -> bool:
    import phonenumbers

    return any(phonenumbers.is_valid_number(phonenumbers.parse(digits, country)) for country in _WITHOUT_PREFIX)


def _is_announced(before: str, after: str) -> bool:
    """Tell whether a word such as "call" stands beside a number, with no other figure in between."""
    earlier, later = _NO_DIGITS.match(before[::-1]), _NO_DIGITS.match(after.partition("\n")[0])
    words = f"{earlier[0][::-1] if earlier else ''} {later[0] if later and ':' not in later[0] else ''}"
    return (len(words) > 3 or not words.isascii()) and _has_phone_word(words)


def _has_phone_word(words: str) -> bool:
    if not words.isascii():
        words = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", words)))
    return bool(_phone_words().search(words.lower()))


@cache
def _phone_words() -> re.Pattern[str]:
    lines = Path(__file__).with_name("phone_words.txt").read_text("utf-8").splitlines()
    words = "|".join(re.escape(line).replace("\\$", "(?![a-z])") for line in lines if not line.startswith("#"))
    return re.compile(f"(?<![a-z])(?:{words})")
