"""A model's answers for a stream of batches, as columns."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from pdfvet.models import Model
from pdfvet.tables.reader import Batch


def predictions(model: Model, batches: Iterable[Batch], threads: int) -> Iterator[tuple[Batch, pa.RecordBatch]]:
    """Score batches side by side, and give them back in order. Only a few are held at a time."""
    pending: deque[tuple[Batch, Future[pa.RecordBatch]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for batch in batches:
            pending.append((batch, pool.submit(_answers, model, batch)))
            if len(pending) > threads:
                oldest, answers = pending.popleft()
                yield oldest, answers.result()
        for batch, answers in pending:
            yield batch, answers.result()


def _answers(model: Model, batch: Batch) -> pa.RecordBatch:
    """A row for each of the batch's: null where it is unusable, or the model has no such answer."""
    usable = batch.usable
    answers = model.score(batch.rows[usable] if batch.problems else batch.rows)
    columns = {}
    for name, scores, threshold in zip(("malicious", "evasive"), answers, model.thresholds, strict=True):
        placed = np.full(len(usable), np.nan)
        if scores is not None:
            placed[usable] = scores
        unknown = np.isnan(placed)
        columns[f"{name}_score"] = pa.array(placed, mask=unknown)
        columns[name] = pa.array((placed >= (threshold or 0)).astype(np.int8), mask=unknown)
    return pa.record_batch(columns)
