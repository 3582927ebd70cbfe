"""Build a folder that looks like a mailbox's PDFs: real files, browser prints, and scans of both.

The prints are the honest documents of the lure model's test batch, printed by Chromium. A fifth of the set has no text
on its first page.
"""

import argparse
import base64
import hashlib
import html
import io
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random

import pypdfium2
from PIL import Image, ImageChops
from playwright.sync_api import sync_playwright

from pdfvet.lab.inert.pages import qr_code

sys.path.insert(0, os.fspath(Path(__file__).parent.parent))
from tools.lures import corpus

_FEWEST_CHARACTERS = 50
_SCAN_DPI = 200


def has_text(data: bytes) -> bool | None:
    """Tell whether the first page has text. None if the file can't be opened."""
    try:
        return bool(pypdfium2.PdfDocument(data)[0].get_textpage().count_chars() >= _FEWEST_CHARACTERS)
    except pypdfium2.PdfiumError:
        return None


def _picture(image: Image.Image, width: int) -> str:
    image.save(output := io.BytesIO(), "PNG")
    return f'<img width={width} src="data:image/png;base64,{base64.b64encode(output.getvalue()).decode()}">'


def browser_prints(count: int, random: Random) -> Iterator[bytes]:
    documents = [document for document in corpus.read("final") if not document.is_lure]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for document in random.sample(documents, count):
            text = corpus.LINK.sub(r'<a href="\2">\1</a>', html.escape(document.body, quote=False))
            title, *lines = corpus.CODE.sub(lambda code: _picture(qr_code(code[1]), 120), text).splitlines()
            logo = _picture(Image.radial_gradient("L").resize((240, 80)), 120) if random.random() < 0.6 else ""
            font = random.choice(["serif", "sans-serif"])
            page.set_content(f"<body style='font:15px {font};margin:60px'>{logo}<h2>{title}</h2><p>{'<p>'.join(lines)}")
            yield page.pdf(format="A4")


def scanned(data: bytes, random: Random) -> bytes:
    """Up to three pages, a little askew, as a grey JPEG with noise or as a fax."""
    is_fax, sheets = random.random() < 0.4, []
    for page in list(pypdfium2.PdfDocument(data))[:3]:
        sheet = page.render(scale=_SCAN_DPI / 72, grayscale=True).to_pil().convert("L")
        sheet = sheet.rotate(random.uniform(-1, 1), Image.Resampling.BILINEAR, fillcolor=255)
        noisy = ImageChops.add(sheet, Image.effect_noise(sheet.size, 4), offset=-136)
        sheets.append(noisy.convert("1", dither=Image.Dither.NONE) if is_fax else noisy)
    sheets[0].save(output := io.BytesIO(), "PDF", resolution=_SCAN_DPI, save_all=True, append_images=sheets[1:])
    return output.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="gets the folders text/ and pictures/")
    parser.add_argument("real", type=Path, nargs="+", help="folders of real PDFs")
    parser.add_argument("--prints", type=int, default=60)
    options, random = parser.parse_args(), Random(0)
    real = sorted(path for folder in options.real for path in folder.rglob("*.pdf"))
    files = dict.fromkeys([*map(Path.read_bytes, real), *browser_prints(options.prints, random)])
    texts, pictures = ([data for data in files if has_text(data) is wanted] for wanted in (True, False))
    wanted = len(texts) // 4
    pictures = random.sample(pictures, min(wanted, len(pictures)))
    pictures += [scanned(data, random) for data in random.sample(texts, wanted - len(pictures))]
    for name, group in (("text", texts), ("pictures", pictures)):
        (options.out / name).mkdir(parents=True)
        for data in group:
            (options.out / name / f"{hashlib.sha256(data).hexdigest()[:12]}.pdf").write_bytes(data)
        print(f"{name}: {len(group):,} files")


if __name__ == "__main__":
    main()
