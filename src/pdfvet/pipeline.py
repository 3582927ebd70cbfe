"""The pipeline for one PDF, in the calling process."""

import hashlib
from collections.abc import Callable, Sequence

from pdfvet.document import is_pdf
from pdfvet.features import extract
from pdfvet.models import load_model
from pdfvet.report import Explanation, Report, Unread, Verdict
from pdfvet.settings import Settings


class Pipeline:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.model = load_model(settings.system, settings.model)

    def warm(self) -> None:
        """Do the one-time work now, so that forked workers inherit it."""
        extract(b"%PDF-")

    def scan(
        self, data: bytes, path: str, *, passwords: Sequence[str] = (), interim: Callable[[Report], None] | None = None
    ) -> Report:
        digest, info = hashlib.sha256(data).hexdigest(), self.model.info
        if not is_pdf(data):
            return Report.unscannable(path, Unread.NOT_PDF, "The file is not a PDF.", info, digest, len(data))
        row = extract(data)
        scores, thresholds = self.model.score_row(row), self.model.thresholds
        verdict = Verdict.MALICIOUS if (scores.malicious or 0) >= thresholds.malicious else Verdict.CLEAN
        evasive = None if scores.evasive is None or thresholds.evasive is None else scores.evasive >= thresholds.evasive
        reason = f"The model scores it {scores.malicious:.2f}."
        return Report(path, digest, len(data), verdict, reason, evasive, info, scores, features=row)

    def explain(self, data: bytes, path: str, *, passwords: Sequence[str] = ()) -> Explanation:
        return Explanation(self.scan(data, path, passwords=passwords))
