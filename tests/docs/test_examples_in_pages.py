"""The examples and links of the README and docs/. The contributing page explains the marks on YAML blocks."""

import re
import shlex
import textwrap

import click
import pytest
import yaml
from support import REPOSITORY

from runner import Project
from runner.cli.app import COMMANDS, flowrun

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?ms)^```(\w*) ?(\w*)\n(.*?)^```$")
FILE_COMMENT = re.compile(r"(?m)\A# (?:workflows/)?(\S+\.yaml)$")
COMMAND = re.compile(r"(?:^|\$ |\| |\* |time |\.venv/bin/)flowrun (.*)")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *languages):
    return [(mark, text) for language, mark, text in BLOCK.findall(page.read_text()) if language in languages]


def prose(page):
    return BLOCK.sub("", page.read_text())


def as_workflow(mark, text):
    indented = textwrap.indent(text, "    ")
    return {"": text, "workflow": f"{text}tasks: {{example: echo}}\n", "task": f"tasks:\n  example:\n{indented}"}[mark]


def command_lines(page):
    """The words after `flowrun`, and whether they are meant as a whole command and not as its name."""
    lines = [(line, True) for _, text in blocks(page, "sh", "console") for line in text.splitlines()]
    lines += [(" ".join(span.split()), False) for span in re.findall(r"`([^`]+)`", prose(page))]
    for line, is_whole in lines:
        if match := COMMAND.search(line):
            command = re.split(r" [|>&]", match[1])[0]
            yield shlex.split(re.sub(r"\[[^]]*]", "", command), comments=True), is_whole


def parse(words):
    command, context = flowrun, None
    while True:
        context = command.make_context(command.name, list(words), parent=context)
        if not isinstance(command, click.Group):
            return
        _, command, words = command.resolve_command(context, words)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_the_yaml_blocks_of_a_page_load_as_one_project(page, tmp_path):
    for number, (mark, text) in enumerate(blocks(page, "yaml")):
        if mark == "other":
            assert yaml.safe_load(text)
            continue
        named = FILE_COMMENT.match(text)
        (tmp_path / (named[1] if named else f"block-{number}.yaml")).write_text(as_workflow(mark, text))
    (tmp_path / "filler.yaml").write_text("tasks: {example: echo}")
    assert [problem for problem in Project(tmp_path).validate()["problems"] if problem["severity"] == "error"] == []


@each_page
def test_command_lines_parse(page):
    faults = []
    for words, is_whole in command_lines(page):
        try:
            parse(["plan" if word == "COMMAND" else word for word in words])
        except click.exceptions.Exit:  # after --help or --version
            pass
        except click.UsageError as error:
            if is_whole or not isinstance(error, click.MissingParameter):
                faults.append(f"flowrun {shlex.join(words)}: {error.format_message()}")
    assert faults == []


@each_page
def test_relative_links_resolve(page):
    for link in re.findall(r"]\((?!https?://)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_has_examples_that_these_tests_find():
    assert blocks(PAGES[0], "yaml") and (["init"], True) in command_lines(PAGES[0])


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_the_commands_page_lists_every_command():
    first_cells = re.findall(r"(?m)^\| (`.*?) \|", prose(REPOSITORY / "docs/commands.md").split("\n## ")[0])
    assert set(re.findall(r"`(\w+)", " ".join(first_cells))) == set(COMMANDS)


def test_the_tutorial_goes_as_told(box):
    page = REPOSITORY / "docs/getting-started.md"
    box.flowrun("init")
    box.write("sales.yaml", blocks(page, "yaml")[0][1])
    assert len(box.json("plan", "sales", "--for", "7d")["runs"]) == 8
    assert "loading 42 rows for us" in box.flowrun("run", "sales", "-p", "region=us").stdout
