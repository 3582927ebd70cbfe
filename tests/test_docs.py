"""The manual against the code. test_recipes.py runs the recipes, and test_bench.py the research example."""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import fields

import pytest
import typer
from conftest import ROOT
from container_helpers import mailed
from example_helpers import furnished, run_line
from server_helpers import clean_pdf, malicious_pdf

import pdfvet
from pdfvet.cli.app import build_app
from pdfvet.serve.options import Options
from pdfvet.settings import parse_limit

PAGES = {path.stem: path for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md"))}
# These wait for clients, download data or take minutes. The tests of each command run it on small inputs.
NOT_RUN = re.compile(r"serve|--cluster|train|evaluate|reproduce|synthesize|stress|promote|--model live")
QUOTE = re.compile("“.*?”")  # a refitted lure model may quote another sentence


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = (line.removeprefix("$ ") for block in blocks(page, "(?:sh|console)") for line in block.splitlines())
    return [line for line in lines if line.startswith("pdfvet ")]


@pytest.fixture
def desk(tmp_path):
    return furnished(tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="needs bash")
@pytest.mark.parametrize("page", ["README", "scanning", "desk", "disarm", "review", "tables", "cluster"])
def test_the_commands_run(page, desk):
    lines = [line for line in commands(page) if not NOT_RUN.search(line)]
    assert lines
    for line in lines:
        run_line(line, desk)


@pytest.mark.parametrize("page", ["README", "settings", "lures"])
def test_the_commands_print_what_is_shown(page, cli):
    shown = re.findall(r"^\$ pdfvet (scan .*)\n((?:[^$`\n].*\n)+)", text(page), re.MULTILINE)
    assert shown
    for arguments, output in shown:
        printed = cli(*shlex.split(arguments), cwd=ROOT).stdout
        assert QUOTE.sub("", printed) == QUOTE.sub("", output)


@pytest.mark.parametrize("page", ["README", "scanning", "disarm", "models", "pages"])
def test_the_python_runs(page, desk):
    (program,) = blocks(page, "python")
    subprocess.run([sys.executable, "-c", "import pdfvet\n" + program], cwd=desk, check=True, timeout=600)


@pytest.mark.parametrize("page", PAGES)
def test_each_command_has_the_options_that_it_is_given(page):
    for line in commands(page):
        for call in line.split(" | "):
            command, words = typer.main.get_command(build_app(None)), shlex.split(call, comments=True)[1:]
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
            assert {word for word in words if re.fullmatch(r"--?[a-z][a-z-]*", word)} <= known, line


def test_the_settings_load_and_the_limits_are_the_defaults(tmp_path):
    (settings,), (server,), (rule,) = blocks("settings", "toml"), blocks("serve", "toml"), blocks("settings", "yara")
    (tmp_path / "a.yar").write_text(rule)
    (path := tmp_path / "a.toml").write_text(settings.replace("rules = []", 'rules = ["a.yar"]') + server)
    assert Options.load(path, {}).pdf_only
    assert pdfvet.scan(clean_pdf("Marmalade"), pdfvet.Settings.load(path)).verdict == "suspicious"
    assert all(re.search(rf"\b{key.name} =|\[{key.name}\]", text("settings")) for key in fields(pdfvet.Settings))
    table = re.findall(r"^\| `(\w+)` \| ([\d,]+(?: [MG]iB)?) \|", text("settings"), re.MULTILINE)
    defaults = {limit.name: limit.default for limit in fields(pdfvet.Limits)}
    assert {name: parse_limit(name, value.replace(",", "")) for name, value in table} == defaults


def test_every_field_of_a_report_is_documented():
    report = pdfvet.scan(mailed({"a.pdf": malicious_pdf()})).to_dict()
    names = {*report, *report["scores"], *report["indicators"], *report["mail"], *report["findings"][0]}
    assert names <= set(re.findall(r"`(\w+)`", text("scanning")))


def test_public_names_have_a_docstring():
    classes = [each for name in pdfvet.__all__ if isinstance(each := getattr(pdfvet, name), type)]
    members = [member for each in classes for name, member in vars(each).items() if not name.startswith("_")]
    methods = [each for each in members if callable(each) or isinstance(each, property | classmethod)]
    assert not [each for each in (*classes, *methods, pdfvet.scan) if not each.__doc__]
    assert not [each for each in classes if each.__doc__.startswith(f"{each.__name__}(")]  # a dataclass's stand-in


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}, target
