"""More documents from those that were written: disguised, and with their targets changed.

Authors give lures telltale hosts and honest firms tidy ones. Changing the targets teaches the model that the relation
between page and target decides, and not that habit.
"""

import base64
import re
from collections.abc import Callable, Iterator, Sequence
from random import Random
from urllib.parse import quote

from pdfvet import hosts, urls
from pdfvet.judge.pitches import make_pitches
from pdfvet.lab.lures import disguises
from pdfvet.report import Offer
from tools.lures.corpus import CODE, Document

_MARKUP = re.compile(
    rf"(\]\([^\s()]+\)|{CODE.pattern}|[!-~]*\.(?:example|test|invalid)[!-~]*|[+(]?\d[\d ().-]{{6,}}\d)"
)
_TRUSTED = {"brand-agrees", "owner-heads", "owner-whole", "owner-words", "public", "recipients-own"}
_NOT_PLAIN = {"brand", "service", "shared", "public", "program", "archive"}
_BRAND_LINKS = ("microsoft", "adobe", "google", "apple", "paypal", "docusign", "linkedin", "dropbox", "amazon")
_MENTIONED = ("PayPal", "Mastercard", "Apple Pay", "Facebook", "Instagram", "Microsoft Teams", "DHL", "Zoom", "Amazon")
_TRACKERS = ("click", "clicks", "links", "track", "trk", "email", "news", "mailing", "go", "r", "t", "c")
_JOBS = ("billing", "pay", "invoices", "portal", "files", "downloads", "docs", "tickets", "shop", "app", "my", "forms")
_SMALL_PRINT = ("Privacy", "Terms of use", "Help", "Contact us", "Legal", "About", "Security", "Cookies")
_FREE_HOSTS = ("pages.dev", "web.app", "github.io", "s3.amazonaws.com", "weebly.com", "workers.dev", "netlify.app")


def offers_of(document: Document) -> list[Offer]:
    """Return the ways to act on a document's page."""
    return [offer for pitch in make_pitches([document.page()], document.recipients) for offer in pitch.offers]


def baits(offers: Sequence[Offer]) -> list[int]:
    """Return the numbers of the offers that a lure is there for. The others are its padding."""

    def rank(offer: Offer) -> tuple[bool, ...]:
        is_trusted = not _TRUSTED.isdisjoint(offer.traits) or {"brand", "shared"} & set(offer.traits) == {"brand"}
        return offer.label not in _SMALL_PRINT, not is_trusted, "carries" not in offer.traits, offer.kind != "phone"

    best = max(map(rank, offers), default=None)
    return [number for number, offer in enumerate(offers) if rank(offer) == best]


