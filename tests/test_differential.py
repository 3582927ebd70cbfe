"""A short seeded run of tools/differential."""

import shutil
from collections import Counter

import pytest

from tools.differential.behaviours import KINDS
from tools.differential.dice import Dice
from tools.differential.trial import Seen, Trial
from tools.differential.variants import Variant

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("mutool", "pdfinfo"))), reason="needs mupdf-tools and poppler-utils"
)


def test_no_reader_finds_a_marker_in_a_clean_file():
    trial = Trial()
    assert [(miss.dice.seed, miss.readers) for miss in trial.misses([Dice(seed) for seed in range(700)])] == []
    assert not trial.verdicts["crash"]
    assert trial.verdicts["unscannable"] < 0.15 * trial.verdicts.total()


def test_every_reader_sees_markers_and_every_marker_is_seen():
    seen = Trial().seen([(dice, Variant(dice)) for dice in map(Dice, range(60))])
    readers = Counter(reader for each in seen for reader in each.readers)
    assert min(readers[name] for name in ("PDFium", "qpdf", "Poppler", "MuPDF")) >= 10
    assert {each.variant.kind for each in seen} == set(KINDS)


def test_a_miss_is_shrunk_to_the_quirks_that_it_needs():
    class BlindToEncryption(Trial):
        def misses(self, throws, *, is_counted=True):
            variants = [(dice, Variant(dice)) for dice in throws]
            return [Seen(dice, variant, ["any"]) for dice, variant in variants if b"ncrypt" in variant.data]

    trial = BlindToEncryption()
    misses = trial.misses([Dice(seed) for seed in range(20)])
    assert any(len(miss.dice.used) > 5 for miss in misses)
    assert {quirk for miss in trial.shrunk(misses) for quirk in miss.dice.used} == {("encryption", 1)}
