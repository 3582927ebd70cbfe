"""Ask a pretrained multilingual model what each piece of a word means, so that one language can teach another."""
# ruff: noqa: RUF001

import json
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pdfvet import letters
from pdfvet.models.lure.wording import LONGEST_PIECE

TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"  # Apache-2.0
_DIMENSIONS, _CLOSE = 128, 0.55
# The letters of the thirteen languages, which leaves out half of the teacher's vocabulary.
_OURS = re.compile(
    "▁?(?:[a-zàáâãäçèéêëìíîïñòóôõöùúûüßœąćęłńśźżğış]+|[а-яё]+|[\u3041-\u30ff\u4e00-\u9fff]+|[\uac00-\ud7a3]+)"
)


def meanings(cache: Path) -> tuple[list[str], NDArray[np.float32]]:
    """Return the folded pieces, commonest first, and a vector for each. A leading space marks a word's start."""
    if not cache.exists():
        pieces, vectors = _ask()
        np.savez(cache, pieces=np.array(pieces), vectors=vectors.astype(np.float16))
    with np.load(cache) as saved:
        return saved["pieces"].tolist(), saved["vectors"].astype(np.float32)


def _ask() -> tuple[list[str], NDArray[np.float32]]:
    import torch
    from huggingface_hub import hf_hub_download
    from transformers import AutoModel

    vocabulary = json.loads(Path(hf_hub_download(TEACHER, "tokenizer.json")).read_text("utf-8"))["model"]["vocab"]
    numbers: dict[str, int] = {}
    for number, (piece, _) in sorted(enumerate(vocabulary), key=lambda entry: -entry[1][1]):
        folded = letters.fold(piece)[:LONGEST_PIECE]
        if _OURS.fullmatch(piece.lower()) and (len(folded.strip()) > 2 or ord(piece[-1]) > 0x3000):
            numbers.setdefault(folded, number)
    model, start, end = AutoModel.from_pretrained(TEACHER).eval().to(torch.bfloat16), 0, 2
    tokens = torch.tensor([[start, number, end] for number in numbers.values()])
    with torch.inference_mode():
        vectors = [model(batch).last_hidden_state.float().mean(1) for batch in tokens.split(256)]
    return list(numbers), torch.cat(vectors).numpy()


def kinship(vectors: NDArray[np.float32], common: NDArray[np.intp]) -> sparse.csr_matrix:
    """Return how near in meaning each piece is to each of the common ones, with 0 for all that are not close."""
    centred = vectors - vectors.mean(0)
    spread, axes = np.linalg.eigh(centred.T @ centred)
    units = centred @ (axes[:, -_DIMENSIONS:] / spread[-_DIMENSIONS:] ** 0.25)
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    blocks = []
    for block in np.array_split(units, 64):
        near = block @ units[common].T
        rows, columns = np.nonzero(near > _CLOSE)
        blocks.append(sparse.csr_matrix(((near[rows, columns] - _CLOSE) ** 2, (rows, columns)), near.shape))
    kin = sparse.vstack(blocks)
    return sparse.diags(1 / (sparse.linalg.norm(kin, axis=1) + 0.02)) @ kin
