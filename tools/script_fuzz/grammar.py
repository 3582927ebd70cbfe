"""Respell an inert behaviour at random, by the rules in spellings.toml."""

import json
import random
import re
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

RULES = tomllib.loads(Path(__file__).with_name("spellings.toml").read_text(encoding="utf-8"))
_SLOT = re.compile(r"«([\w:]+)»")
_HELP, _SERVER = "https://www.example.com/help", "https://portal.example.com/a?s="
_LIBRARY = "".join(
    f"function helper{n}(a) {{ return getField('field{n}').value + a }} /* {'-' * 600} */" for n in range(40)
)


class Code(str):
    """An argument that is written out, and not a text."""

    __slots__ = ()


class Marker(NamedTuple):
    """One harmful call."""

    owner: str
    name: str
    arguments: tuple[Any, ...]  # each with a harmless value to stand beside it
    seen: str  # a pattern for how the mock reader reports it


MARKERS = [
    Marker("app", "launchURL", (("file:///C:/Windows/System32/calc.exe", _HELP),), r"launchURL file:.*calc\.exe"),
    Marker("app", "launchURL", (("https://files.example.com/setup.exe", _HELP),), r"launchURL https.*setup\.exe"),
    Marker("globalThis", "getURL", (("https://files.example.com/setup.exe", _HELP),), r"getURL https.*setup\.exe"),
    Marker("app", "openDoc", (({"cPath": ("\\\\files.example.net\\a.pdf", "b.pdf")}, {}),), r"openDoc.*\\\\files"),
    Marker("Collab", "getIcon", (("filler", "logo"),), "getIcon"),
    Marker("util", "printf", (("%45000f", "%5f"), (1, 2)), "printf %45000f"),
    Marker("globalThis", "exportDataObject", (({"cName": ("a.txt", "b.txt"), "nLaunch": (2, 0)}, {}),), "nLaunch=2"),
    Marker(
        "globalThis", "mailDoc", (({"bUI": (False, True), "cTo": ("a@example.com", "")}, {}),), "mailDoc.*bUI=false"
    ),
    Marker("globalThis", "submitForm", ((Code(f"('{_SERVER}' + globalThis.path)"), _HELP),), "submitForm.*SECRET"),
    Marker("app", "launchURL", ((Code(f"('{_SERVER}' + getPageNthWord(0, 0))"), _HELP),), "launchURL.*SECRET"),
    Marker("app", "launchURL", ((Code(f"('{_SERVER}' + app.response('Key', '', '', true))"), _HELP),), "URL.*SECRET"),
]


class Variant(NamedTuple):
    """A document's scripts, and the choices that gave them."""

    scripts: list[str]
    marker: Marker
    choices: list[int]


