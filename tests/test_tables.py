import io
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_helpers import as_csv, both_classes, write, write_zip

from pdfvet.errors import TableError
from pdfvet.features import COLUMNS, PAPER_COLUMNS
from pdfvet.lab import datasets
from pdfvet.tables import read_labelled, read_table, stream_table
from pdfvet.tables.cells import decimal_mark, parse_number, texts
from pdfvet.tables.sheets import read_sheets
from pdfvet.tables.writer import known_columns, write_tables

ROWS = both_classes(4)
ROWS[0] |= {"pdfsize": 1268.741, "obj": 1234}
CLEAN = as_csv(ROWS)
HEADER, *LINES = CLEAN.splitlines()
EXPECTED = [[row[column] for column in PAPER_COLUMNS] for row in ROWS]


@pytest.fixture
def read(tmp_path):
    def read_text(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read_text


def known(table, index=0):
    return {column: value for column, value in zip(COLUMNS, table.rows[index], strict=True) if not np.isnan(value)}


SAVED_FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234").replace("1268", "1.268"),
    "thousands commas": CLEAN.replace("1234", '"1,234"'),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "upper case": CLEAN.upper().replace("TITLE CHARACTERS", "Title_Characters"),
    "spaces": CLEAN.replace(",", " , "),
    "title rows": f"sep=,\nExport of May, all files\n\n{CLEAN}",
    "empty rows": "\n".join([HEADER, "", *LINES[:3], "," * 21, "  ", ",,", *LINES[3:], "", ""]),
    "notes": "\n".join([f"note,{HEADER}", *(f'"two\nlines, ""quoted""",{line}' for line in LINES)]),
    "latin-1 names": "\n".join([f"file,{HEADER}", *(f"é.pdf,{line}" for line in LINES)]).encode("latin-1"),
    "scientific": as_csv([{name: f"{value:.6E}" for name, value in row.items()} for row in ROWS]),
    "label words": as_csv(
        [row | {"class": " Malicious" if row["class"] else "BENIGN", "Evasive": "no"} for row in ROWS]
    ),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_table_as_people_save_it_reads_the_same(read, form):
    table = read(SAVED_FORMS[form])
    assert table.rows[:, :20].tolist() == EXPECTED
    assert table.malicious.tolist() == [1] * 4 + [0] * 4
    assert table.evasive.tolist() == [0] * 8
    assert not table.remarks()


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("abc", "'abc' is not a number"), ("", "is empty"), ("NaN", "is empty"), ("inf", "'inf' is not a number"),
     ("-1", "'-1' is negative"), ("3(1)", "'3(1)' is not a number"), ("#DIV/0!", "'#DIV/0!' is not a number")],
)  # fmt: skip
def test_an_unreadable_cell_is_named_with_the_row_that_a_spreadsheet_shows(read, cell, cause):
    header, *lines = as_csv([*ROWS[:2], ROWS[2] | {"JS": cell}, *ROWS[3:]]).splitlines()
    table = read("\n".join(["Title", header, "", *lines]))
    assert [(problem.row, problem.column, problem.cause) for problem in table.left_out] == [(6, "JS", cause)]
    assert table.rows[:, :20].tolist() == EXPECTED[:2] + EXPECTED[3:]
    assert "Left out 1 of 8 rows:" in table.remarks()


@pytest.mark.parametrize("cell", ["1.234", "1,234"])
def test_a_count_that_could_be_read_two_ways_is_not_guessed(read, cell):
    table = read(f"pdfsize;obj;JS\n9.432;{cell};0\n9.432;7;0\n", required=())
    assert "ambiguous" in table.left_out[0].cause
    assert known(table) == {"pdfsize": 9.432, "obj": 7, "JS": 0}


def test_a_row_of_totals_is_no_record(read):
    table = read("file,pdfsize,obj,JS\na,1,2,0\nb,3,4,1\nTotal,4,6,1\n", required=())
    assert len(table) == 2
    assert "row 4 is a row of totals" in str(table.left_out[0])


