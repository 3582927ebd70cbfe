"""The paper's data, and its four systems on each test set: Tables 6 to 8."""

from pdfvet.features import PAPER_COLUMNS
from pdfvet.lab import prepare
from pdfvet.lab.metrics import measure
from pdfvet.lab.reproduce.results import AUTHORS_ROWS, Results, Value, both_labels, rates
from pdfvet.lab.reproduce.setup import Setup, evasive_flags, measure_systems
from pdfvet.lab.synth.generator import MALICIOUS_SHARE, class_counts, generate, misjudged
from pdfvet.lab.training import fit_system
from pdfvet.tables import Table, concatenate
from pdfvet.tables.writer import write_tables

GENERATED_FILE = "generated.parquet"


def data(setup: Setup) -> Results:
    """The sizes of the paper's tables."""
    results = Results()
    for name, task, table in (
        ("non-evasive", "published table", setup.split.non_evasive.whole),
        ("evasive", "published table", setup.split.evasive.whole),
        ("non-evasive", "rebuilt from Mimicus", prepare.merge([setup.load("mimicus")])),
    ):
        results.add("data", name, task, {"rows": Value(len(table)), "malicious rows": Value(int(table.labels.sum()))})
    return results


def table_6(setup: Setup) -> Results:
    """The four systems on the validation rows."""
    results, test = Results(), setup.split.validation
    measure_systems(results, "6", setup.systems, test, curves=True)
    for system, model in setup.systems.items():
        malicious, evasive = model.score(test.rows)
        results.add_confusion("6", f"{system}: malicious", measure(test.labels, malicious))
        if evasive is not None:
            results.add_confusion("6", f"{system}: evasive", measure(evasive_flags(test), evasive))
    return results


def components(setup: Setup) -> Results:
    """Figure 4, and the figures that the paper gives outside its tables."""
    results, split = Results(), setup.split
    evasive_only = fit_system("baseline", split.evasive.train.rows, split.evasive.train.labels, seed=setup.seed)
    models = {name: setup.systems[name] for name in ("baseline", "adversarial")} | {"evasive-only": evasive_only}
    for name, model in models.items():
        for kind, test in (("non-evasive", split.non_evasive.validation), ("evasive", split.evasive.validation)):
            metrics = measure(test.labels, model.score_malicious(test.rows))
            results.add("components", name, f"malicious on {kind} rows", rates(metrics))
            if name == "baseline":
                results.add_confusion("components", f"baseline, {kind} rows: malicious", metrics)
    test = split.validation
    calls = (scores >= 0.5 for scores in setup.systems["multilabel"].score(test.rows) if scores is not None)
    results.add("both-labels", "multilabel", "both", both_labels((test.labels, evasive_flags(test)), calls))
    return results


def _outside_test(setup: Setup, name: str, test: Table) -> Results:
    results = Results()
    measure_systems(results, name, setup.systems, test, curves=True)
    results.note(name, *test.remarks())
    return results


def table_7(setup: Setup) -> Results:
    """The four systems on the university's files."""
    return _outside_test(setup, "7", setup.load("university"))


def rit(setup: Setup) -> Results:
    """The four systems on RIT-PDFMal-2026, which the paper did not have."""
    test = setup.load("rit2026")
    results = _outside_test(setup, "rit2026", test)
    measure_systems(results, "rit2026-distinct", setup.systems, prepare.merge([test]))
    return results


def table_8_authors(setup: Setup) -> Results:
    """The four systems on the authors' generated rows."""
    return _outside_test(setup, AUTHORS_ROWS, prepare.marked(setup.load("generated"), True))


def generated_from(setup: Setup, source: Table, count: int) -> Table:
    """Generate evasive rows, in the paper's mix of classes."""
    chunks = generate(source, *class_counts(count, MALICIOUS_SHARE), epochs=setup.epochs, seed=setup.seed)
    return prepare.marked(concatenate(chunks), True)


def describe_source(source: Table) -> str:
    """Say what a generator was fitted to."""
    return f"Fitted to {source.labels.sum():,} malicious and {len(source) - source.labels.sum():,} benign rows."


def table_8(setup: Setup) -> Results:
    """The four systems on rows that are generated anew."""
    from pdfvet.lab.synth.assessment import Assessment

    evasive = setup.split.evasive.whole
    source = misjudged(setup.systems["baseline"], evasive)
    generated = generated_from(setup, source, setup.generated_rows)
    write_tables(setup.out / GENERATED_FILE, [generated], PAPER_COLUMNS)
    assessment = Assessment(source, evasive)
    assessment.add(generated)
    results = _outside_test(setup, "8", generated)
    results.note("8", describe_source(source), *assessment.summary())
    return results
