"""Train the quick reader: `python -m tools.ocr.quick_reader FONT_FOLDER...`. NOTICE.md names the fonts."""

from pathlib import Path
from random import Random

import numpy as np
import torch
import typer
from PIL import Image
from torch import nn

from pdfvet.pages.ocr import alphabet, engine
from tools.ocr import fitting
from tools.ocr.samples import BASELINE, CELL, SIZE, Typesetter, worn

_WIDTH, _BATCH, _CHANNELS = 256, 32, 128
_CODES = {character: code for code, character in enumerate(alphabet.CHARACTERS)}


class _Likeliest(nn.Module):
    """Gives what the full reader gives: each step's likeliest character, and its probability."""

    def forward(self, scores: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        certainty, best = scores[:, :, 0].transpose(1, 2).softmax(2).max(2)
        return best, certainty


def train(fonts: list[Path], steps: int = 24_000, lines: int = 200_000) -> None:
    """Write the network into the package."""
    random = Random(0)
    torch.manual_seed(0)
    typesetter = Typesetter(fonts, random)
    examples = [_example(typesetter) for _ in range(lines)]
    network = nn.Sequential(
        fitting.convolution(1, 16, (5, 5), (2, 2)),
        fitting.convolution(16, 48, (3, 3), (2, 2)),
        fitting.convolution(48, 64, (3, 3), (2, 1)),
        nn.Conv2d(64, _CHANNELS, (4, 1)),
        *(fitting.Residual(fitting.convolution(_CHANNELS, _CHANNELS, (1, 3), spread=spread)) for spread in (1, 2, 3)),
        nn.Conv2d(_CHANNELS, len(_CODES), 1),
    )

    def next_loss() -> torch.Tensor:
        pictures, labels = zip(*random.choices(examples, k=_BATCH), strict=True)
        scores = network(torch.from_numpy(np.stack(pictures))[:, None] / 127.5 - 1)
        likelihoods = scores[:, :, 0].permute(2, 0, 1).float().log_softmax(2)
        codes = torch.tensor([_CODES[character] for label in labels for character in label])
        lengths = (len(likelihoods),) * _BATCH, tuple(map(len, labels))
        return nn.functional.ctc_loss(likelihoods, codes, *lengths, reduction="sum", zero_infinity=True) / len(codes)  # type: ignore[arg-type]

    fitting.fit(network, steps, next_loss)
    fitting.save(nn.Sequential(network, _Likeliest()), engine.QUICK_READER, {3: "width"})


def _example(typesetter: Typesetter) -> tuple[np.ndarray, str]:
    """Return a line, cut as loosely as a finder cuts it, with bits of the lines above and below."""
    random = typesetter.random
    height, stretch = SIZE * random.uniform(0.95, 1.7), random.uniform(0.85, 1.2)
    room = round(_WIDTH * height / engine.QUICK_HEIGHT / stretch)
    ink, label = typesetter.line(round(room * random.choice([1, 1, 1, 1, random.uniform(0.2, 1)])) - 24)
    sheet, margin = np.zeros((3 * CELL, room), np.uint8), random.randint(0, 8)
    sheet[CELL : 2 * CELL, margin : margin + ink.shape[1]] = ink
    baseline = CELL + BASELINE
    if random.random() < 0.3:
        shift = round(SIZE * random.uniform(1.05, 1.4))
        for offset in (shift, -shift):
            sheet[CELL + offset : 2 * CELL + offset, : ink.shape[1]] |= ink[:, ::-1]
    if random.random() < 0.1:  # an underline, or the rule of a table
        sheet[baseline + random.randint(3, 14) :][: random.randint(1, 3)] = 255
    top, slope = baseline - SIZE * random.uniform(0.2, 0.4) - height / 2, random.gauss(0, 2.5) / room
    matrix = (1, 0, 0, slope, 1, top - slope * room / 2)
    line = Image.fromarray(255 - sheet).transform((room, round(height)), Image.Transform.AFFINE, matrix)
    line = worn(line, random.uniform(10, 36) / SIZE, random)
    return engine.fitted(line, _WIDTH), label


if __name__ == "__main__":
    typer.run(train)
