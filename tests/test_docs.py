"""The manual says what the code does."""

import csv
import inspect
import pkgutil
import re
import shlex
import shutil
import subprocess
from contextlib import nullcontext

import pytest
from markdown_it import MarkdownIt
from public_surface import public_names
from transcripts import assert_shows

from svdcnn.cli import main
from svdcnn.corpus import Corpus

from support import ROOT

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL, *sorted((ROOT / "examples").rglob("README.md"))]
TICKETS = ROOT / "examples" / "tickets"


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def examples(language):
    return [token.content for token in tokens(ROOT / "README.md") if token.info == language]


def documented():
    """Yield each entry of docs/api.md: its object, and the parameters that it shows, if any."""
    for section in (ROOT / "docs" / "api.md").read_text(encoding="utf-8").split("\n## ")[1:]:
        module = section.split("`")[1]
        for name, shown in re.findall(r"^- `([\w.]+)([^`]*)`", section, re.M):
            yield pkgutil.resolve_name(f"{module}:{name}"), shown


def test_the_api_reference_has_every_public_name():
    listed = [found for found, _ in documented()]
    assert [name for name in public_names() if pkgutil.resolve_name(name) not in listed] == []


def test_the_api_reference_has_the_real_parameters_and_defaults():
    for found, shown in documented():
        if shown:
            written = inspect.signature(eval(f"lambda {' '.join(shown[1:-1].split())}: 0")).parameters
            real = dict(inspect.signature(found).parameters)
            real.pop("self", None)
            assert [*written] == [*real], found
            for name, parameter in real.items():
                assert written[name].default in (..., parameter.default), (found, name)
                assert written[name].kind == parameter.kind, (found, name)


def test_the_manual_has_fifteen_pages():
    assert len(MANUAL) == 15


def anchors(page):
    found = tokens(page)
    headings = [found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open"]
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    links = {token.attrGet("href") or token.attrGet("src") for token in inline} - {None}
    broken = []
    for link in sorted(link for link in links if "://" not in link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


@pytest.fixture
def shell(tmp_path, monkeypatch, call):
    """Return a function that runs a line and gives its output. It leaves pip to test_install.py."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(TICKETS, tmp_path / "examples" / "tickets")
    shutil.copy(ROOT / "examples" / "commands.csv", tmp_path / "examples")

    def shell(line):
        printed = ""
        for command in line.split(" && "):
            program, *arguments = shlex.split(command, comments=True)
            if program == "svdcnn":
                done = call(main, *arguments)
                assert done.returncode == 0, done.stderr
                printed += done.stdout
            elif program != "pip":
                printed += subprocess.check_output(command, shell=True, encoding="utf-8")
        return printed

    return shell


@pytest.fixture
def own_tickets(tmp_path):
    """Write the reader's own tickets.csv: the tutorial's messages, as plain `text` and `label` columns."""
    with (tmp_path / "tickets.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [(row.text, row.label) for row in Corpus(TICKETS / "tickets.csv")]
        csv.writer(file).writerows([("text", "label"), *rows])


def test_the_readme_s_commands_print_what_it_shows(shell):
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(examples("console")), re.M)
    assert len(steps) >= 2
    for command, shown in steps:
        assert_shows(shown, shell(command))


@pytest.mark.usefixtures("bare_table")
def test_the_readme_s_own_model(shell, own_tickets):
    (commands,) = examples("sh")
    printed = [shell(line) for line in commands.splitlines()]
    assert any(output.startswith("delivery\t") for output in printed)


@pytest.mark.usefixtures("bare_table")
def test_the_readme_s_python(shell, own_tickets, capsys):
    (code,) = examples("python")
    exec(code, {})
    assert capsys.readouterr().out == "delivery\n"


@pytest.mark.parametrize(
    ("printed", "alike"),
    [
        ("bytes 358,300\nagree 98.4% in 9.0 s\nmore\nalarm 0.9601", True),
        ("bytes 400,000\nagree 98.8% in 1.2 s\nalarm 0.9682", False),
        ("bytes 358,224\nagree 95.0% in 1.2 s\nalarm 0.9682", False),
        ("bytes 358,224\nagree 98.8% in 1.2 s\nalarm 0.8682", False),
        ("bytes 358,224\nagree 98.8% in 1.2 s\nmusic 0.9682", False),
        ("bytes 358,224\nagree 98.8% in 1.2 s\nalarm 0.9682 (unsure)", False),
    ],
)
def test_a_shown_output_allows_only_for_rounding_and_the_clock(printed, alike):
    with nullcontext() if alike else pytest.raises(AssertionError):
        assert_shows("bytes 358,224\nagree 98.8% in 1.2 s\n...\nalarm 0.9682\n", printed)
