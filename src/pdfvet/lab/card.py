"""A model's card, in Markdown, and the aligned tables that it shares with the terminal."""

import math
from collections.abc import Iterable, Mapping, Sequence

from pdfvet.lab.metrics import METRIC_NAMES
from pdfvet.lab.sources import DATA_SETS
from pdfvet.models import Model
from pdfvet.render.safe import printable

_PURPOSES = {
    "baseline": "The paper's baseline: a malware model that is trained on non-evasive rows only.",
    "adversarial": "The paper's Approach 1: a malware model that is trained on evasive rows too.",
    "hierarchical": "The paper's Approach 2: an evasion model routes each row to one of two malware models.",
    "multilabel": "The paper's Approach 3: independent malware and evasion models.",
    "hardened": "Calibrated malware and evasion models that are trained against an attacker who adds content.",
}
_BLIND_SPOTS = """\
It sees counts of keywords and nothing else: not what a script does, where a link leads, or what a picture shows.
A payload that is compressed, encrypted or inside an attached PDF leaves no trace in a raw row. An attacker who can
query the model can pad a file until it passes. The default scan covers these gaps with checks of behaviour, and
`--model-only` does not."""


def percent(share: float | None, digits: int = 2) -> str:
    """Write a share as a percentage, or a dash if it is undefined."""
    return "-" if share is None or math.isnan(share) else f"{share:.{digits}%}"


def text_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a Markdown table that also reads well as it is. The first column is the rows' names."""
    lines = [[printable(str(cell)).replace("|", r"\|") for cell in line] for line in (header, *rows)]
    widths = [max(3, *map(len, cells)) for cells in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    return "\n".join(
        "| " + " | ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) + " |" for first, *rest in lines
    )


def figures_table(figures: Mapping[str, Mapping[str, float]]) -> str:
    """Return a line for each test set and answer."""
    header = ["Measured on", "Rows", "Accuracy", *(name.upper() for name in METRIC_NAMES[1:])]
    rows = (
        [name, f"{found['rows']:,}", *(percent(found.get(metric)) for metric in METRIC_NAMES)]
        for name, found in figures.items()
    )
    return text_table(header, rows)


def write_card(model: Model, study: str = "") -> str:
    """Return the card, with `study` after its figures."""
    thresholds = [f"{name} from {value:g}" for name, value in model.thresholds._asdict().items() if value is not None]
    sources = (
        [entry["name"], f"{entry['rows']:,}", DATA_SETS[entry["name"]].credit if entry["name"] in DATA_SETS else "-"]
        for entry in model.training["data"]
    )
    further = ", ".join(map(printable, model.further))
    sections = [
        f"# The {model.system} system, version {model.info.version}",
        _gate(model),
        f"{_PURPOSES[model.system]}\nA score counts as {' and as '.join(thresholds)}. "
        f"The stated false-positive rate is {percent(model.training['fpr'], 1)}, on rows like the training rows.",
        further and f"Beside the counts, it uses these columns: {further}.",
        "## Training data",
        text_table(["Source", "Rows", "Credit"], sources),
        "`model.json` holds the SHA-256 of each file, and the settings.",
        "## Figures",
        figures_table(model.figures) if model.figures else "No rows were held out, so none were measured.",
        study,
        "" if further else f"## What it cannot see\n\n{_BLIND_SPOTS}",
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _gate(model: Model) -> str:
    if not (gate := model.training.get("gate")):
        return ""
    outcome = "**FAILED**" if gate["failures"] else "Passed"
    return "\n".join([f"{outcome} the comparison with {gate['against']}.", *(f"- {why}" for why in gate["failures"])])
