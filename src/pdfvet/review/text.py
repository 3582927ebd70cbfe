"""The review queue in words."""

from collections.abc import Iterator, Sequence

from pdfvet.render.safe import defang_within, printable
from pdfvet.render.words import counted
from pdfvet.review.records import Change, Entry, Group, Listing, PastLabel


def queue_lines(listing: Listing) -> Iterator[str]:
    """Yield the lines of `review list`."""
    for group in listing.groups:
        first = group.entries[0]
        scanner = f"{first.report['verdict']} (queued as: {first.why})"
        answer = f"labelled {_labels(group)}; scanned as {scanner}" if first.label else scanner
        yield f"group {group.id}: {counted(group.size, 'file')}, {answer}"
        yield f"  {defang_within(first.report['reason'])}"
        for entry in group.entries:
            label = f"[{entry.label}]  " if entry.label else ""
            yield f"  {entry.sha256[:12]}  {label}{printable(entry.report['path'])}"
        if group.size > len(group.entries):
            yield f"  and {group.size - len(group.entries):,} more, which `review show --group {group.id}` shows"
        yield ""
    yield from left_out(listing)
    counts = listing.counts
    waiting = f"{counted(counts.waiting, 'file')} waiting in {counted(counts.groups, 'group')}"
    yield f"{waiting}; {counts.labelled:,} labelled."


def left_out(listing: Listing) -> list[str]:
    """Return the line that says how much a limit has cut off, if it has."""
    total = len(listing.groups) + listing.more
    return [f"Listed {len(listing.groups):,} of {total:,}. `--limit {total}` lists all."] if listing.more else []


def standing(entry: Entry, history: Sequence[PastLabel]) -> list[tuple[str, str]]:
    """Return what the database knows of a file beside its report."""
    return [
        ("label", str(entry.label or "none")),
        ("queued as", f"{entry.why}; group {entry.group}; seen {counted(entry.times_seen, 'time')}"),
        *(("history", str(step)) for step in reversed(history)),
    ]


def summary(verb: str, change: Change) -> str:
    """Say what a change did."""
    parts = [f"{verb} {counted(change.files, 'file')}."]
    if change.replaced:
        parts.append(f"This replaced {counted(change.replaced, 'contrary label')}.")
    if change.kept:
        parts.append(f"Left {counted(change.kept, 'file')} as labelled by another change.")
    return " ".join(parts)


def _labels(group: Group) -> str:
    if group.malicious in (0, group.size):
        return "malicious" if group.malicious else "benign"
    return f"malicious ({group.malicious:,}) and benign ({group.size - group.malicious:,})"
