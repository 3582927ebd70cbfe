"""Train the layers that read Cyrillic: `python -m tools.ocr_cyrillic`. It needs PyTorch, and takes a few minutes.

It draws made-up words in each font that fontconfig has for Russian. The shipped layers saw Debian's fonts-dejavu,
fonts-liberation, fonts-noto-cjk and fonts-open-sans.
"""

import io
import string
import subprocess
from random import Random
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from pdfvet.pages.ocr import cyrillic, engine, lines

_LINES, _EPOCHS, _BATCH, _HIDDEN = 5000, 14, 32, 256
_VOWELS, _CONSONANTS = "ооооееееаааиииууыяюэёієї", "нннттсссрррвввллккммддппббггззччййжжххшшццщщффььъ"
_OTHER_SCRIPTS = [*map(chr, range(0x3041, 0x3094)), *map(chr, range(0x30A1, 0x30F4))] * 12
_OTHER_SCRIPTS += [*map(chr, range(0x4E00, 0x9FA0, 5)), *map(chr, range(0xAC00, 0xD7A0, 7))]
_AS_LATIN = str.maketrans(cyrillic.TWINS, cyrillic.LATIN_TWINS)


def main() -> None:
    """Write the weights into the package."""
    random = Random(0)
    torch.manual_seed(0)
    listing = subprocess.check_output(["fc-list", "--format", "%{file}\n", ":lang=ru"], text=True)
    fonts = sorted(set(listing.splitlines()))
    examples = sorted((_example(random, fonts) for _ in range(_LINES)), key=lambda example: len(example[0]))
    batches = [examples[start : start + _BATCH] for start in range(0, _LINES, _BATCH)]
    first = torch.nn.Conv1d(examples[0][0].shape[1], _HIDDEN, 3, padding=1)
    second = torch.nn.Conv1d(_HIDDEN, len(cyrillic.CHARACTERS), 3, padding=1)
    layers = torch.nn.Sequential(torch.nn.Dropout(0.05), first, torch.nn.ReLU(), second)
    spread = torch.cat([shapes for shapes, _ in examples[::10]]).float().std(0)[:, None] + 1e-3
    optimizer = torch.optim.AdamW(layers.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=_EPOCHS * len(batches))
    for _ in range(_EPOCHS):
        losses = []
        for batch in random.sample(batches, len(batches)):
            shapes, labels = zip(*batch, strict=True)
            padded = torch.nn.utils.rnn.pad_sequence(list(shapes), batch_first=True).float().transpose(1, 2)
            scores = layers(padded / spread).permute(2, 0, 1).log_softmax(2)
            lengths = [torch.tensor([len(each) for each in part]) for part in (shapes, labels)]
            loss = torch.nn.functional.ctc_loss(
                scores, torch.cat(labels), lengths[0], lengths[1], reduction="sum", zero_infinity=True
            )
            optimizer.zero_grad()
            (loss / len(batch)).backward()
            optimizer.step()
            schedule.step()
            losses.append(loss.item() / len(batch))
        print(f"loss for a line: {np.mean(losses):.2f}", flush=True)
    weights: tuple[Any, ...] = (
        (first.weight / spread).permute(2, 0, 1),
        first.bias,
        second.weight.permute(2, 0, 1),
        second.bias,
    )
    np.savez_compressed(cyrillic.WEIGHTS, *(part.detach().half().contiguous().numpy() for part in weights))


def _example(random: Random, fonts: list[str]) -> tuple[torch.Tensor, torch.Tensor]:
    """Return a line's shapes and its characters. A line in an East Asian script has none."""
    if random.random() < 0.04:
        text, label = "".join(random.choices(_OTHER_SCRIPTS, k=10)), ""
        fonts = [font for font in fonts if "CJK" in font]
    else:
        text = " ".join(_word(random) for _ in range(random.randint(2, 5)))
        label = text.translate(_AS_LATIN)
        fonts = [font for font in fonts if "CJK" not in font]  # which set Cyrillic far apart
    shapes = engine.line_shapes(lines.prepared(_drawn(text, random.choice(fonts), random)))
    codes = [cyrillic.CHARACTERS.index(character) for character in label]
    return torch.from_numpy(shapes.T).half(), torch.tensor(codes, dtype=torch.long)


def _word(random: Random) -> str:
    kind, length = random.random(), random.randint(1, 10)
    if kind < 0.1:
        return "".join(random.choices(string.digits * 3 + "00000-----()+.,:/%№", k=length))
    if kind < 0.24:
        word = "".join(random.choices(string.ascii_lowercase * 2 + "aeiou...//-@:_=?", k=length + 2))
    else:
        word = "".join(random.choice(_VOWELS if random.random() < 0.4 else _CONSONANTS) for _ in range(length))
    word = random.choices([word, word.capitalize(), word.upper(), f"«{word}»"], [30, 9, 6, 1])[0]
    return word + (random.choice(",,,...:!?-") if random.random() < 0.18 else "")


def _drawn(text: str, font: str, random: Random) -> Image.Image:
    """Draw a line as a scan or a screenshot has it, cut as loosely as the finder cuts it."""
    size = 48
    face = ImageFont.truetype(font, size)
    height, margin = round(size * random.uniform(1, 1.55)), round(size * random.uniform(0.1, 0.5))
    picture = Image.new("L", (round(face.getlength(text)) + 2 * margin, height), 255)
    ImageDraw.Draw(picture).text((margin, height / 2 + size * random.uniform(0.2, 0.38)), text, 0, face, "ls")
    shrink = random.uniform(11, 36) / size
    picture = picture.filter(ImageFilter.GaussianBlur(random.uniform(0, 1)))
    picture = picture.resize((round(picture.width * shrink * random.uniform(0.9, 1.15)), round(height * shrink)))
    (ImageOps.invert(picture) if random.random() < 0.2 else picture).save(
        encoded := io.BytesIO(), "JPEG", quality=random.randint(45, 95)
    )
    return Image.open(encoded)


if __name__ == "__main__":
    main()