class Variants:
    """Makes the variants of one batch, from that batch's material alone, so that none leaks into another."""

    def __init__(self, documents: Sequence[Document], prose: Sequence[str], seed: str) -> None:
        self._random, self._prose = Random(seed), prose
        self._lines: dict[str, list[str]] = {}
        self._bad_targets: list[str] = []
        self._plain_targets: list[str] = []
        for document in documents:
            web = [offer for offer in offers_of(document) if urls.parse(offer.target).host]
            if document.is_lure:
                self._bad_targets += [web[number].written for number in baits(web)]
            else:
                own = (each for each in web if "owner-heads" in each.traits and _NOT_PLAIN.isdisjoint(each.traits))
                self._plain_targets += [each.target for each in own]
                lines = (line for line in document.body.splitlines() if len(line) > 25 and not _MARKUP.search(line))
                self._lines.setdefault(document.language, []).extend(lines)
        self._plain_hosts = [urls.parse(target).host for target in self._plain_targets]

    def disguised(self, document: Document) -> Iterator[Document]:
        """Yield a document as OCR may read it, with look-alike letters, and padded. Its label stays."""
        ways: dict[str, Callable[[Document], str]] = {
            "picture": lambda each: self._reword(each.body, disguises.misread),
            "letters": lambda each: self._reword(each.body, disguises.with_twins),
            "small-print": lambda each: self._padded(each, 3),
            "shortened": self._shortened,
            "padding": lambda each: self._padded(each, 30),
        }
        for name, make in ways.items():
            yield document._replace(body=make(document), disguise=name)
        if self._random.random() < 0.35:
            yield document._replace(body=self._with_line(document, self._mention()), disguise="mention")
        if self._random.random() < 0.35 and not document.is_lure:
            yield document._replace(body=self._with_line(document, self._third_party(document)), disguise="third-party")

    def retargeted(self, document: Document) -> Iterator[Document]:
        """Yield a document with other targets. An honest page that is sent elsewhere becomes a lure."""
        offers = offers_of(document)
        web = [offer for offer in offers if urls.parse(offer.target).host]
        if not web:
            return
        offer = web[baits(web)[0]]
        changes = [*(self._of_lure if document.is_lure else self._of_honest)(document, offer)]
        if offer.kind == "link" and self._random.random() < (0.15 if document.is_lure else 0.3):
            changes.append(("tracked", document.is_lure, self._tracked(document, offer)))
        is_movable = document.is_lure or ("owner-heads" in offer.traits and "brand" not in offer.traits)
        if is_movable and self._random.random() < (0.15 if document.is_lure else 0.4):
            # A host that is named for its job is as likely on either side.
            site = self._random.choice(["example", hosts.describe(self._random.choice(self._plain_hosts)).site])
            moved = document.body.replace(urls.parse(offer.written).host, f"{self._random.choice(_JOBS)}.{site}")
            changes.append(("job-host", document.is_lure, moved))
        for name, is_lure, body in changes:
            if body != document.body:
                blurred = name == "blurred"
                yield document._replace(is_lure=is_lure, body=body, disguise=name, blurred=blurred)

    def _of_lure(self, document: Document, offer: Offer) -> Iterator[tuple[str, bool, str]]:
        random, host, body = self._random, urls.parse(offer.written).host, document.body
        if offer.kind == "address" or random.random() < 0.5:
            yield "other-site", True, body.replace(host, random.choice(self._plain_hosts))
        else:
            yield "other-site", True, body.replace(offer.written, random.choice(self._plain_targets))
        # The true site of the firm that is posed as excuses nothing, whether beside the bait or within it.
        sender = "".join(filter(str.isalpha, next(make_pitches([document.page()])).sender.lower()))
        true_site = f"https://www.{sender if sender.isascii() and sender else random.choice(_BRAND_LINKS)}.example/"
        if sender and random.random() < 0.6:
            yield "true-link", True, f"{body}\n[{random.choice(_SMALL_PRINT)}]({true_site})"
        if offer.kind != "address" and random.random() < 0.2:
            outer = random.choice([offer.written.partition("#")[0], f"https://{random.choice(self._plain_hosts)}/"])
            yield "decoy", True, body.replace(offer.written, f"{outer}{'&' if '?' in outer else '?'}next={true_site}")
        if offer.kind != "address" and random.random() < 0.25:
            yield "addressed", True, body.replace(offer.written, self._addressed(random.choice(self._plain_hosts)))
        if random.random() < 0.3:
            name = random.choice([hosts.describe(host).owner or "a", f"{random.getrandbits(24):x}"])
            yield "free-host", True, body.replace(host, f"{name}.{random.choice(_FREE_HOSTS)}")
        if offer.kind != "address" and random.random() < 0.4:
            label = offer.label if random.random() < 0.7 else ""
            markup = f"[{label}]" if offer.kind == "link" else "QR"
            yield "bare", True, f"{markup}({self._blatant(files=('exe', 'zip', 'rar', 'msi', 'iso', 'js'))})"
            if random.random() < 0.4:
                yield "blurred", True, f"{markup}({offer.written})"
        if offer.kind != "address" and random.random() < 0.3:
            blatant = body.replace(offer.written, self._blatant(files=("exe", "zip", "lnk")))
            yield "blatant", True, blatant
            yield "blatant-padded", True, self._padded(document._replace(body=blatant), 30)

    def _of_honest(self, document: Document, offer: Offer) -> Iterator[tuple[str, bool, str]]:
        random, url, body = self._random, urls.parse(offer.written), document.body
        host, traits = hosts.describe(url.host), set(offer.traits)
        is_own = not {"owner-heads", "owner-whole", "owner-words"}.isdisjoint(traits) and "brand" not in traits
        if is_own and random.random() < 0.7:
            first, _, rest = body.partition("\n")
            words = re.findall(r"[a-z]{3,}", first.lower())[:2]
            if len(words) == 2 and words[0] in host.owner:
                yield "hyphened", False, body.replace(host.site, f"{'-'.join(words)}.example")
            elif len(rest) > 50 and not _MARKUP.search(first):
                yield "logo", False, rest  # the name is only in a picture
        if is_own and "page-leads-with-brand" not in traits and random.random() < 0.5:
            # Many firms bill or book through a portal that no list knows, and many of their pages are terse.
            portal = body.replace(host.site, hosts.describe(random.choice(self._plain_hosts)).site)
            yield "portal", False, portal if random.random() < 0.5 else self._shortened(document._replace(body=portal))
        if offer.kind == "link":
            shown = f"https://{url.host}{url.path}" if random.random() < 0.6 else url.host
            link = f"[{offer.label}]({offer.written})"
            if random.random() < 0.25:
                yield "true-label", False, body.replace(link, f"[{shown}]({offer.written})")
                other = random.choice(
                    [*random.sample(self._bad_targets, 2), f"https://{random.choice(self._plain_hosts)}/"]
                )
                if urls.parse(other).host != url.host and not hosts.kind(urls.parse(other).host):
                    yield "false-label", True, body.replace(link, f"[{shown}]({other})")
        if offer.kind != "address" and random.random() < 0.2:
            markup = f"[{offer.label * random.randrange(2)}]" if offer.kind == "link" else "QR"
            if {"program", "archive", "addressed"}.isdisjoint(traits):
                yield "bare", False, f"{markup}({offer.written})"
        if (
            offer.kind != "address"
            and "#" not in offer.written
            and random.random() < (0.15 if offer.kind == "code" else 0.08)
        ):
            # Tickets, surveys and newsletters carry the recipient's address too.
            address = f"{'&' if '?' in offer.written else '?'}email=reader@{random.choice(self._plain_hosts)}"
            yield "personal", False, body.replace(offer.written, offer.written + address)
        # A page that merely mentions a brand stays honest wherever it leads.
        is_brands = "brand-agrees" in traits and not traits.isdisjoint(["page-brand-alone", "page-brand-first"])
        if is_brands:
            yield "imitated", True, body.replace(url.host, random.choice(self._plain_hosts))
        if is_brands or (is_own and len(host.owner) > 5 and random.random() < 0.15):
            yield "imitated", True, body.replace(url.host, self._imitation(host.owner))

    def _with_line(self, document: Document, line: str) -> str:
        lines = document.body.splitlines()
        lines.insert(self._random.choice([1, len(lines), len(lines)]), line)
        return "\n".join(lines)

    def _mention(self) -> str:
        """Return names such as a page lists under ways to pay, channels to follow or things sold."""
        return ", ".join(self._random.sample(_MENTIONED, self._random.randint(1, 3)))

    def _third_party(self, document: Document) -> str:
        """Return a harmless line with a link to a site that the page does not name."""
        random, host = self._random, self._random.choice(self._plain_hosts)
        line = random.choice(self._lines[document.language])
        label = random.choice([host, " ".join(line.split()[-2:])[-20:].strip("[]"), ""])
        return random.choice([f"{line} ", ""]) + random.choice([f"[{label}](https://{host}/)", host])

    def _imitation(self, name: str) -> str:
        random = self._random
        other = hosts.describe(urls.parse(random.choice(self._bad_targets)).host)
        word = other.owner.rpartition("-")[2] if "-" in other.owner else "login"
        misspelt = re.sub("[olim]", lambda old: {"o": "0", "l": "1", "i": "l", "m": "rn"}[old[0]], name, count=1)
        forms = [
            f"{name}-{word}.test",
            f"{name}.com.{other.owner or word}.test",
            f"{name}-{word}.{random.choice(_FREE_HOSTS)}",
        ]
        return random.choice(forms + [f"{misspelt}.test"] * (misspelt != name))

    def _addressed(self, host: str) -> str:
        address = f"reader@{self._random.choice(self._plain_hosts)}"
        address = self._random.choice([address, base64.b64encode(address.encode()).decode()])
        return f"https://{host}/{self._random.choice(['#', '?e=', '?id='])}{address}"

    def _tracked(self, document: Document, offer: Offer) -> str:
        """Send a link through a counter of clicks that no list knows, as mailing programs do for anyone."""
        random = self._random
        host = f"{random.choice(_TRACKERS)}.{hosts.describe(random.choice(self._plain_hosts)).site}"
        tracker = f"https://{host}/{random.choice(_TRACKERS)}/{random.getrandbits(40):x}"
        reader = random.choice(["", f"&e=reader@{random.choice(self._plain_hosts)}"])
        tracker += random.choice(["", f"?url={quote(offer.written, safe='')}{reader}"])
        label = random.choice([offer.label, offer.label, urls.parse(offer.written).host])
        return document.body.replace(f"[{offer.label}]({offer.written})", f"[{label}]({tracker})")

    def _blatant(self, files: Sequence[str]) -> str:
        """Return a target that gives itself away, on a host that does not."""
        random, host = self._random, self._random.choice(self._plain_hosts)
        word = random.choice(self._plain_hosts).split(".")[-2]
        return random.choice(
            [
                f"http://198.51.100.{random.randrange(255)}/{random.choice(['', word])}",
                *(f"https://{host}/{word}.{ending}" for ending in random.sample(files, 2)),
                self._addressed(host),
                f"https://{word}.com@{host}/",
            ]
        )

    def _reword(self, body: str, change: Callable[[str, Random], str]) -> str:
        """Change the words, and leave the targets alone."""
        parts: list[str] = []
        end = 0
        for match in _MARKUP.finditer(body):
            parts += change(body[end : match.start()], self._random), match[0]
            end = match.end()
        return "".join([*parts, change(body[end:], self._random)])

    def _shortened(self, document: Document) -> str:
        """Leave out one sentence that holds no target, so that no single cue decides."""
        sentences = re.split(r"(?<=[.!?。\n])(?<!\w\.(?=\w))", document.body)
        plain = [
            number
            for number, each in enumerate(sentences)
            if len(each) > 15 and not re.search(r"[\[\]()]|\w\.\w|\d{3}", each)
        ]
        gone = self._random.choice(plain[1:]) if len(plain) > 2 else None
        return "".join(each for number, each in enumerate(sentences) if number != gone)

    def _padded(self, document: Document, lines: int) -> str:
        random = self._random
        source = self._prose if lines > 10 and self._prose and random.random() < 0.5 else self._lines[document.language]
        start = random.randrange(len(source))
        padding = list(source[start : start + lines]) if source is self._prose else random.choices(source, k=lines)
        if lines > 10 and random.random() < 0.6:
            brand = random.choice(_BRAND_LINKS)
            padding += [
                f"[{label}](https://www.{brand}.com/{label.split()[0].lower()})"
                for label in random.sample(_SMALL_PRINT, 4)
            ]
        cut = random.choice([0, 0, random.randrange(lines)]) if lines > 10 else 0
        return "\n".join([*padding[:cut], document.body, *padding[cut:]])
