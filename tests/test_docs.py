"""The manual's examples run, page by page, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import ripplecast as rc
from ripplecast.cli.app import app, fit, simulate

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, text in examples(page):
        if language == "python":
            exec(compile(text, str(page), "exec"), names)
            continue
        commands = re.findall(r"^\$ ripplecast (.*)", text.replace("\\\n", " "), re.M)
        assert commands
        for command in commands:
            run = cli(*shlex.split(command, comments=True))
            assert run.code == 0, f"{command}: {run.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_names_every_public_function_and_command():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    commands = [
        f"`{prefix}{command.name or command.callback.__name__}"
        for prefix, group in (("", app), ("fit ", fit), ("simulate ", simulate))
        for command in group.registered_commands
    ]
    assert [
        name for name in [*commands, *(f"`rc.{name}`" for name in rc.__all__)] if name not in reference
    ] == []
