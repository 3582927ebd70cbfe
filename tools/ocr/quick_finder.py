"""Train the quick finder on the full one's answers: `python -m tools.ocr.quick_finder FONT_FOLDER PDF_FOLDER...`.

It learns from pieces of real pages, with more words written over them. NOTICE.md says which.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from random import Random

import numpy as np
import pypdfium2
import torch
import typer
from PIL import Image, ImageOps
from torch import nn

from pdfvet.pages.ocr import engine
from pdfvet.pages.sheet import Pixels
from tools.ocr import fitting
from tools.ocr.samples import SIZE, Typesetter, worn

_PIECE, _CROP, _BATCH = 320, 160, 12  # pixels that the full finder and the learner see at once
_PAGES, _LARGEST_FILE = 2, 3 << 20


class _Finder(nn.Module):
    """Looks at an eighth and a sixteenth of the picture's size, and draws the map at half of it."""

    def __init__(self) -> None:
        super().__init__()
        layer = fitting.convolution
        self.quarter = layer(1, 16, (7, 7), (4, 4))
        self.eighth = nn.Sequential(layer(16, 32, (3, 3), (2, 2)), fitting.Residual(layer(32, 32, (3, 3))))
        self.sixteenth = nn.Sequential(
            layer(32, 48, (3, 3), (2, 2)),
            fitting.Residual(layer(48, 48, (3, 3))),
            fitting.Residual(layer(48, 48, (3, 3), spread=2)),
            nn.Conv2d(48, 32, 1),
            nn.Upsample(scale_factor=2),
        )
        self.back = nn.Sequential(layer(32, 32, (3, 3)), nn.Conv2d(32, 16, 1), nn.Upsample(scale_factor=2))
        self.draw = nn.Sequential(layer(16, 16, (3, 3)), nn.Conv2d(16, 4, 1), nn.PixelShuffle(engine.COARSE))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        quarter = self.quarter(pixels)
        eighth = self.eighth(quarter)
        scores: torch.Tensor = self.draw(quarter + self.back(eighth + self.sixteenth(eighth)))
        return scores


def train(fonts: Path, documents: list[Path], steps: int = 14_000) -> None:
    """Write the network into the package."""
    random = Random(0)
    torch.manual_seed(0)
    typesetter = Typesetter([fonts], random)
    pieces = [_varied(piece, typesetter) for piece in _pieces(documents, random)]
    examples = [(piece, engine.line_map(piece).astype(np.float16)) for piece in pieces]
    print(f"{len(examples):,} pieces", flush=True)
    network = _Finder()

    def next_loss() -> torch.Tensor:
        pixels, wanted = zip(*(_cropped(*random.choice(examples), random) for _ in range(_BATCH)), strict=True)
        scores = network(torch.from_numpy(np.stack(pixels))[:, None])
        return nn.functional.binary_cross_entropy_with_logits(
            scores[:, 0].float(),
            torch.from_numpy(np.stack(wanted)).float(),
            pos_weight=torch.tensor(1.3),  # a line that is missed costs more than one that is read in vain
        )

    fitting.fit(network, steps, next_loss)
    fitting.save(nn.Sequential(network, nn.Sigmoid()), engine.QUICK_FINDER, {2: "height", 3: "width"})


def _pieces(folders: list[Path], random: Random) -> Iterator[Image.Image]:
    """Yield squares of the first pages that are not blank, more of them from pages with pictures."""
    paths = sorted(path for folder in folders for path in folder.rglob("*.pdf") if path.stat().st_size < _LARGEST_FILE)
    for path in paths:
        with suppress(pypdfium2.PdfiumError), pypdfium2.PdfDocument(path) as pdf:
            for page in (pdf[index] for index in range(min(len(pdf), _PAGES))):
                scale = random.uniform(850, 1500) / max(page.get_size())
                picture = page.render(scale, grayscale=True).to_pil().convert("L")
                has_picture = any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
                for _ in range(12 if has_picture else 3):
                    left, top = (random.randint(0, max(side - _PIECE, 0)) for side in picture.size)
                    piece = picture.crop((left, top, left + _PIECE, top + _PIECE))
                    if np.std(np.asarray(piece)) > 12:
                        yield piece


def _varied(piece: Image.Image, typesetter: Typesetter) -> Pixels:
    random = typesetter.random
    if random.random() < 0.12:  # as busy as a photograph
        noise = Image.frombytes("L", (side := random.randint(3, 70), side), random.randbytes(side * side))
        piece = Image.blend(piece, noise.resize(piece.size, Image.Resampling.BICUBIC), random.uniform(0.3, 1))
    for _ in range(random.choice([0, 0, 2, 4])):
        _write_on(piece, typesetter)
    angle = random.choices([0, random.gauss(0, 2), 90, 180, 270, random.uniform(0, 360)], [60, 22, 5, 3, 5, 5])[0]
    piece = piece.rotate(angle, Image.Resampling.BILINEAR, fillcolor=255)
    return np.asarray(worn(piece, 0.44, random).resize(piece.size) if random.random() < 0.03 else piece)


def _write_on(piece: Image.Image, typesetter: Typesetter) -> None:
    """Add a line, at times on a plain ground, as a button has it."""
    random = typesetter.random
    shrink = min(7 * 1.35 ** random.uniform(0, 7), 60) / SIZE
    ink = Image.fromarray(typesetter.line(round(random.randint(60, _PIECE) / shrink))[0])
    ink = ImageOps.scale(ink, shrink, Image.Resampling.BILINEAR)
    left, top = random.randint(-20, _PIECE - 60), random.randint(0, _PIECE - 20)
    place = (left, top, left + ink.width, top + ink.height)
    if random.random() < 0.5:
        piece.paste(random.randint(0, 255), (left - 8, top - 2, place[2] + 8, place[3] + 2))
    ground = float(np.mean(np.asarray(piece.crop(place))))
    contrast = random.uniform(35, 255) * (1 if random.uniform(60, 200) > ground else -1)
    piece.paste(round(min(max(ground + contrast, 0), 255)), place, ink)


def _cropped(piece: Pixels, wanted: np.ndarray, random: Random) -> tuple[np.ndarray, np.ndarray]:
    """Return a part of an example, in other tones. Where its lines lie does not depend on those."""
    left, top = (random.randrange(0, _PIECE - _CROP + 1, engine.COARSE) for _ in range(2))
    pixels = piece[top : top + _CROP, left : left + _CROP] / np.float32(127.5) - 1
    if random.random() < 0.4:
        contrast = random.uniform(0.3, 1)
        pixels = pixels * contrast * random.choice([1, -1]) + random.uniform(contrast - 1, 1 - contrast)
    if random.random() < 0.2:
        pixels += np.random.default_rng(random.getrandbits(32)).standard_normal(pixels.shape, np.float32) * 0.03
    left, top, side = (length // engine.COARSE for length in (left, top, _CROP))
    return pixels, wanted[top : top + side, left : left + side]


if __name__ == "__main__":
    typer.run(train)
