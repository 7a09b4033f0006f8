"""`vamp run`. It is on the path to the first request, so it imports little, and not Typer."""

from typing import Annotated, Any

from vamp.cli.chat import Chat
from vamp.cli.completion import complete_session
from vamp.cli.flags import JsonEvents, Plain
from vamp.cli.output import say, tell
from vamp.cli.parameters import Argument, Option
from vamp.cli.piped import read_piped
from vamp.cli.turn import follow_turn, interrupt_deferred, stopping_on_interrupt
from vamp.protocol.errors import Exit, UsageError
from vamp.settings.service.cluster import host_name


def run(
    flags: dict[str, Any],
    prompt: Annotated[str, Argument(metavar="PROMPT", help="The task.", show_default=False)] = "",
    resume: Annotated[
        str | None,
        Option("--resume", "-r", metavar="ID", help="Go on in this session.", autocompletion=complete_session),
    ] = None,
    json: JsonEvents = False,
    detach: Annotated[bool, Option("--detach", "-d", help="Print the session's id, and return at once.")] = False,
    until: Annotated[
        str | None, Option(metavar="CMD", help="Keep working until this command passes in the sandbox.")
    ] = None,
    on: Annotated[
        str | None,
        Option(metavar="NAME:PATH", help="Run on this host of the cluster, in a folder that it offers."),
    ] = None,
    plain: Plain = False,
) -> Exit:
    """Run one turn. The answer goes to stdout and progress to stderr. Piped input is appended to the prompt."""
    if until is not None and not until.strip():
        raise UsageError("--until is empty. Give it a command, such as `pytest -q`.")
    prompt, piped = "" if prompt == "-" else prompt, read_piped()
    if not (prompt.strip() or piped.strip()):
        raise UsageError('The prompt is empty. Say what to do: vamp run "fix the failing test".')
    flags |= {"until": until} if until else {}
    if on is not None and resume is not None:
        raise UsageError("A session stays on its host, so --resume takes no --on.")
    chat = Chat(flags) if resume is None else Chat.resume(resume, flags)
    if on is not None:
        host, _, folder = on.partition(":")
        chat.host, chat.cwd = host_name(host), folder or "."
    with stopping_on_interrupt(chat), interrupt_deferred(chat):
        sent = chat.send(prompt, piped)
    for notice in dict.fromkeys([*chat.notices, *sent.notices]):
        tell(notice)
    if detach:
        say(chat.session)
        return Exit.DONE
    return follow_turn(chat, sent.seq, sent.id, json=json, animate=not plain)
