"""Writes the reference pages from the code: `uv run python docs/generate.py`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_origin

import typer
from pydantic import BaseModel
from typer.core import TyperGroup

from vamp.cli.app import app
from vamp.cli.slash.dispatch import BUILT_IN
from vamp.protocol.config import Config

NOTE = "<!-- Written by docs/generate.py. Change the code, then run: uv run python docs/generate.py -->"

COMMANDS_INTRO = """\
# Commands

Any id may be shortened to a unique prefix. `vamp --install-completion` sets up your shell to complete commands, flags
and ids. [Sessions](sessions.md) shows the commands in use.

| Exit status | Means |
|---|---|
| 0 | Done |
| 1 | Failed |
| 2 | Wrong usage or configuration |
| 3 | Stopped at a limit, or `--until` was not met |
| 130 | Stopped by the user |"""

CONFIGURATION_INTRO = """\
# Configuration

vamp reads `config.yaml` in `VAMP_HOME` (default `~/.vamp`), or the file that `--config` names, and lays a project's
`.vamp/config.yaml` over it. With no file, it picks a model from the provider keys in the environment. Every key is
optional but those marked as required. An unknown key or a bad value is an error that names the file and the key.

```yaml
models:
  main: {model: anthropic/claude-sonnet-4-5, fallbacks: [local]}
  local: {model: openai/qwen3, api_base: "http://127.0.0.1:8080/v1"}
limits: {budget_usd: 5}
```"""


def table(headers: list[str], rows: list[list[str]]) -> str:
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in [headers, *rows]]
    lines = [f"| {' | '.join(row)} |" for row in cells]
    return "\n".join([lines[0], "|---" * len(headers) + "|", *lines[1:]])


def command_sections(command: Any, name: str, parent: typer.Context | None = None) -> Iterator[str]:
    context = typer.Context(command, info_name=name, parent=parent)
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    yield f"## {context.command_path}\n\n`{usage}`\n\n{command.help or ''}".strip()
    records = [record for each in command.params if (record := each.get_help_record(context))]
    if records:
        yield table(["Argument or flag", "Meaning"], [[f"`{form}`", text] for form, text in records])
    for each in command.list_commands(context) if isinstance(command, TyperGroup) else []:
        if not (child := command.get_command(context, each)).hidden:
            yield from command_sections(child, each, context)


def commands_page() -> str:
    slash = [[f"`{f'/{each.name} {each.usage}'.strip()}`", each.help] for _, each in sorted(BUILT_IN.items())]
    sections = command_sections(typer.main.get_command(app), "vamp")
    typed = "Type these in a session. `@PATH` attaches a file to a message, and `!COMMAND` runs a command."
    return "\n\n".join([NOTE, COMMANDS_INTRO, *sections, "## Slash commands", typed, table(["Command", "Does"], slash)])


def key_rows(model: type[BaseModel], prefix: str = "") -> Iterator[list[str]]:
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        if nested := next((each for each in kinds if isinstance(each, type) and issubclass(each, BaseModel)), None):
            if field.description:
                yield [f"`{prefix}{name}`", "", field.description]
            yield from key_rows(nested, f"{prefix}{name}." + ("NAME." if get_origin(field.annotation) is dict else ""))
            continue
        value = None if field.is_required() else field.get_default(call_default_factory=True)
        default = "required" if field.is_required() else "" if value in (None, [], {}) else f"`{json.dumps(value)}`"
        yield [f"`{prefix}{name}`", default.replace('"', ""), field.description or ""]


def configuration_page() -> str:
    groups: dict[str, list[list[str]]] = {}
    for row in key_rows(Config):
        groups.setdefault(row[0].strip("`").partition(".")[0], []).append(row)
    sections = [f"## {name}\n\n{table(['Key', 'Default', 'Meaning'], rows)}" for name, rows in groups.items()]
    return "\n\n".join([NOTE, CONFIGURATION_INTRO, *sections])


def pages() -> dict[Path, str]:
    folder = Path(__file__).parent
    return {folder / "commands.md": commands_page() + "\n", folder / "configuration.md": configuration_page() + "\n"}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
