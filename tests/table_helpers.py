"""Made-up feature tables, and a data folder laid out like the real one."""

import csv
import io
import zipfile

import numpy as np

from pdfvet.features import PAPER_COLUMNS
from pdfvet.tables.layouts import PDFRATE, RIT_PDFMAL


def made_up_rows(count, malicious, evasive=False, seed=0):
    """Benign files are long, malware is short with a script, and evasive rows look like the other class but for JS."""
    random = np.random.default_rng([seed, malicious, evasive])
    long = malicious == evasive
    objects = random.integers(*((60, 300) if long else (6, 20)), count)
    streams = objects // 4
    row = dict.fromkeys(PAPER_COLUMNS, np.zeros(count, int))
    row |= {"pdfsize": (objects * random.uniform(0.5, 2, count)).round(3), "pages": objects // 20 + 1}
    row |= {"obj": objects, "endobj": objects, "stream": streams, "endstream": streams}
    row |= dict.fromkeys(("xref", "trailer", "startxref"), np.ones(count, int))
    row["JS"] = row["Javascript"] = random.integers(1, 3, count) * (malicious and evasive)
    row["title characters"] = random.integers(0, 30, count) + 40 * evasive
    values = zip(*(row[column].tolist() for column in PAPER_COLUMNS), strict=True)
    return [
        {**dict(zip(PAPER_COLUMNS, cells, strict=True)), "class": int(malicious), "Evasive": int(evasive)}
        for cells in values
    ]


def both_classes(count, evasive=False, seed=0):
    return made_up_rows(count, True, evasive, seed) + made_up_rows(count, False, evasive, seed)


def as_csv(rows, separator=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=separator, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(as_csv(rows))
    return path


def write_zip(path, **members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, rows in members.items():
            archive.writestr(f"{name}.csv", as_csv(rows))
    return path


def parse(text):
    return list(csv.DictReader(io.StringIO(text)))


def in_pdfrate_layout(rows):
    return [
        {"class": "TRUE" if row["class"] else "FALSE"}
        | {names[0]: row[column] for column, names in PDFRATE.sources.items()}
        | {"size": round(row["pdfsize"] * 1000)}
        for row in rows
    ]


def in_rit_layout(rows):
    return [
        {names[0]: int(row.get(column, 0)) for column, names in RIT_PDFMAL.sources.items()}
        | {"pdf_ver": 1.4, "Label": row["class"]}
        for row in rows
    ]


def write_data_folder(folder):
    write_zip(folder / "trad2023/Training Data.zip", non_evasive=both_classes(75), evasive=both_classes(75, True))
    write_zip(folder / "rit2026/rit-pdfmal-2026.csv.zip", rit=in_rit_layout(both_classes(20, seed=1)))
    for name in ("contagio-ben", "contagio-mal", "contagio-nopdfrate", "google-ben", "virustotal-mal"):
        write(folder / f"mimicus/{name}.csv", in_pdfrate_layout(both_classes(75)))
    for name in ("mimicus_F_gdkde", "mimicus_F_mimicry", "reverse_mimicry_JSinject", "reverse_mimicry_PDFembed"):
        write(folder / f"pdfrate/{name}.csv", in_pdfrate_layout(made_up_rows(10, True, True, seed=2)))
    return folder
