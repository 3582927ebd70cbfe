"""The review queue in a terminal."""

from collections.abc import Iterator, Sequence

from pdfvet.render.safe import defang, printable
from pdfvet.render.words import counted
from pdfvet.review.store import Counts, Entry, Group, Label


def queue_lines(groups: Sequence[Group], counts: Counts) -> Iterator[str]:
    for group in groups:
        first = group.entries[0]
        yield f"group {group.id}: {counted(group.size, 'file')}, {first.report['verdict']} (queued as: {first.why})"
        yield f"  {printable(first.report['reason'])}"
        for entry in group.entries:
            label = f"[{_label(entry.label)}]  " if entry.label else ""
            yield f"  {entry.sha256[:12]}  {label}{printable(entry.report['path'])}"
        if group.size > len(group.entries):
            yield f"  and {group.size - len(group.entries):,} more"
        yield ""
    waiting = f"{counted(counts.waiting, 'file')} waiting in {counted(counts.groups, 'group')}"
    yield f"{waiting}; {counts.labelled:,} labelled."


def entry_lines(entry: Entry) -> Iterator[str]:
    report, indicators = entry.report, entry.report["indicators"]
    scores = (f"{kind} {score:.2f}" for kind, score in report["scores"].items() if score is not None)
    facts = [
        ("sha256", entry.sha256),
        ("path", report["path"]),
        ("verdict", f"{report['verdict']}: {report['reason']}"),
        ("queued as", f"{entry.why}; group {entry.group}; seen {counted(entry.times_seen, 'time')}"),
        ("label", _label(entry.label) if entry.label else "none"),
        ("model", f"{report['model']['name']} {report['model']['version']}: {', '.join(scores) or 'no score'}"),
        *(("finding", f"{each['id']}: {each['message']} {each['evidence']}".strip()) for each in report["findings"]),
        *(("link", defang(url)) for url in indicators["urls"]),
        *(("QR code", defang(code)) for code in indicators["qr_codes"]),
        *(("command", line) for line in indicators["commands"]),
        *(("attachment", f"{each['name']} ({each['kind']})") for each in indicators["attachments"]),
    ]
    return (f"{name:<11}{printable(text)}" for name, text in facts)


def _label(label: Label) -> str:
    hiding = {None: "", True: ", evasive", False: ", not evasive"}[label.evasive]
    return ("malicious" if label.malicious else "benign") + hiding
