"""Inert scripts, and the usual ways of packing them."""

from collections.abc import Callable

SPRAY = (
    'var block = unescape("%u4141%u4141"); while (block.length < 0x8000) block += block;'
    ' var kept = []; for (var i = 0; i < 100; i++) kept[i] = block + "filler";'
)
VULNERABLE_CALLS = (
    'Collab.getIcon("filler");',
    'Collab.collectEmailInfo({msg: "filler"});',
    'util.printf("%9000f", 1);',
)


def percent(source: str) -> str:
    return "".join(f"%{ord(char):02x}" for char in source)


def _codes(source: str, key: int = 0) -> str:
    return ",".join(str(ord(char) ^ key) for char in source)


def _pieces(source: str) -> list[str]:
    return [repr(source[start : start + 3]) for start in range(0, len(source), 3)]


PACKERS: dict[str, Callable[[str], str]] = {
    "escapes": lambda source: f'eval(unescape("{percent(source)}"));',
    "character codes": lambda source: f"eval(String.fromCharCode({_codes(source)}));",
    "split": lambda source: f"var text = {' + '.join(_pieces(source))}; this['ev' + 'al'](text);",
    "joined": lambda source: f"new Function([{', '.join(_pieces(source))}].join(''))();",
    "reversed": lambda source: f"var run = eval; run({source[::-1]!r}.split('').reverse().join(''));",
    "loop": lambda source: (
        f"var codes = [{_codes(source, 7)}], text = '';"
        " for (var n = 0; n < codes.length; n++) text += String.fromCharCode(codes[n] ^ 7); app.setTimeOut(text, 9);"
    ),
}