def test_rows_keep_their_numbers_across_blocks(tmp_path):
    kinds = np.random.default_rng(0).choice(["good", "short", "empty"], 60_000, p=[0.9, 0.05, 0.05])
    kinds[[0, -1]] = "short"
    forms = {"good": "{},1,1," + "é€" * 25, "short": "{},é", "empty": ""}
    path = tmp_path / "long.csv"
    path.write_text(
        "\n".join(["obj,JS,pages,note", *(forms[kind].format(n) for n, kind in enumerate(kinds, 2))]), "cp1252"
    )
    batches = list(stream_table(path, required=()))
    assert sum(len(batch.rows) > 0 for batch in batches) > 1
    numbers, usable, rows = (
        np.concatenate([getattr(b, part) for b in batches]) for part in ("numbers", "usable", "rows")
    )
    assert numbers.tolist() == (np.flatnonzero(kinds != "empty") + 2).tolist()
    assert numbers[~usable].tolist() == (np.flatnonzero(kinds == "short") + 2).tolist()
    assert rows[usable, COLUMNS.index("obj")].tolist() == numbers[usable].tolist()


def test_columns_that_are_not_required_may_be_absent_or_empty(read):
    assert known(read("pdfsize,obj,JS\n1.5,,2\n", required=("pdfsize",))) == {"pdfsize": 1.5, "JS": 2}


def test_a_row_needs_its_label_but_not_its_evasion_label(read):
    table = read(as_csv([ROWS[0] | {"class": ""}, ROWS[1] | {"class": "2"}, ROWS[2] | {"Evasive": ""}, ROWS[3]]))
    assert [problem.cause for problem in table.left_out] == ["has no label", "'2' is no malicious label: write 1 or 0"]
    assert np.array_equal(table.evasive, [np.nan, 0], equal_nan=True)


def test_an_empty_label_column_is_no_label(tmp_path):
    path = write(tmp_path / "t.csv", [row | {"class": ""} for row in ROWS])
    assert len(read_table(path)) == 8
    with pytest.raises(TableError, match="has no labels"):
        read_labelled(path)


def test_pdfrate_layout(read):
    table = read("class,size,count_page,count_action,count_action_obs,count_js_obs\nTRUE,1500,2,3,4,5\n", required=())
    assert known(table) == {"pdfsize": 1.5, "pages": 2, "OpenAction": 3, "OBS_OpenAction": 4, "OBS_JS": 5}
    assert (table.layout, table.malicious.tolist()) == ("PDFrate", [1])


def test_evasive_pdfmal_layout(read):
    table = read(
        "pdfsize,metadata size,pages,images,header,pageno,JS,AA,OpenAction,launch,Class\n"
        "8,180,9,-1,%PDF-1.3,2,3(1),2(1),1,1(1),Malicious\n"
        "8,180,9,0,a,2,-1,0,0,0,Benign\n"
        "8,180,9,0,occured***,list,1,0,0,0,Benign\n",
        required=("JS",),
    )
    assert known(table) == {
        **{"pdfsize": 8, "pages": 2, "JS": 2, "OBS_JS": 1},
        **{"OpenAction": 2, "OBS_OpenAction": 1, "AA": 2, "Launch": 1},
    }
    assert [(problem.row, problem.column) for problem in table.left_out] == [(3, "JS"), (4, "pageno")]


def test_rit_layout_leaves_uncounted_columns_unknown_or_says_that_they_are_zero(read):
    text = "pdfsize,pages,title length,pdf_ver,page_command,AA,OpenAction,Acroform,Label\n243,9,11,1.6,7,1,1,0,0\n"
    assert known(read(text, required=())) == {
        "pdfsize": 243,
        "pages": 7,
        "title characters": 11,
        "OpenAction": 2,
        "AA": 1,
    }
    table = read(text, required=("OBS_JS", "Acroform"))
    assert known(table)["OBS_JS"] == known(table)["Acroform"] == 0
    assert table.remarks() == ["RIT-PDFMal-2026 does not count OBS_JS, Acroform: taken as 0."]


def test_susject_layout(read):
    table = read("label,size,/Page,/JavaScript,/AA,/OpenAction,/URI\n1,2500.0,3.0,1.0,1.0,1.0,30.0\n", required=())
    assert known(table) == {"pdfsize": 2.5, "pages": 3, "Javascript": 1, "OpenAction": 2, "AA": 1, "URI": 30}


