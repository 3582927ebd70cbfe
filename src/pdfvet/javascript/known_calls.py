"""The calls that matter, as calls.toml lists them."""

import tomllib
from pathlib import Path
from typing import NamedTuple


class Outward(NamedTuple):
    """A call that leads out of the document."""

    key: str  # the name of its first argument, which says where to
    uploads: bool = False
    on: str = ""


class Vulnerable(NamedTuple):
    """A call with a known flaw."""

    flaw: str
    when: str = "always"
    on: str = ""


_TABLE = tomllib.loads(Path(__file__).with_name("calls.toml").read_text(encoding="utf-8"))
_NAMES = {group: frozenset[str](names) for group, names in _TABLE["names"].items()}

RUNNERS: dict[str, int] = _TABLE["runs"]
CODE_ARGUMENTS: dict[str, bool] = _TABLE["code_arguments"]
OUTWARD = {name: Outward(**entry) for name, entry in _TABLE["outward"].items()}
VULNERABLE = {name: Vulnerable(**entry) for name, entry in _TABLE["vulnerable"].items()}
ALWAYS: dict[str, list[str]] = _TABLE["always"]
SECRETS: dict[str, str] = _TABLE["secrets"]
ALL_SECRETS = "*"
LINK_DEEDS: dict[str, str] = {name: deed for deed, names in _TABLE["links"].items() for name in names}
MAIL, PROMPTS, READER_OBJECTS = _NAMES["mail"], _NAMES["prompts"], _NAMES["reader_objects"]
READ_ONLY, UNREAD_TEXT = _NAMES["read_only"], _NAMES["unread_text"]
PATHS = _NAMES["paths"]
PASSWORD_WORDS = sorted(_NAMES["password_words"])
LANGUAGE_OBJECTS, LANGUAGE_METHODS = _NAMES["language_objects"], _NAMES["language_methods"]
WATCHED = frozenset({*RUNNERS, *OUTWARD, *VULNERABLE, *ALWAYS, *MAIL, *PATHS, *_NAMES["files"]})
