import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as reference

from pdfvet.lab.metrics import measure, threshold_at_fpr, tpr_at_fpr, wilson_interval

scored = st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0.1, 0.5, 0.7, 1])), min_size=2, max_size=40)


@given(scored)
def test_metrics_agree_with_scikit_learn(pairs):
    labels, scores = map(np.array, zip(*pairs, strict=True))
    assume(len(set(labels)) == 2)
    found, called = measure(labels, scores), scores >= 0.5
    assert found.accuracy == pytest.approx(reference.accuracy_score(labels, called))
    assert found.f1 == pytest.approx(reference.f1_score(labels, called))
    assert found.auc == pytest.approx(reference.roc_auc_score(labels, scores))
    assert found.tpr == pytest.approx(reference.recall_score(labels, called)) == 1 - found.fnr
    assert found.tnr == pytest.approx(reference.recall_score(~labels, ~called)) == 1 - found.fpr
    fpr, tpr, _ = reference.roc_curve(labels, scores, drop_intermediate=False)
    assert tpr_at_fpr(labels, scores, 0.25) == pytest.approx(tpr[fpr <= 0.25].max())


def test_rates_of_an_absent_class_are_undefined():
    found = measure([1, 1], [0.9, 0.1])
    assert math.isnan(found.fpr)
    assert found.to_dict().keys().isdisjoint({"fpr", "tnr", "auc"})
    assert found.to_dict()["tpr"] == 0.5


def test_a_threshold_allows_no_more_than_its_rate():
    scores = np.arange(1000) / 1000
    assert [(scores >= threshold_at_fpr(scores, fpr)).sum() for fpr in (0, 0.0059, 0.29, 1)] == [0, 5, 290, 1000]


@pytest.mark.parametrize(("count", "total"), [(0, 10), (3, 200), (100, 100)])
def test_the_interval_is_wilsons(count, total):
    assert wilson_interval(count, total) == pytest.approx(binomtest(count, total).proportion_ci(method="wilson"), 1e-3)
