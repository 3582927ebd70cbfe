"""The user's model, rules and feeds as the first worker loaded them, so that no later one depends on the disk.

A worker takes the snapshot before it is given any file. The scanner only hands it on, and never opens it.
"""

import copyreg
import io
import pickle
from typing import Any

from pdfvet.pipeline import Pipeline
from pdfvet.settings import Settings


def load(settings: Settings, snapshot: bytes) -> tuple[Pipeline, bytes]:
    """Return the pipeline, and a new snapshot if it was made from files that the user may change."""
    if snapshot:
        return pickle.loads(snapshot), b""
    pipeline = Pipeline(settings)
    if settings.rules:
        import yara_x

        copyreg.pickle(yara_x.Rules, _packed_rules)
    return pipeline, pickle.dumps(pipeline) if settings.model or settings.rules or settings.block_feeds else b""


def _packed_rules(rules: Any) -> tuple[Any, tuple[bytes]]:
    packed = io.BytesIO()
    rules.serialize_into(packed)
    return _unpacked_rules, (packed.getvalue(),)


def _unpacked_rules(packed: bytes) -> Any:
    import yara_x

    return yara_x.Rules.deserialize_from(io.BytesIO(packed))
