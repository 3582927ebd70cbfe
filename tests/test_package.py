import ast
import json
import shutil
import subprocess
import sys
import zipfile

import pytest
from conftest import ROOT
from pdf_helpers import document

SOURCE = ROOT / "src" / "pdfvet"
# A package or module may import only from those before it.
LAYERS = [
    *(
        "version",
        "errors",
        "endings",
        "schema",
        "report",
        "settings",
        "limits",
        "atomic",
        "matching",
        "memory",
        "letters",
        "markup",
        "hosts",
        "urls",
    ),
    *("pdf", "features", "javascript", "pages", "unpack", "facts", "models", "judge"),
    *("explanation", "jobs", "outcome", "pipeline", "workers", "scanner", "cluster"),
    *("disarm", "render", "results", "tables", "review", "lab", "serve", "cli"),
]


def test_the_wheel_scans_on_its_own(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT], check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site := tmp_path / "site")
    shutil.copy(ROOT / "examples" / "lure.pdf", site)
    packed = {path.relative_to(site / "pdfvet") for path in (site / "pdfvet").rglob("*") if path.is_file()}
    files = (path for path in SOURCE.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    assert packed == {path.relative_to(SOURCE) for path in files}
    program = "import pdfvet; print(pdfvet.__file__, pdfvet.scan('lure.pdf').verdict)"
    done = subprocess.run([sys.executable, "-c", program], cwd=site, capture_output=True, text=True)
    assert done.stdout.split() == [str(site / "pdfvet" / "__init__.py"), "suspicious"]


def imports_of(layer):
    """Return the packages and modules of pdfvet that a layer imports."""
    files = [*(SOURCE / layer).rglob("*.py"), *SOURCE.glob(f"{layer}.py")]
    assert files
    names = set()
    for node in (node for path in files for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names |= {".".join(filter(None, [getattr(node, "module", None), each.name])) for each in node.names}
    return {name.split(".")[1] for name in names if name.startswith("pdfvet.")}


def test_every_package_has_a_layer():
    assert {path.stem for path in SOURCE.iterdir() if not path.name.startswith(("_", "py."))} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_flow_one_way(layer):
    assert not imports_of(layer) & set(LAYERS[LAYERS.index(layer) + 1 :])


def test_a_plain_scan_loads_no_heavy_library():
    program = (
        "import json, sys; from pdfvet.pipeline import Pipeline, Settings;"
        "Pipeline(Settings()).scan(sys.stdin.buffer.read(), '');"
        "print(json.dumps([*sys.modules]))"
    )
    letter = document(lambda *_: None, ["The minutes of the meeting follow on the next pages."] * 20)
    done = subprocess.run([sys.executable, "-c", program], input=letter, capture_output=True, check=True)
    loaded = json.loads(done.stdout)
    assert not {"pandas", "scipy", "sklearn", "lightgbm", "pikepdf", "onnxruntime", "PIL", "pyarrow"} & set(loaded)
