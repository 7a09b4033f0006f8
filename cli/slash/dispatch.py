"""Acts on what the user has typed: a message, a `/command` or a `!command`."""

import re
from difflib import get_close_matches

from rich.table import Table
from rich.text import Text

from vamp.cli.render.text import clean, line
from vamp.cli.slash import custom, history, memory, sessions, settings  # noqa: F401  (they register their commands)
from vamp.cli.slash.offers import prompt_commands
from vamp.cli.slash.registry import BUILT_IN, Command, View, command
from vamp.client import Session
from vamp.client.session import Sent
from vamp.protocol.errors import UsageError

_COMMAND = re.compile(r"/([\w:.-]*)(?:\s+(.*))?", re.DOTALL)  # `/usr/bin/env fails` is a message


def submit(session: Session, view: View, text: str, piped: str = "") -> Sent | None:
    """Gives a `Sent` if a turn was started or steered. What the session records, the view learns from its events."""
    if not (typed := text.strip()):
        return None
    found = _COMMAND.fullmatch(typed)
    if piped.strip():
        text, found = _prompt_for_data(session, typed, found), None
    elif typed.startswith("!"):
        _shell(session, view, typed[1:].strip())
        return None
    if found:
        sent = _find(session, found[1] or "help").run(session, view, found[2] or "")
    else:
        sent = session.send(text.strip("\n"), piped)
    for notice in sent.notices if sent else []:
        view.print(Text(clean(notice), "yellow"))
    return sent


def commands(session: Session, *, wait: bool = False) -> dict[str, Command]:
    """By name, without the slash. A project's own command never replaces a built-in one."""
    return dict(sorted((prompt_commands(session, wait=wait) | custom.custom_commands(session) | BUILT_IN).items()))


def _find(session: Session, name: str) -> Command:
    if found := BUILT_IN.get(name.lower()):
        return found
    known = commands(session, wait=":" in name)
    if found := next((each for each in known.values() if each.name.lower() == name.lower()), None):
        return found
    near = "".join(f" Did you mean /{each}?" for each in get_close_matches(name.lower(), known, n=1))
    raise UsageError(f"There is no command /{name}.{near} /help lists them.")


def _prompt_for_data(session: Session, typed: str, found: re.Match[str] | None) -> str:
    if found and (prompt := custom.expand(session, _find(session, found[1] or "help").name, found[2] or "")):
        return prompt
    if found or typed.startswith("!"):
        raise UsageError(f"{line(typed)} takes no piped input. To run several commands, pipe them all, one a line.")
    return typed


def _shell(session: Session, view: View, shell_line: str) -> None:
    if not shell_line:
        raise UsageError("Put a command after the !, such as !git status.")
    view.print(Text(f"! {clean(shell_line)}", "bold magenta"))
    view.print(Text(clean(session.shell(shell_line)).rstrip() or "(no output)"))


@command("help")
def show_help(session: Session, view: View, argument: str) -> None:
    """List the commands."""
    table = Table.grid(padding=(0, 2))
    rows = [(f"/{each.name} {each.usage}", each.help) for each in commands(session, wait=True).values()]
    rows += [
        ("@PATH", "Attach a file or an image to a message."),
        ("@SERVER:URI", "Attach a resource of an MCP server."),
        ("!COMMAND", "Run it, and show the model its output."),
    ]
    for name, text in rows:
        table.add_row(Text(line(name), "cyan"), Text(line(text)))
    view.print(table)
