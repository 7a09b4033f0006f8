"""Finds commands by file name, and imports only the one that runs."""

import os
from importlib import import_module
from itertools import takewhile
from typing import Any

import typer
from typer.core import TyperGroup

from vamp.cli import commands
from vamp.protocol.errors import UsageError

PROMPT_WORDS = "vamp.prompt"
TYPO_LIKENESS = 0.82
ELSEWHERE = {"list": "--list", "ls": "--list", "resume": "--resume", "exec": "run", "status": "service status"}


def command_modules() -> dict[str, str]:
    """A file that would be named after a keyword, such as `import_.py`, ends in an underscore."""
    files = os.listdir(commands.__path__[0])
    stems = sorted(name.removesuffix(".py") for name in files if name.endswith(".py") and name[0].isalpha())
    return {stem.removesuffix("_"): f"{commands.__name__}.{stem}" for stem in stems}


class Commands(TyperGroup):
    """The first argument names a command. If it doesn't, all that is not a flag is the prompt."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(command_modules())

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if not (module := command_modules().get(cmd_name)):
            return None
        found = vars(import_module(module))
        if not (app := found.get("app")):
            (app := typer.Typer()).command()(found[module.rpartition(".")[2]])
        app.rich_markup_mode = self.rich_markup_mode
        group = typer.main.get_group(app)  # unlike `get_command`, it adds no --install-completion
        command = group if len(group.commands) > 1 else next(iter(group.commands.values()))
        command.name = cmd_name
        return command

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        names = self.list_commands(ctx)
        if args[:1] == ["help"] and all(word in names for word in args[1:2]):
            args = [*args[1:], "--help"]
        if "--print" in takewhile("--".__ne__, args) and args[0] not in names:
            args = ["run", *args[: (at := args.index("--print"))], *args[at + 1 :]]
        if args and args[0] in names:
            return super().parse_args(ctx, args)
        ctx.allow_interspersed_args = True
        args = [part for arg in args for part in (arg.split("=", 1) if arg.startswith("--resume=") else [arg])]
        ctx.meta[PROMPT_WORDS] = words = super(TyperGroup, self).parse_args(ctx, list(args))
        ctx.args = []
        if words and "--" not in args and not (ctx.resilient_parsing or ctx.params["resume"]):
            _refuse_misplaced_command(words, names)
        return []

    def shell_complete(self, ctx: Any, incomplete: str) -> list[Any]:
        if ctx.params.get("resume") and not incomplete.startswith("-"):
            return list(self.get_command(ctx, "show").params[0].shell_complete(ctx, incomplete))  # a session's id
        return super().shell_complete(ctx, incomplete)


def _refuse_misplaced_command(words: list[str], names: list[str]) -> None:
    """A slip of the fingers must not start a session that spends money."""
    from difflib import get_close_matches

    if words[0] in names:
        raise UsageError(f"Flags go after the command: `vamp {words[0]} ...`. To send this as a prompt, put -- first.")
    near = ELSEWHERE.get(words[0]) or "".join(get_close_matches(words[0], names, n=1, cutoff=TYPO_LIKENESS))
    if near and len(words) <= 2:
        raise UsageError(f"Did you mean `vamp {near}`? To send {words[0]!r} as a prompt, put -- before it.")
