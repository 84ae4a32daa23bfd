"""What the manual's prose names must exist: commands, options, files and headings."""

import re

import click
import pytest
from harness import ROOT

from evalfleet.pipeline.cli import evalfleet
from evalfleet.pipeline.store.run_format import VERSION
from evalfleet.schemas.recording import HEADER

from .pages import PAGES, anchors, inline

OPTION = r"(?<![\w-])--[a-z][a-z-]*[a-z](?![\w-])"
OTHER_PROGRAMS_OPTIONS = {"--build-arg"}
PAGE = rb"docs/[\w-]+\.md"
TEXT_ENDINGS = {".py", ".yaml", ".yml", ".html", ".service"}


def commands(group=evalfleet, path="evalfleet"):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


COMMANDS = dict(commands())


def options(*owners):
    return {"--help"} | {
        name for owner in owners for param in owner.params for name in param.opts + param.secondary_opts
    }


def spans(page):
    return [token.content for token in inline(page, "code_inline")]


def command_of(line):
    return next((name for name in COMMANDS if f"{line} ".startswith(f"{name} ")), None)


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_options_exist(page):
    for span in spans(page):
        for line in re.split(r"; | -- ", span):
            used = set(re.findall(OPTION, line))
            if line.startswith("evalfleet ") and line != "evalfleet --help":
                assert command_of(line), line
                assert used <= options(COMMANDS[command_of(line)]), line
            elif line.startswith("--"):
                assert used <= options(*COMMANDS.values()) | OTHER_PROGRAMS_OPTIONS, line


@pytest.mark.parametrize("page", PAGES)
def test_links_and_paths_resolve(page):
    for link in inline(page, "link_open", "image"):
        address = link.attrs.get("href") or link.attrs["src"]
        if not address.startswith("https://"):
            name, _, anchor = address.partition("#")
            path = PAGES[page].parent / name if name else PAGES[page]
            assert path.exists(), address
            assert not anchor or anchor in anchors(path), address
    ours = r"(?<![\w/])(?:benchmarks|deploy|examples|pipeline|schemas|tests|workers)/[\w./-]*"
    assert [name for name in re.findall(ours, " ".join(spans(page))) if not (ROOT / name).exists()] == []


def test_the_readme_links_every_page():
    linked = {ROOT / link.attrs["href"].partition("#")[0] for link in inline("README", "link_open")}
    assert set(PAGES.values()) - linked == {PAGES["README"]}


def test_pages_that_other_files_name_exist():
    folders = ("api", "benchmarks", "deploy", "examples", "pipeline", "schemas", "tests", "workers")
    files = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in TEXT_ENDINGS]
    named = {name for path in [ROOT / "Makefile", *files] for name in re.findall(PAGE, path.read_bytes())}
    assert named
    assert [name for name in named if not (ROOT / name.decode()).exists()] == []


def test_the_architecture_names_every_package():
    packages = [*ROOT.glob("workers/*/__init__.py"), *ROOT.glob("pipeline/*/__init__.py")]
    assert {f"{path.parent.name}/" for path in packages} <= set(spans("architecture"))


def test_the_changelog_has_the_stored_formats_versions():
    text = PAGES["CHANGELOG"].read_text()
    assert f"| The store | {len(list(ROOT.glob('pipeline/store/migrations/*.sql')))} |" in text
    assert f"| Run files | {VERSION} |" in text
    assert f"| Recordings | {HEADER['version']} |" in text
