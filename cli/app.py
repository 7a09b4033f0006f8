"""The command line as Typer sees it, and `vamp` with no command."""

from typing import Annotated

import typer

from vamp.cli.arguments import Plain
from vamp.cli.arguments.flags import with_flags
from vamp.cli.arguments.validation import skip_needless_validation
from vamp.cli.commands import connect
from vamp.cli.discovery import PROMPT_WORDS, Commands
from vamp.cli.output import tell
from vamp.protocol.errors import Exit, UsageError
from vamp.protocol.flags import Flags

app = typer.Typer(
    name="vamp",
    cls=Commands,
    rich_markup_mode=None,
    subcommand_metavar="[PROMPT | COMMAND ...]",
    context_settings={"help_option_names": ["--help", "-h"]},
)


@app.callback(invoke_without_command=True)
@with_flags
def vamp(
    context: typer.Context,
    flags: Flags,
    resume: Annotated[
        bool, typer.Option("--resume", "-r", help="Reopen the session whose id follows, or pick one.")
    ] = False,
    previous: Annotated[
        bool, typer.Option("--previous", "--continue", "-p", "-c", help="Reopen this folder's latest session.")
    ] = False,
    # `Commands` makes this `run` before any flag is parsed. It is here for the help.
    print_: Annotated[bool, typer.Option("--print", help="The same as `vamp run`.")] = False,
    listing: Annotated[bool, typer.Option("--list", "-l", help="List sessions, newest first.")] = False,
    plain: Plain = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A coding agent whose work cannot be lost. With no command, it opens a session in the current folder."""
    if context.invoked_subcommand:
        return None
    if version:
        from vamp.cli.commands.version import version as print_version

        return print_version()
    if listing:
        from vamp.cli.commands.sessions import sessions

        return sessions(local=True)
    if resume and previous:
        raise UsageError("--resume and --previous each choose a session. Give one of them.")
    from vamp.cli.interactive import choose_session, interact

    words = list(context.meta[PROMPT_WORDS])
    id = words.pop(0) if resume and words else None
    session = choose_session(connect(), flags, id, pick=resume, previous=previous)
    raise typer.Exit(interact(session, " ".join(words) or None, plain=plain))


def _usage_error(message: str, context: typer.Context | None) -> str:
    if message.startswith("Usage:"):  # a group's help, when no subcommand is given
        return message
    problem = message.replace("Value error, ", "").replace("Input should", "it should").rstrip(".")
    quoting = " Put a text of several words in quotes." if "extra argument" in problem else ""
    return f"vamp: {problem}.{quoting} See `{context.command_path if context else 'vamp'} --help`."


def run_app() -> int:
    skip_needless_validation()
    try:
        status = typer.main.get_command(app).main(prog_name="vamp", standalone_mode=False)
    except typer.TyperException as error:
        if message := error.format_message():
            tell(_usage_error(message, getattr(error, "ctx", None)))
        return error.exit_code
    except typer.Abort:
        return Exit.STOPPED
    return status if isinstance(status, int) else Exit.DONE
