"""Save a file's scripts and attachments, so that nothing about them can run or escape the folder."""

import hashlib
import os
import re
from pathlib import Path

from pdfvet.explanation import Explanation

_NAME_LENGTH = 60


def save_evidence(explanation: Explanation, folder: Path) -> list[Path]:
    """Each name starts with the content's hash, and ends in .txt or .bin. Existing files are left as they are."""
    contents = [
        (f"{label}.js.txt", source.encode("utf-8", "backslashreplace"))
        for script in explanation.scripts
        for label, source in [("script", script.source), *(("unpacked", layer) for layer in script.unpacked)]
    ]
    for file in explanation.report.indicators.attachments:
        name = re.sub(r"[^A-Za-z0-9-]+", "_", file.name)[-_NAME_LENGTH:]
        contents.append((f"{name}.bin", explanation.attachments[file.sha256]))
    folder.mkdir(parents=True, exist_ok=True)
    saved = {folder / f"{hashlib.sha256(data).hexdigest()[:16]}-{name}": data for name, data in contents}
    for path, data in saved.items():
        if not os.path.lexists(path):
            with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as output:
                output.write(data)
    return list(saved)