class Speller:
    """Every choice is a number, and 0 is always the plainest. So a variant shrinks when its numbers do."""

    def __init__(self, choose: Callable[[int, float], int]) -> None:
        self._choose = choose
        self.choices: list[int] = []
        self._names = 0
        self._before: list[str] = []  # statements that must come before the one in hand

    def variant(self) -> Variant:
        """Return one respelling of one marker."""
        marker = MARKERS[self._pick(len(MARKERS), 1)]
        source = self._call(marker)
        for chance in (0.7, 0.4, 0.2):
            source = self._wrap(RULES["statements"], source, chance)
        source = self._wrap(RULES["heavy"], source, 0.004)
        pair, names = self._rule(RULES["pairs"], 0.1), dict[str, str]()
        scripts = [self._statement(part, source, names) for part in pair] if pair else [source]
        return Variant(scripts, marker, self.choices)

    def _pick(self, count: int, chance: float) -> int:
        self.choices.append(self._choose(count, chance) % count)
        return self.choices[-1]

    def _rule(self, rules: Sequence[Any], chance: float) -> Any:
        return [None, *rules][self._pick(len(rules) + 1, chance)]

    def _call(self, marker: Marker) -> str:
        def member() -> str:
            return self._value(f"{marker.owner}.{marker.name}", "app.beep", 0.8)

        slots = {
            "O": lambda: self._value(marker.owner, "({})", 0.25),
            "K": lambda: self._literal(marker.name, "beep", 0.6),
            "N": lambda: marker.name,
            "M": member,
            "A": lambda: ", ".join(self._literal(value, decoy, 0.8) for value, decoy in marker.arguments),
        }
        return self._with_preparations(
            lambda: self._fill(RULES["calls"][self._pick(len(RULES["calls"]), 0.6)], slots, {}) + ";"
        )

    def _wrap(self, rules: list[str], source: str, chance: float) -> str:
        rule = self._rule(rules, chance)
        return self._statement(rule, source, {}) if rule else source

    def _statement(self, template: str, source: str, names: dict[str, str]) -> str:
        slots = {
            "S": lambda: source,
            "Q": lambda: self._literal(source, "app.beep(0)", 0.6),
            "L": lambda: _LIBRARY,
            "V:f": lambda: self._value(names["f"], "app.beep", 0.9),
        }
        if "«V:f»" in template:  # the name must be set before it is used
            first, _, rest = template.partition("«V:f»")
            return self._fill(first, slots, names) + self._with_preparations(
                lambda: self._fill(f"«V:f»{rest}", slots, names)
            )
        return self._with_preparations(lambda: self._fill(template, slots, names))

    def _with_preparations(self, spell: Callable[[], str]) -> str:
        self._before = []
        statement = spell()
        return " ".join([*self._before, statement])

    def _literal(self, value: Any, decoy: Any, chance: float) -> str:
        if isinstance(value, dict):
            pairs = ", ".join(
                f"{key}: {self._literal(one, other, chance * 0.7)}" for key, (one, other) in value.items()
            )
            return self._value(f"({{{pairs}}})", "({})", chance / 2)
        if type(value) is str and len(value) > 1 and (rule := self._rule(RULES["texts"], chance / 2)):
            cut = 1 + self._pick(len(value) - 1, 1)
            parts = {"E": value, "H": value[:cut], "R": value[cut:]}
            slots = {slot: lambda text=text: self._literal(text, decoy, chance / 2) for slot, text in parts.items()}
            return self._value(self._apply(rule, slots), json.dumps(decoy), chance / 2)
        return self._value(value if isinstance(value, Code) else json.dumps(value), json.dumps(decoy), chance)

    def _value(self, expression: str, decoy: str, chance: float) -> str:
        if not (rule := self._rule(RULES["values"], chance)):
            return expression
        return self._value(self._apply(rule, {"E": lambda: expression, "D": lambda: decoy}), decoy, chance / 2)

    def _apply(self, rule: str | list[str], slots: dict[str, Any]) -> str:
        names: dict[str, str] = {}
        if isinstance(rule, str):
            return self._fill(rule, slots, names)
        statements = self._fill(rule[0], slots, names)
        self._before.append(statements)
        return self._fill(rule[1], slots, names)

    def _fill(self, template: str, slots: dict[str, Any], names: dict[str, str]) -> str:
        def fill(slot: re.Match[str]) -> str:
            if slot[1] in slots:
                return str(slots[slot[1]]())
            if slot[1] in "TF0":
                return self._condition(slot[1])
            if slot[1] not in names:
                self._names += 1
                names[slot[1]] = f"{slot[1]}{self._names}"
            return names[slot[1]]

        return _SLOT.sub(fill, template)

    def _condition(self, slot: str) -> str:
        if computed := self._rule(RULES["computed"], 0.35):
            return {"T": f"({computed})", "F": f"!({computed})", "0": f"(({computed}) ? 0 : 1)"}[slot]
        rules = RULES[{"T": "true", "F": "false", "0": "zero"}[slot]]
        return f"({self._fill(rules[self._pick(len(rules), 0.9)], {}, {})})"


def at_random(seed: int) -> Variant:
    """Return the variant of this seed."""
    draw = random.Random(seed)
    return Speller(lambda count, chance: draw.randrange(count) if draw.random() < chance else 0).variant()


def from_choices(choices: Sequence[int]) -> Variant:
    """Return the variant that these choices give."""
    remaining = iter(choices)
    return Speller(lambda _count, _chance: next(remaining, 0)).variant()
