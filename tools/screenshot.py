"""Remake the README's picture of the web page: PYTHONPATH=benchmarks python -m tools.screenshot"""

import io
import shutil
from pathlib import Path

from load_servers import pdfvet_server
from PIL import Image
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parent.parent


def main() -> None:
    """Explain examples/lure.pdf in Chromium, and save what the window shows."""
    with pdfvet_server("-j", 1) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1180, "height": 660})
        page.goto(server.url)
        page.set_input_files("#files", [ROOT / "examples" / name for name in ("lure.pdf", "ticket.pdf")])
        page.locator(".report img").first.evaluate("image => image.decode()")
        picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    picture.save(ROOT / "docs" / "explained-lure.webp", quality=90, method=6)


if __name__ == "__main__":
    main()
