"""Measure what judging a page for lures costs, beside what reading that page's text costs. Prints a table."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from random import Random

import pypdfium2

from pdfvet import Settings, urls
from pdfvet.judge import targets
from pdfvet.judge.blocklist import BlockList
from pdfvet.judge.lures import check_pitch
from pdfvet.judge.pitches import make_pitches
from pdfvet.lab.inert import pages
from pdfvet.lab.stress.lures import LURE_ATTACKS
from pdfvet.limits import Budget
from pdfvet.models.lure.model import LureModel
from pdfvet.pages.look import look
from pdfvet.pages.seen import Box, Page, PageLink
from pdfvet.pdf.reader import read_documents

MODEL = LureModel()


def milliseconds(work: Callable[[], object], times: int = 1) -> float:
    start = time.process_time()
    for _ in range(times):
        work()
    return (time.process_time() - start) / times * 1000


def judge(seen: tuple[Page, ...]) -> None:
    for pitch in make_pitches(seen):
        list(check_pitch(MODEL.judge(pitch), MODEL))


def attack_row(name: str) -> tuple[float, float]:
    """Return the median times to judge an attack's pages, and for PDFium to give their text."""
    attack, times = LURE_ATTACKS[name], []
    for data in (attack.make(behaviour, Random(0)) for behaviour in attack.behaviours):
        seen = look(read_documents(data, (), Budget(Settings().limits))[0], bool).seen
        judging = milliseconds(lambda seen=seen: judge(seen), 50)
        reading = milliseconds(lambda data=data: pypdfium2.PdfDocument(data)[0].get_textpage().get_text_range(), 50)
        times.append((judging, reading))
    return tuple(map(statistics.median, zip(*times, strict=True)))


def references(count: int) -> tuple[Page, ...]:
    """Return a page on which every line has a link to another site."""
    lines = [f"Author{number} {line}" for number, line in enumerate(pages.prose(Random(0), count))]
    links = (
        PageLink(f"https://www.site{n}.example/a/{n}", line[:30], Box(0, 0, 1, 0.1)) for n, line in enumerate(lines)
    )
    return (Page(1, "\n".join(lines), links=tuple(links)),)


def main() -> None:
    first = milliseconds(lambda: judge(references(1)))
    print("| Work | CPU ms | PDFium's text of that page, ms |\n|---|---|---|")
    print(f"| The first page, with loading the model and the lists | {first:.0f} | |")
    for title, name in (("A short lure", "undisguised"), ("A full page, 5 links", "padded with honest text and links")):
        judging, reading = attack_row(f"lures, {name}")
        print(f"| {title}, with its reason | {judging:.2f} | {reading:.2f} |")
    for count in (50, 500):
        seen = references(count)
        print(f"| A page with links to {count} sites | {milliseconds(lambda seen=seen: judge(seen), 5):.1f} | |")
    links = [f"https://docs.example.org/api/v{number % 7}/item{number}.html#part" for number in range(100_000)]
    reading = milliseconds(lambda: [targets.risk(urls.hops(link)) for link in links])
    print(f"| Reading 100,000 addresses | {reading:.0f} | |")
    with tempfile.TemporaryDirectory() as folder:
        (feed := Path(folder, "feed.txt")).write_text("".join(f"host{number}.example\n" for number in range(10**6)))
        loading = milliseconds(lambda: BlockList(Settings(block_feeds=(feed,))))
        print(f"| Loading a feed of a million domains | {loading:.0f} | |")


if __name__ == "__main__":
    main()
