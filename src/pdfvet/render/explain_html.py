"""An explanation as one self-contained page, with no script and no link."""

from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from pdfvet.explanation import Explanation
from pdfvet.judge.catalog import RULES
from pdfvet.render.explain_text import excerpt, place, score
from pdfvet.render.safe import defang, defang_within, printable

if TYPE_CHECKING:
    from jinja2 import Template


@cache
def _template() -> "Template":
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"printable": printable, "defang": defang, "defang_within": defang_within}
    environment.filters |= {"place": place, "excerpt": excerpt, "score": score}
    return environment.from_string(files(__package__).joinpath("explain.html").read_text(encoding="utf-8"))


def render(explanation: Explanation) -> str:
    strongest = max((abs(push) for *_, push in explanation.drivers), default=0) or 1
    return _template().render(explanation=explanation, report=explanation.report, rules=RULES, strongest=strongest)
