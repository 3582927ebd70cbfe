"""All that the model is fitted to, dealt into folds: a batch and a share of the real files' sources in each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from pdfvet.judge.pitches import Unplaced, make_pitches
from pdfvet.lab.lures.fitting import Sample
from pdfvet.pages.seen import Page
from tools.lures import corpus
from tools.lures.real import RealFile, share_of
from tools.lures.variants import Variants, baits

# How much a variant counts beside the document that it was made from.
_WEIGHTS = {
    "picture": 0.3,
    "letters": 0.1,
    "small-print": 0.5,
    "padding": 1.5,
    "shortened": 0.3,
    "mention": 1.5,
    "third-party": 1,
    "other-site": 0.6,
    "imitated": 2,
    "false-label": 2,
    "personal": 1.5,
    "portal": 2,
}
_REAL_WEIGHT = 5
_EVASIVE = ("picture", "letters", "padding")
_PLANTED_PER_FILE = 10
_FILE_ENDINGS = ("pl", "in", "cc", "am")  # that are countries' too, so a file's name passes for an address


def from_corpus(real: Sequence[RealFile]) -> Iterator[Sample]:
    """Yield each written document, and its variants."""
    extra = list(corpus.read(corpus.EXTRA))
    for fold, batch in enumerate(corpus.BATCHES):
        documents, random = [*corpus.read(batch), *extra[fold :: len(corpus.BATCHES)]], Random(batch)
        pages = (page for file in real if _fold(file) == fold for page in file.pages[:3])
        prose = list(dict.fromkeys(line for page in pages for line in page.text.splitlines() if _is_prose(line)))
        variants = Variants(documents, prose, batch)
        for document in documents:
            for each in (document, *variants.disguised(document), *variants.retargeted(document)):
                yield _sample(each, fold, random)


def from_real(real: Sequence[RealFile]) -> Iterator[Sample]:
    """Yield each real file. Few offer a way to act, so harmless ones are also planted in pieces of their text."""
    met: set[str] = set()
    random = Random(0)
    for file in real:
        pitches = tuple(make_pitches(file.pages))
        yield Sample(pitches, (), _fold(file), "real", name=file.collection, weight=_REAL_WEIGHT)
        pages = [page for page in file.pages if page.text[:200] not in met and sum(map(str.isalpha, page.text)) > 40]
        for page in random.sample(pages, min(len(pages), _PLANTED_PER_FILE)) * (3 if len(pages) < 3 else 1):
            met.add(page.text[:200])
            yield Sample(tuple(make_pitches([_planted(page, random)])), (), _fold(file), "planted")
            if random.random() < 0.1:
                yield _opening(page, _fold(file), random)


def _opening(page: Page, fold: int, random: Random) -> Sample:
    """Let a harmless text open an address by itself. That is a lure if the address gives itself away."""
    is_lure = random.random() < 0.5
    bad = ["http://198.51.100.7/", "http://192.0.2.80/a/b", "https://a.example/b.exe", "https://a.com@b.example/"]
    target = random.choice(bad if is_lure else ["https://www.a.example/", "https://forms.b.example/version"])
    pitches = tuple(make_pitches([Page(1, page.text[: random.choice([30, 300, 3000])])], (), Unplaced([target])))
    return Sample(pitches, (0,) * is_lure, fold, "unasked", is_lure=is_lure, teaches_words=False)


def _planted(page: Page, random: Random) -> Page:
    lines = [line for line in page.text.splitlines() if not set(line) & set("[]") and "QR(" not in line] or [""]
    start = random.randrange(len(lines)) if random.random() < 0.7 else 0
    lines = lines[start : start + random.choice([2, 5, 12, 40])]
    words = [word.lower() for word in page.text.split() if word.isascii() and word.isalpha()] or ["a"]
    host = random.choice(["www.", "www.", "", f"{random.choice([*words[:9], 'files', 'downloads'])}."])
    host += random.choice(["", "", "-"]).join(random.choices(words, k=2))
    host += random.choice([".example"] * 12 + [".github.io", ".wordpress.com"])
    target = f"https://{host}/{'/'.join(random.choices(words, k=random.choice([0, 1, 1, 2])))}"
    if len("".join(lines)) > 300 and random.random() < 0.5:  # a manual links to downloads, and a letter to its reader
        target += random.choice(["", "", "setup", "-installer"])
        target += random.choice(
            [".exe", ".exe", ".msi", ".zip", ".zip", ".tar.gz", ".dmg", ".pdf", "?email=reader@b.example"]
        )
    label = " ".join(random.choices(words, k=2))
    ways = [
        f"[{label}]({target})",
        f"[]({target})",
        f"QR({target})",
        target,
        host,
        f"{random.choice(words)}{random.choice(['', '1', '2'])}.{random.choice(_FILE_ENDINGS)}",
        "(202) 555-0143",
        "+44 20 7946 0321",
    ]
    lines.insert(random.randrange(len(lines) + 1), random.choice(ways))
    return corpus.Document("", False, "", "", "\n".join(lines)).page()


def _sample(document: corpus.Document, fold: int, random: Random) -> Sample:
    pitches, origin = tuple(make_pitches([document.page()], document.recipients)), document.disguise or "written"
    bad = tuple(baits(pitches[0].offers)) if pitches and document.is_lure else ()
    # The corpus is text, so the signs that only a real page can show are added here.
    signs = {
        "picture": ("picture", "picture", "outlines", "odd-code"),
        "padding": ("", "", "", "hidden-text", "late-page"),
    }
    if pitches and (sign := random.choice(signs.get(origin, ("",)))):
        pitches = (replace(pitches[0], disguises=(sign,)),)
    is_evasive = (
        bool(pitches) and (origin in _EVASIVE or "odd-number" in pitches[0].disguises) and bool(pitches[0].disguises)
    )
    return Sample(
        pitches,
        bad,
        fold,
        origin,
        document.language,
        document.family,
        document.is_lure,
        _WEIGHTS.get(origin, 1),
        teaches_words=origin in ("written", "small-print", "shortened", "picture", "tracked", "job-host"),
        is_evasive=is_evasive,
        is_independent=document.batch != corpus.EXTRA,
    )


def _fold(file: RealFile) -> int:
    return share_of(file.source, len(corpus.BATCHES))


def _is_prose(line: str) -> bool:
    return len(line) > 50 and sum(map(str.isalpha, line)) > 0.75 * len(line) and not set(line) & set("[]@/")
