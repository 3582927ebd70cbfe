"""Draw lines of words as scans, screenshots and outlines show them, to train the quick networks on."""

import io
import re
import string
from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from pdfvet.pages.ocr import alphabet
from tools.lures import corpus

SIZE, CELL, BASELINE = 40, 72, 50  # pixels: of the type, of the cell that it is drawn in, and down to its baseline
_NO_LETTERS = re.compile(r"(?i)symbol|ding|marlett|D050|_K\.|caps|hairline|OCRB[EFLX]|fixedsys|small_|system|^ms_|^cou")
_COMMON = re.compile("Liberation|Nimbus|Carlito|tahoma|DejaVu")  # these have the shapes of most office documents
_PLAIN = str.maketrans(alphabet.TWINS + "\u2013\u2014\u2018\u2019“”„·", alphabet.LATIN_TWINS + '--\'\'"""•')
_KNOWN = frozenset(alphabet.CHARACTERS)


class Face:
    """A font, with each glyph drawn once."""

    def __init__(self, path: Path) -> None:
        self._font = ImageFont.truetype(path, SIZE, layout_engine=ImageFont.Layout.BASIC)
        self.characters = frozenset(map(chr, TTFont(path, fontNumber=0, lazy=True).getBestCmap() or ()))
        self.weight = (4 if _COMMON.search(path.name) else 1) * (0.3 if re.search("It|Obl|Thin", path.name) else 1)
        self._glyphs: dict[str, tuple[np.ndarray, float]] = {}

    def glyph(self, character: str) -> tuple[np.ndarray, float]:
        """Return its ink, which begins 8 pixels before the pen, and how far the pen then moves."""
        if character not in self._glyphs:
            cell = Image.new("L", (CELL, CELL))
            ImageDraw.Draw(cell).text((8, BASELINE), character, 255, self._font, "ls")
            self._glyphs[character] = np.asarray(cell), self._font.getlength(character)
        return self._glyphs[character]


class Typesetter:
    """Sets passages of the lure model's training batches, and random strings, in the fonts of some folders."""

    def __init__(self, folders: Sequence[Path], random: Random) -> None:
        paths = sorted(path for folder in folders for path in folder.rglob("*.[ot]t[fc]"))
        self.random, self._faces = random, [Face(path) for path in paths if not _NO_LETTERS.search(path.name)]
        self._weights = [face.weight for face in self._faces]
        documents = [document for batch in corpus.BATCHES for document in corpus.read(batch)]
        self._texts: dict[str, list[str]] = {}
        for document in documents:
            self._texts.setdefault(document.language, []).append(" ".join(document.page().text.split()))

    def line(self, width: int) -> tuple[np.ndarray, str]:
        """Return the ink of as many characters as fit into a width, and how the quick reader should spell them."""
        random = self.random
        text, face = self._text_and_face()
        tracking = random.choices([0, random.uniform(-1.5, 1.5), random.uniform(1, 5)], [5, 4, 1])[0]
        spacing = random.choice([1, 1, random.uniform(0.8, 2.5)])
        ink, pen, label = np.zeros((CELL, width + CELL), np.uint8), 0.0, ""
        for character in text:
            glyph, advance = face.glyph(character)
            if pen + advance + 8 > width:
                break
            cell = ink[:, round(pen) : round(pen) + CELL]
            np.maximum(cell, glyph, out=cell)
            pen += max(advance * (spacing if character == " " else 1) + tracking, 1)
            plain = character.translate(_PLAIN)
            label += plain if plain in _KNOWN else alphabet.FOREIGN
        return ink[:, : min(round(pen), width) + 16], label.strip()

    def _text_and_face(self) -> tuple[str, Face]:
        random = self.random
        while True:
            text = self._gibberish() if random.random() < 0.25 else self._passage()
            for face in random.choices(self._faces, self._weights, k=40):
                if text and face.characters.issuperset(text):
                    return text, face

    def _passage(self) -> str:
        random = self.random
        language = random.choice([*self._texts, "en", "en", "ru", "ru"])
        text = random.choice(self._texts[language])
        start = text.find(" ", random.randrange(len(text))) + 1
        text = text[start : start + 80]
        return random.choices([text, text.upper(), text.title()], [16, 3, 1])[0]

    def _gibberish(self) -> str:
        """Strings that no knowledge of words helps with: sums, codes, addresses and rare letters."""
        random = self.random
        kinds = (
            string.digits * 3 + "00..,,--/:()+%$€£",
            string.ascii_lowercase * 2 + string.digits + "....//--@:_=?&",
            string.ascii_uppercase + string.digits,
            string.ascii_letters + string.punctuation + "«»№§°•©®¿¡\u2013\u2019“”",
            string.ascii_lowercase * 4 + alphabet.ACCENTED,
            alphabet.CYRILLIC + alphabet.TWINS,
            "αβγδεζηθλμξπρστφψωΔΘΛΣΩ",
        )
        letters = random.choices(kinds, [8, 5, 3, 3, 3, 1, 0.3], k=2)
        return " ".join("".join(random.choices(random.choice(letters), k=random.randint(1, 12))) for _ in range(12))


def worn(picture: Image.Image, shrink: float, random: Random) -> Image.Image:
    """Reduce dark words on white, and treat them as a printer, a scanner, a fax or JPEG may."""
    if random.random() < 0.4:
        picture = picture.filter(ImageFilter.BoxBlur(random.uniform(0.2, 0.6) / shrink))
    size = (max(round(picture.width * shrink), 1), max(round(picture.height * shrink), 1))
    is_rough = shrink > 0.45 and random.random() < 0.15
    picture = picture.resize(size, Image.Resampling.NEAREST if is_rough else Image.Resampling.BILINEAR)
    pixels = np.asarray(picture, np.float32) / 255
    noise = np.random.default_rng(random.getrandbits(32)).standard_normal(pixels.shape, np.float32)
    if shrink > 0.45 and random.random() < 0.35:
        pixels = (pixels + noise * random.uniform(0, 0.12) > random.uniform(0.4, 0.8)).astype(np.float32)
    else:
        pixels = pixels ** random.uniform(0.6, 2) + noise * random.choice([0, 0, 0.02, 0.05])
    dark, light = random.choice([0, random.uniform(0, 110)]), random.choice([255, random.uniform(180, 255)])
    picture = Image.fromarray((dark + pixels * (light - dark)).clip(0, 255).astype(np.uint8))
    if random.random() < 0.4:
        picture.save(encoded := io.BytesIO(), "JPEG", quality=random.randint(30, 90))
        picture = Image.open(encoded)
    return picture
