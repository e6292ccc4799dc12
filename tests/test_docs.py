"""The manual says what the code does."""

import inspect
import os
import pkgutil
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from public_surface import public_names

from support import ROOT
from words import write_made_up_rows

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def examples(language):
    return [each.content for each in tokens(ROOT / "README.md") if each.info == language]


def documented():
    """Each entry of docs/api.md: its object, and the parameters that it shows, if any."""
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
            real = [each for each in inspect.signature(found).parameters.values() if each.name != "self"]
            assert [*written] == [each.name for each in real], found
            for each in real:
                assert written[each.name].default in (..., each.default), (found, each.name)
                assert written[each.name].kind == each.kind, (found, each.name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    inline = [child for each in tokens(page) for child in each.children or ()]
    for link in filter(None, (each.attrGet("href") or each.attrGet("src") for each in inline)):
        if "://" not in link:
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), link
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings], (
                    link
                )


def test_the_readme_s_commands_print_what_it_shows(tmp_path):
    """But for figures, whose last digits depend on the processor. test_install.py does the installing."""
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(examples("console")), re.M)
    assert len(steps) >= 2
    for command, shown in steps:
        command = command.removeprefix("pip install . && ")
        printed = subprocess.check_output(
            command, shell=True, cwd=tmp_path, env=os.environ | path, encoding="utf-8"
        )
        assert re.sub(r"\d[\d,.]*", "0", printed).split() == re.sub(r"\d[\d,.]*", "0", shown).split()


def test_the_readme_s_own_model(tmp_path, monkeypatch, call):
    """As printed, but for fewer steps."""
    from svdcnn.cli import main

    monkeypatch.chdir(tmp_path)
    write_made_up_rows("tickets.csv")
    (commands,) = examples("sh")
    for line in commands.splitlines():
        arguments = shlex.split(line)[1:]
        done = call(main, *arguments, *(["--steps", 40, "--folds", 0] if "train" in arguments else []))
        assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("2\t")


def test_the_readme_s_python(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_made_up_rows("tickets.csv")
    (code,) = examples("python")
    exec(code.replace("minutes=2", "steps=40, folds=0"), {})
    assert capsys.readouterr().out == "2\n"
