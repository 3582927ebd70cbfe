"""Fit the paper's hierarchical system around extremely randomised trees, and attack it.

Usage: python examples/research.py [DATA]. Without a data folder, the data sets are downloaded.
"""

import sys

from sklearn.ensemble import ExtraTreesClassifier

from pdfvet.lab.bench import HierarchicalSystem, load_split, stress_rows

data = sys.argv[1] if len(sys.argv) > 1 else None
train, test = load_split(data, twin_free=True)

system = HierarchicalSystem(ExtraTreesClassifier(30, random_state=0))
system.fit(train, train["class"], evasive=train["Evasive"])

print(f"Accuracy on rows with no twin in training: {system.score(test, test['class']):.1%}")
print(stress_rows(system, data, rows=200, queries=50))
