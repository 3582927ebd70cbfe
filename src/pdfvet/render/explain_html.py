"""Explanations as one self-contained page, with no script and no link."""

import base64
from collections.abc import Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from pdfvet.explanation import Explanation
from pdfvet.outcome import Outcome
from pdfvet.pages.seen import Box
from pdfvet.render import explain_words, safe
from pdfvet.render.explain import worst_first
from pdfvet.render.words import counted

if TYPE_CHECKING:
    from jinja2 import Template


def render(explanation: Explanation) -> str:
    """Explain one file."""
    return render_all([explanation])


def render_all(explanations: Sequence[Explanation], whole: Outcome | None = None) -> str:
    """Explain several members, after an account of the mail or archive that holds them."""
    members = sorted(whole.reports, key=worst_first) if whole else []
    return _template().render(
        explanations=explanations,
        whole=whole and whole.report,
        members=members,
        indicators=explain_words.indicator_lines(explanations, [whole.report, *members] if whole else []),
    )


def _position(box: Box) -> str:
    edges = (box.top, 1 - box.right, 1 - box.bottom, box.left)
    return "inset:" + " ".join(f"{min(max(edge, 0), 1):.2%}" for edge in edges)


@cache
def _template() -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader(__package__, "templates")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.globals |= {"words": explain_words, "safe": safe, "partial": partial, "counted": counted}
    environment.filters |= {"printable": safe.printable, "defanged": safe.defang_within, "position": _position}
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    return environment.get_template("explain.html")
