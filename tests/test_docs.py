"""The manual's examples parse, with the code that will meet them, and its links lead somewhere."""

import ast
import json
import re
import shlex
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import typer
import yaml
from markdown_it import MarkdownIt
from typer.core import TyperGroup

from vamp.activities.gate.permissions import load_permissions
from vamp.activities.steps.hooks import HooksFile
from vamp.activities.tools import builtin
from vamp.activities.tools.plugins import Manifest
from vamp.cli.app import app
from vamp.protocol.errors import UsageError
from vamp.protocol.mcp import McpFile
from vamp.settings.config import load_config
from vamp.settings.home import Home
from vamp.settings.userfiles import read_json

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/*/README.md"), *ROOT.glob("deploy/*.md")]
JSON_FILES = {"hooks": HooksFile, "servers": McpFile, "parameters": Manifest}  # by a key that only they have
each_page = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))


def tokens(page):
    return MarkdownIt("js-default").parse(page.read_text())


def blocks(page, language):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == language]


def inline(page):
    return [child for token in tokens(page) for child in token.children or []]


def shell_commands(script):
    for line in script.replace("\\\n", " ").splitlines():
        lexer, words = shlex.shlex(line, posix=True, punctuation_chars=True), []
        lexer.whitespace_split = True
        for word in [*lexer, ";"]:
            if word and not word.strip(lexer.punctuation_chars):
                yield words
                words = []
            elif words or not (word in ("uv", "run") or "=" in word):
                words.append(word)


def parse(args, *, whole):
    """Raises what the real command would. A mention that is not `whole` needs only its names to be right."""
    command = root = typer.main.get_command(app)
    context = typer.Context(command)
    while isinstance(command, TyperGroup) and args and (below := command.get_command(context, args[0])):
        command, args = below, args[1:]
    if command is root and args and args[0].isalpha():
        raise UsageError(f"There is no command {args[0]}")
    if command is not root and isinstance(command, TyperGroup) and args and not args[0].startswith("-"):
        raise UsageError(f"There is no subcommand {args[0]}")
    if whole:
        try:
            with suppress(typer.Exit):  # --help
                command.make_context("vamp", list(args))
        except typer.BadParameter as error:
            if "does not exist" not in error.message:  # an example's path is the reader's own
                raise
    else:
        flags = {flag for each in command.get_params(context) for flag in (*each.opts, *each.secondary_opts)}
        if unknown := {word for word in args if re.fullmatch(r"--?\w[\w-]*", word)} - flags:
            raise UsageError(f"There is no flag {unknown}")


@pytest.mark.parametrize("line", ["rnu", "run --nope", "service nope", "fork ID", "run x --max-steps many"])
def test_a_wrong_example_is_caught(line):
    with pytest.raises((UsageError, typer.TyperException)):
        parse(line.split(), whole=True)


@each_page
def test_commands_parse(page):
    for script in blocks(page, "sh"):
        for words in shell_commands(script):
            if words[:1] == ["vamp"]:
                parse(words[1:], whole=True)
            elif words[:2] == ["python", "-m"]:
                assert find_spec(words[2]), words
    for code in inline(page):
        if code.type == "code_inline" and code.content.startswith("vamp "):
            words = [word.split("|")[0] for word in re.sub(r"[\[\]]", "", code.content).split()[1:]]
            parse([word for word in words if not word.isupper()], whole=False)


@each_page
def test_settings_load(page, tmp_path):
    home = Home(tmp_path)
    for text in blocks(page, "yaml"):
        if "services" not in yaml.safe_load(text):  # else it is Docker Compose's
            home.config.write_text(text)
            load_config(home)
    for text in blocks(page, "json"):
        keys = json.loads(text)
        (file := tmp_path / "permissions.json").write_text(text)
        if "rules" in keys:
            assert load_permissions(home, tmp_path / "project", builtin.NAMES).rules
        for key in JSON_FILES.keys() & keys:
            read_json(file, JSON_FILES[key])
    for text in blocks(page, "python"):
        ast.parse(text)


def anchors(page):
    parsed = tokens(page)
    titles = [parsed[index + 1].content for index, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page
def test_links_lead_somewhere(page):
    links = [urlsplit(link) for token in inline(page) if (link := token.attrs.get("href") or token.attrs.get("src"))]
    broken = []
    for link in (each for each in links if not each.scheme):
        target = page.parent / unquote(link.path) if link.path else page
        if not target.exists() or (link.fragment and link.fragment not in anchors(target)):
            broken.append(link.geturl())
    assert not broken
