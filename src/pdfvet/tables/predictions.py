"""A model's answers for a stream of batches, as columns."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from pdfvet.models import Model
from pdfvet.render.safe import spreadsheet_cell
from pdfvet.tables.cells import Column
from pdfvet.tables.reader import Batch


def predictions(model: Model, batches: Iterable[Batch], threads: int) -> Iterator[tuple[Batch, dict[str, Column]]]:
    """Score batches side by side, and give them back in order. Only a few are held at a time."""
    pending: deque[tuple[Batch, Future[dict[str, Column]]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for batch in batches:
            pending.append((batch, pool.submit(_answers, model, batch)))
            if len(pending) > threads:
                oldest, answers = pending.popleft()
                yield oldest, answers.result()
        for batch, answers in pending:
            yield batch, answers.result()


def _answers(model: Model, batch: Batch) -> dict[str, Column]:
    """A row for each of the batch's: NaN where it is unusable, or the model has no such answer."""
    usable = batch.usable
    answers = model.score(np.column_stack([batch.rows, *(batch.further[name] for name in model.further)])[usable])
    columns: dict[str, Column] = {}
    for name, scores, threshold in zip(("malicious", "evasive"), answers, model.thresholds, strict=True):
        placed = np.full(len(usable), np.nan)
        if scores is not None:
            placed[usable] = scores
        columns[f"{name}_score"] = placed
        columns[name] = np.where(np.isnan(placed), np.nan, placed >= (threshold or 0))
    if batch.paths is not None:
        columns["path"] = [spreadsheet_cell(path) for path in batch.paths]
    return columns
