import csv
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pdfvet.features import COLUMNS, PAPER_COLUMNS, extract


def row(data):
    return dict(zip(COLUMNS, extract(data), strict=True))


@pytest.mark.parametrize(
    ("data", "column", "value"),
    [
        (b"x" * 1234, "pdfsize", 1.234),
        (b"/Page /Pages /Page>", "pages", 2),
        (b"/JS/JS/JS ", "JS", 2),  # a match uses up the byte after it
        (b" endobj endobj  endobj ", "endobj", 2),
        (b"12 0 obj 1\n0\r\nobj 1 0obj", "obj", 2),
        (b"\nstream\n\nendstream\n", "stream", 1),
        (b"\nstartxref\n\nxref\n", "xref", 1),
        (b"/Title (first)/Title (a\\(b\\)\\n)", "title characters", 5),
        (b"/Title (one)\n/Title (two\nlines)", "title characters", 3),
        (b"<</Width 3/Height 4>> <</Height 4/Width 3>>\n<</Height 4\n/Width 3>>", "images", 2),
        (b"/OpenAction /AA ", "OpenAction", 2),
        (b"/J#53 /#4a#53 /JS ", "OBS_JS", 2),
        (b"/J#53 /#4a#53 /JS ", "JS", 1),
        (b"/Launch /L#61unch /Launcher ", "Launch", 2),
    ],
)
def test_definitions(data, column, value):
    assert row(data)[column] == value


WORDS = [b"/JS", b"/Page", b"endobj", b"stream", b"end", b"obj", b"xref", b"start", b" ", b"\n", b"1", b"/", b"s"]
PLAIN_DEFINITIONS = {
    "JS": rb"/JS\W",
    "pages": rb"/Page\W",
    "obj": rb"\d+\s+\d+\s+obj",
    "endobj": rb"\sendobj\s",
    "stream": rb"\Wstream\s",
    "endstream": rb"\Wendstream\s",
    "xref": rb"\Wxref\W",
}


@given(st.lists(st.sampled_from(WORDS), max_size=80).map(b"".join))
def test_counts_equal_those_of_plain_regular_expressions(data):
    found = row(data)
    assert {name: found[name] for name in PLAIN_DEFINITIONS} == {
        name: len(re.findall(pattern, data)) for name, pattern in PLAIN_DEFINITIONS.items()
    }


def test_real_files_match_the_reference_values(benign_dir):
    with (benign_dir / "paper-features.csv").open() as table:
        for expected in csv.DictReader(table):
            found = row((benign_dir / expected["file"]).read_bytes())
            assert [found[name] for name in PAPER_COLUMNS] == [float(expected[name]) for name in PAPER_COLUMNS]