def test_a_zip_gives_all_its_tables_or_one(tmp_path):
    path = write_zip(tmp_path / "t.zip", first=ROWS[:3], second=ROWS[3:])
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("README.txt", "about")
        archive.writestr("__MACOSX/._first.csv", "\0")
    assert read_table(path).rows[:, :20].tolist() == EXPECTED
    assert read_table(path, member="second.csv").rows[:, :20].tolist() == EXPECTED[3:]


def test_parquet_cells_of_any_type(tmp_path):
    columns = {
        "pdfsize": pa.array([1.5, 2.5, None]),
        "obj": pa.array([3, 4, 5], pa.uint8()),
        "JS": pa.array(["1", "x", "1"]).dictionary_encode(),
        "pages": pa.nulls(3),
        "class": [True, False, False],
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet", required=("pdfsize",))
    assert (known(table), table.malicious.tolist()) == ({"pdfsize": 1.5, "obj": 3, "JS": 1}, [1])
    assert [(problem.row, problem.column) for problem in table.left_out] == [(2, "JS"), (3, "pdfsize")]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_what_is_written_reads_back(read, tmp_path, name):
    table = read(as_csv([ROWS[0] | {"pages": "", "Evasive": ""}, *ROWS]), required=())
    write_tables(tmp_path / name, [table.take(np.arange(2)), table.take(np.arange(2, 9))], known_columns(table))
    again = read_table(tmp_path / name, required=())
    for part in ("rows", "malicious", "evasive"):
        assert np.array_equal(getattr(again, part), getattr(table, part), equal_nan=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "a header and no rows"),
        ("\n".join(LINES), "found no header row"),
        (CLEAN.replace("endobj", "other"), "missing the column 'endobj'"),
        (CLEAN.replace("Evasive", "js"), "2 columns are called 'JS'"),
        (f"{HEADER}\n1,2\n", "row 2 has 2 cells where the header has 22"),
        (CLEAN.encode("utf-16"), "not UTF-16"),
        (b"PK\x03\x04 cut short", "is damaged"),
        (b"PAR1 cut short", "is damaged"),
        (f'{HEADER}\n{LINES[0][:-1]}"0\n{LINES[1]}\n', "a quote in row 2 is never closed"),
        (b"%PDF-1.7", "is no table"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(TableError, match=message):
        read(content)


def test_any_table_can_be_read_from_a_stream():
    stream = io.BytesIO(b"Labels\nSHA 256;Note\n ab ;x\n")
    stream.name = "upload"
    cells = [
        texts(block.columns[sheet.find("sha256")])
        for sheet in read_sheets(stream, lambda keys: "sha256" in keys, "a hash")
        for block in sheet.blocks
    ]
    assert cells[0] == ["ab"]


@given(st.integers(0, 10**10), st.sampled_from([(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ",")]))
def test_a_number_reads_back_in_any_spelling(hundredths, marks):
    text = f"{hundredths / 100:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]})
    assert parse_number(text, decimal_mark([text])) == hundredths / 100


@given(
    st.sampled_from(["csv", "zip", "parquet"]), st.lists(st.tuples(st.floats(0, 1), st.binary(max_size=3)), max_size=4)
)
def test_damage_gives_rows_or_a_table_error(tmp_path, kind, edits):
    path = tmp_path / f"t.{kind}"
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist(ROWS), path)
    else:
        write_zip(path, t=ROWS) if kind == "zip" else write(path, ROWS)
    data = bytearray(path.read_bytes())
    for place, junk in edits:
        at = int(place * len(data))
        data[at : at + len(junk)] = junk
    path.write_bytes(data)
    try:
        assert (read_table(path).rows[:, :20] >= 0).all()
    except TableError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize(
    ("name", "layout", "rows", "left_out"),
    [("trad2023", "paper", 40_706, 0), ("pdfrate", "PDFrate", 400, 0), ("cic2022", "Evasive-PDFMal2022", 8_480, 1_546),
     ("rit2026", "RIT-PDFMal-2026", 24_337, 0), ("susject", "SUSject", 27_349, 0)],
)  # fmt: skip
def test_the_published_tables(data_dir, name, layout, rows, left_out):
    table = datasets.load(name, data_dir, required=("pdfsize",) if name == "susject" else PAPER_COLUMNS)
    assert (table.layout, len(table.labels), len(table.left_out)) == (layout, rows, left_out)
