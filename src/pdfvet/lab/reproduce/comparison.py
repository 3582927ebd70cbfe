"""Tables 2 to 5, which compare eight learners, and the tuning that follows them."""

import warnings
from typing import Any

import numpy as np

from pdfvet.lab import learners
from pdfvet.lab.metrics import measure
from pdfvet.lab.reproduce.results import Results, Value, both_labels, rates
from pdfvet.lab.reproduce.setup import Setup, evasive_flags, inputs

LEARNERS = ("logistic", "svm-rbf", "svm-poly1", "svm-poly2", "naive-bayes", "random-forest", "adaboost", "lightgbm")
TUNINGS = (
    (learners.Learner.LIGHTGBM, "malicious on non-evasive rows"),
    (learners.Learner.LIGHTGBM, "malicious"),
    (learners.Learner.LIGHTGBM, "evasive"),
    (learners.Learner.FOREST, "evasive"),
)


def classifier(name: str, seed: int, scaler: Any = None) -> Any:
    """One of the eight learners at its defaults. Only the first four get scaled features."""
    from lightgbm import LGBMClassifier
    from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import SVC

    return {
        "logistic": make_pipeline(scaler, LogisticRegression()),
        "svm-rbf": make_pipeline(scaler, SVC()),
        "svm-poly1": make_pipeline(scaler, SVC(kernel="poly", degree=1)),
        "svm-poly2": make_pipeline(scaler, SVC(kernel="poly", degree=2)),
        "naive-bayes": MultinomialNB(),
        "random-forest": RandomForestClassifier(random_state=seed),
        "adaboost": AdaBoostClassifier(random_state=seed),
        "lightgbm": LGBMClassifier(random_state=seed).set_params(**learners.LIGHTGBM),
    }[name]


def _calls(model: Any, train: Any, labels: Any, *tests: Any) -> list[Any]:
    # The defaults are the experiment, so a solver's advice to change them is of no use.
    with warnings.catch_warnings(action="ignore"):
        model.fit(inputs(train), labels)
        return [model.predict(inputs(test)) for test in tests]


def _call_rates(labels: Any, calls: Any) -> dict[str, Value]:
    return {metric: value for metric, value in rates(measure(labels, calls)).items() if metric != "auc"}


def on_non_evasive_rows(setup: Setup, learner: str) -> Results:
    """Tables 2 and 3."""
    from sklearn.preprocessing import StandardScaler

    train, tests = setup.split.non_evasive.train, (setup.split.non_evasive.validation, setup.split.evasive.validation)
    calls = _calls(classifier(learner, setup.seed, StandardScaler()), train, train.labels, *tests)
    results = Results()
    for table, test, called in zip("23", tests, calls, strict=True):
        results.add(table, learner, "malicious", _call_rates(test.labels, called))
    return results


def on_all_rows(setup: Setup, learner: str) -> Results:
    """Tables 4 and 5. Table 5's two models are independent, so its evasion model is Table 4's."""
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler

    train, test = setup.split.train, setup.split.validation
    model, results = classifier(learner, setup.seed, MinMaxScaler()), Results()
    (evasive,) = _calls(model, train, evasive_flags(train), test)
    results.add("4", learner, "evasive", _call_rates(evasive_flags(test), evasive))
    if learner == "naive-bayes":
        # The published figures show that it got scaled features in Table 5, and only there.
        model = make_pipeline(MinMaxScaler(), model)
        (evasive,) = _calls(model, train, evasive_flags(train), test)
    (malicious,) = _calls(model, train, train.labels, test)
    results.add("5", learner, "both", both_labels((test.labels, evasive_flags(test)), (malicious, evasive)))
    return results


def tuning(setup: Setup, learner: learners.Learner, task: str) -> Results:
    """The paper's grid search for one learner and task."""
    train = setup.split.non_evasive.train if "non-evasive" in task else setup.split.train
    labels = np.asarray(evasive_flags(train) if task == "evasive" else train.labels, bool)
    tuned = learners.tune(learner, inputs(train), labels, seed=setup.seed)
    values = {f"f1 at depth {depth}": Value(100 * f1) for depth, f1 in tuned.f1_by_depth.items()}
    results = Results()
    name = "random-forest" if learner == learners.Learner.FOREST else "lightgbm"
    results.add("tuning", name, task, values | {"best depth": Value(tuned.depth)})
    return results
