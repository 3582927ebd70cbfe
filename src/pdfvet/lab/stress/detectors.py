"""What can be stressed: pdfvet itself, any command for files, and any Python function for rows."""

import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pdfvet.errors import PdfvetError
from pdfvet.features import PAPER_COLUMNS
from pdfvet.lab.stress.search import Scorer
from pdfvet.models import Model
from pdfvet.models.trees import Matrix
from pdfvet.pipeline import Pipeline
from pdfvet.report import Report
from pdfvet.settings import Settings

_FILES_A_RUN = 500
_SECONDS_A_RUN = 900


class Answer(NamedTuple):
    """A detector's word on a file. The genetic search breeds from the answers that sort first."""

    flagged: bool
    alarms: int = 0
    score: float = 0


FileDetector = Callable[[Sequence[bytes]], list[Answer]]


def own_detector(settings: Settings) -> FileDetector:
    """Return pdfvet as a detector of files."""
    pipeline = Pipeline(settings)

    def answer(report: Report) -> Answer:
        alarms = sum(finding.severity.harmful for finding in report.findings)
        return Answer(report.verdict.flagged, alarms, report.scores.malicious or 0)

    return lambda files: [answer(pipeline.scan(data, "")) for data in files]


@dataclass(frozen=True)
class Command:
    """A program that judges files. They take the place of `{}` in its line, or follow it. No shell is involved.

    It runs once for each file, and exit code 1 flags it. With `flagged_line` it runs once for many files, and a file is
    flagged if a line of the output holds its name and matches that regular expression.
    """

    line: str
    flagged_line: str | None = None

    def __post_init__(self) -> None:
        try:
            words = shlex.split(self.line)
            re.compile(self.flagged_line or "")
        except (ValueError, re.error) as error:
            raise PdfvetError(f"the command `{self.line}` or its pattern cannot be read: {error}") from None
        if not words or not shutil.which(words[0]):
            raise PdfvetError(f"there is no program to run in the command `{self.line}`")

    def __call__(self, files: Sequence[bytes]) -> list[Answer]:
        """Judge the files, under names that tell nothing."""
        with tempfile.TemporaryDirectory(prefix="pdfvet-stress-") as folder:
            paths = [Path(folder, f"file-{number:07}.pdf") for number in range(len(files))]
            for path, data in zip(paths, files, strict=True):
                path.write_bytes(data)
            if self.flagged_line is None:
                return [Answer(self._run([path]).returncode == 1) for path in paths]
            flagged: set[str] = set()
            for start in range(0, len(paths), _FILES_A_RUN):
                done = self._run(paths[start : start + _FILES_A_RUN])
                lines = [line for line in done.stdout.splitlines() if re.search(self.flagged_line, line)]
                if done.returncode and not lines:
                    raise PdfvetError(f"`{self.line}` exited with 1, but no line matches '{self.flagged_line}'")
                flagged.update(re.findall(r"file-\d{7}\.pdf", "\n".join(lines)))
            return [Answer(path.name in flagged) for path in paths]

    def _run(self, paths: Sequence[Path]) -> subprocess.CompletedProcess[str]:
        words = shlex.split(self.line) + ["{}"] * ("{}" not in self.line)
        arguments = [word.replace("{}", str(path)) for word in words for path in (paths if "{}" in word else paths[:1])]
        try:
            done = subprocess.run(
                arguments, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_SECONDS_A_RUN
            )
        except subprocess.TimeoutExpired:
            raise PdfvetError(f"`{self.line}` gave no answer in {_SECONDS_A_RUN} seconds") from None
        # A detector that failed has neither found nor missed anything. Python exits with 1 when it crashes.
        if done.returncode not in (0, 1) or "Traceback (most recent call last)" in done.stderr:
            said = (done.stderr or done.stdout).strip()[-500:]
            raise PdfvetError(f"`{self.line}` failed with exit code {done.returncode}:\n{said}")
        return done


def row_scorer(detector: Any) -> tuple[Scorer, float]:
    """Return the scores and the threshold of a model, a fitted classifier, or a function of a DataFrame."""
    import pandas as pd

    if isinstance(detector, Model):
        if detector.further:
            raise PdfvetError(f"the public rows lack this model's column '{detector.further[0]}': stress it on files")
        return detector.score_malicious, detector.thresholds.malicious
    judge = getattr(detector, "predict_proba", None) or getattr(detector, "predict", detector)
    if not callable(judge):
        raise PdfvetError(f"a detector of rows is a function or a fitted classifier, not a {type(detector).__name__}")
    # A classifier wants its columns in the order that it was fitted on.
    names = list(getattr(detector, "feature_names_in_", ()))
    order = names if names and set(names) <= set(PAPER_COLUMNS) else list(PAPER_COLUMNS)

    def score(rows: Matrix) -> Matrix:
        scores = np.asarray(judge(pd.DataFrame(rows[:, : len(PAPER_COLUMNS)], columns=PAPER_COLUMNS)[order]), float)
        scores = scores[:, -1] if scores.ndim == 2 else scores
        if scores.shape != (len(rows),) or np.isnan(scores).any():
            raise PdfvetError(f"the detector must return a number for each of the {len(rows):,} rows that it is given")
        return scores

    return score, 0.5
