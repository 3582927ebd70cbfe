"""The paper's four systems as scikit-learn estimators, around any classifier."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import _safe_indexing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from pdfvet.features.columns import column_key
from pdfvet.lab import learners
from pdfvet.lab.training import PAPER_SETTINGS, tasks
from pdfvet.models.model import EVASIVE, MALICIOUS, ROUTED
from pdfvet.models.trees import Matrix
from pdfvet.tables.layouts import LABEL_COLUMNS

_NO_FEATURES = {"path", *LABEL_COLUMNS["malicious"], *LABEL_COLUMNS["evasive"]}


class _System(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    system: ClassVar[str]

    def __init__(self, classifier: Any = None) -> None:
        self.classifier = classifier

    def fit(self, X: Any, y: Any, evasive: Any = None) -> Self:
        """Fit a copy of the classifier (by default the paper's LightGBM) for each of the system's models.

        `y` has two classes, and the one that sorts last is malicious. `evasive` is 1, 0 or NaN for each row; by
        default it is a DataFrame's column `Evasive`. Label columns and `path` are never used as features.
        """
        if isinstance(X, pd.DataFrame):
            keys = {column_key(str(name)): name for name in X.columns}
            evasive = X[keys["evasive"]] if evasive is None and "evasive" in keys else evasive
            X = X.drop(columns=[name for key, name in keys.items() if key in _NO_FEATURES])
        X, y = self._checked(X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(X, y, evasive)
        check_classification_targets(y)
        self.classes_, malicious = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(f"Only binary classification is supported, and y has {len(self.classes_)} classes")
        template = self.classifier
        if template is None:
            template = learners.classifier(learners.Learner.LIGHTGBM, *PAPER_SETTINGS[self.system])
        self.models_ = {
            part: clone(template).fit(_safe_indexing(X, chosen), labels[chosen].astype(int))
            for part, (chosen, labels) in tasks(self.system, malicious, evasive, least=1).items()
        }
        return self

    def predict_proba(self, X: Any) -> Matrix:
        """Return each row's chances of being benign and malicious."""
        X = self._known_columns(X)
        scores = _scores(self.models_[MALICIOUS], X)
        if ROUTED in self.models_:
            scores = np.where(_scores(self.models_[EVASIVE], X) >= 0.5, _scores(self.models_[ROUTED], X), scores)
        return np.column_stack([1 - scores, scores])

    def predict(self, X: Any) -> Any:
        """Return each row's class."""
        malicious = self.predict_proba(X)[:, 1] >= 0.5
        return self.classes_[malicious.astype(int)]

    def _known_columns(self, X: Any) -> Any:
        check_is_fitted(self)
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            if missing := [name for name in self.feature_names_in_ if name not in X]:
                raise ValueError(f"the rows lack columns that the system was fitted on: {', '.join(missing)}")
            X = X[list(self.feature_names_in_)]
        return self._checked(X, reset=False)

    def _checked(self, X: Any, *, reset: bool) -> Any:
        # A DataFrame stays one, for classifiers that pick columns by name.
        frame = isinstance(X, pd.DataFrame)
        return validate_data(self, X, reset=reset, skip_check_array=frame, ensure_all_finite="allow-nan")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class, tags.input_tags.allow_nan = False, True
        return tags


class _WithEvasionModel(_System):
    def predict_evasive_proba(self, X: Any) -> Matrix:
        """Return each row's chances of being plain and evasive."""
        X = self._known_columns(X)
        scores = _scores(self.models_[EVASIVE], X)
        return np.column_stack([1 - scores, scores])

    def predict_evasive(self, X: Any) -> Any:
        """Return 1 for each row that tries to evade, and 0 for the others."""
        return (self.predict_evasive_proba(X)[:, 1] >= 0.5).astype(int)


class BaselineSystem(_System):
    """The paper's baseline: a malware model that is fitted on the non-evasive rows only."""

    system = "baseline"


class AdversarialSystem(_System):
    """The paper's Approach 1: a malware model that is fitted on all rows."""

    system = "adversarial"


class HierarchicalSystem(_WithEvasionModel):
    """The paper's Approach 2: an evasion model routes each row to one of two malware models."""

    system = "hierarchical"


class MultilabelSystem(_WithEvasionModel):
    """The paper's Approach 3: independent malware and evasion models."""

    system = "multilabel"


def _scores(model: Any, X: Any) -> Matrix:
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X)[:, 1], float)
    return np.asarray(expit(model.decision_function(X)) if hasattr(model, "decision_function") else model.predict(X))
