import io
from dataclasses import replace

import numpy as np
import pikepdf
import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_helpers import both_classes, made_up_rows, parse, write

from pdfvet.features import COLUMNS, KEYWORD_COLUMNS, PAPER_COLUMNS, extract
from pdfvet.lab.synth.assessment import Assessment
from pdfvet.lab.synth.generator import Generator, TooFewRowsError, generate, misjudged
from pdfvet.lab.synth.matching_pdf import NoMatchError, build
from pdfvet.models import load_model
from pdfvet.tables import read_table

PLAIN = made_up_rows(1, False)[0]


@pytest.fixture
def source(tmp_path):
    return read_table(write(tmp_path / "source.csv", both_classes(40, True)))


def as_row(values):
    return [values.get(column, np.nan) for column in COLUMNS]


def test_a_seed_fixes_the_rows_which_keep_the_sources_form(source):
    rows = source.rows[:40].copy()
    rows[::2, COLUMNS.index("pages")] = np.nan
    first, again, other = (Generator(rows, epochs=20, seed=seed).sample(300) for seed in (1, 1, 2))
    assert np.array_equal(first, again, equal_nan=True)
    assert not np.array_equal(first, other, equal_nan=True)
    assert 0 < np.isnan(first[:, COLUMNS.index("pages")]).mean() < 1
    assert np.isnan(first[:, 20:]).all()
    assessment = Assessment(source, source)
    assessment.add(replace(source, rows=np.where(np.isnan(first), source.rows[0], first), malicious=np.ones(300)))
    assert assessment.invalid_rows == 0


def test_a_class_with_too_few_rows_is_refused_before_any_fit(source):
    with pytest.raises(TooFewRowsError, match="10 benign rows, and has 3"):
        next(generate(source.take(np.arange(43)), 5, 5))


def test_the_source_is_what_the_model_gets_wrong(source):
    model = load_model("baseline")
    labels = (model.score_malicious(source.rows) >= 0.5).astype(np.int8)
    labels[[3, 50]] ^= 1
    assert misjudged(model, replace(source, malicious=labels)).rows[:, 0].tolist() == source.rows[[3, 50], 0].tolist()


def test_the_assessment_finds_broken_rows_copies_and_distance(source):
    made = source.take(np.r_[:40, 0])
    made.rows[1, COLUMNS.index("obj")] += 0.5
    made.rows[2, COLUMNS.index("xref")] = 9
    assessment = Assessment(source, source)
    assessment.add(made)
    summary = "\n".join(assessment.summary())
    for text in (
        "39 of 41 rows are valid",
        "obj: whole number",
        "xref: less",
        "1 rows (2.4%) repeat",
        "39 (95.1%) equal",
    ):
        assert text in summary
    assert max(assessment.distances(1).values()) < 0.05
    made.rows[:, 0] += 10_000
    far = Assessment(source, source)
    far.add(made)
    assert far.distances(1)["pdfsize"] == 1


@given(
    st.fixed_dictionaries(
        {column: st.integers(0, 12) for column in PAPER_COLUMNS}
        | {"pdfsize": st.integers(9000, 40_000).map(lambda size: size / 1000), "obj": st.integers(4, 40)}
        | dict.fromkeys(("startxref", "stream", "endstream", "OpenAction"), st.integers(1, 12)),
        optional=dict.fromkeys(KEYWORD_COLUMNS, st.integers(0, 1)),
    )
)
def test_a_matching_pdf_has_the_rows_features_and_is_valid(values):
    data = build(as_row(values))
    found = dict(zip(COLUMNS, extract(data), strict=True))
    assert {column: found[column] for column in values} == values
    with pikepdf.open(io.BytesIO(data), attempt_recovery=False) as pdf:
        assert pdf.check_pdf_syntax() == []
        assert len(pdf.pages) == len(pypdfium2.PdfDocument(data)) > 0


def test_a_matching_pdf_holds_real_objects_and_an_empty_script():
    values = PLAIN | {"pages": 3, "images": 2, "title characters": 5, "JS": 1, "Javascript": 1, "OpenAction": 1}
    with pikepdf.open(io.BytesIO(build(as_row(values)))) as pdf:
        assert (len(pdf.pages), len(pdf.pages[0].Resources.XObject), len(str(pdf.docinfo.Title))) == (3, 2, 5)
        assert (pdf.trailer.Size - 1, str(pdf.Root.OpenAction.JS)) == (values["obj"], "//inert")


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"startxref": 0}, "startxref"), ({"obj": 2}, "too few objects"), ({"xref": 0, "stream": 0}, "xref table"),
     ({"pdfsize": 0.3}, "too small"), ({"obj": 1e12}, "too small"), ({"pdfsize": 1e9}, "limit"), ({"JS": 0.5}, "whole"),
     ({"AA": 2}, "contradict")],
)  # fmt: skip
def test_a_row_without_a_pdf_gets_the_reason(change, reason):
    with pytest.raises(NoMatchError, match=reason):
        build(as_row(PLAIN | change))


def test_synthesize_writes_rows_and_their_pdfs(cli, tmp_path):
    table, out, pdfs = write(tmp_path / "t.csv", both_classes(30, True)), tmp_path / "made.csv", tmp_path / "pdfs"
    done = cli("synthesize", table, "--all-rows", "--rows", 20, "--epochs", 5, "--out", out, "--pdfs", pdfs)
    assert "20 of 20 rows are valid" in done.stderr
    assert "PDFs: 20 of 20 rows" in done.stderr
    made = read_table(out)
    assert (made.malicious.tolist(), made.evasive.tolist()) == ([1] * 18 + [0] * 2, [1] * 20)
    assert [list(extract(path.read_bytes())[:20]) for path in sorted(pdfs.glob("*.pdf"))] == made.rows[:, :20].tolist()
    assert "exists" in cli("synthesize", table, "--out", out).stderr


def test_pdfs_for_given_rows_are_accounted_for_and_overwrite_nothing(cli, tmp_path):
    table = write(tmp_path / "t.csv", [PLAIN | {"startxref": 0}, PLAIN | {"obj": "x"}, PLAIN])
    arguments = ("synthesize", table, "--as-given", "--pdfs", tmp_path / "pdfs")
    assert "1 of 3 rows (33.3%)" in cli(*arguments).stderr
    manifest = parse((tmp_path / "pdfs/manifest.csv").read_text())
    assert [(row["file"], row["why_no_file"]) for row in manifest] == [
        ("", "a valid PDF has a startxref"),
        ("", "the row cannot be read"),
        ("row-000003.pdf", ""),
    ]
    assert "is not empty" in cli(*arguments).stderr
