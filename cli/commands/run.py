"""`vamp run`. It is on the path to the first request, so it imports little."""

from typing import Annotated

from typer import Argument, Option

from vamp.cli.arguments import JsonEvents, Plain
from vamp.cli.arguments.completion import complete_session
from vamp.cli.arguments.flags import with_flags
from vamp.cli.commands import connect
from vamp.cli.home_folder import with_consent
from vamp.cli.output import say, tell
from vamp.cli.plain.interrupts import interrupt_deferred, stopping_on_interrupt
from vamp.cli.plain.piped import read_piped
from vamp.protocol.errors import Exit, UsageError
from vamp.protocol.flags import Flags


@with_flags
def run(
    flags: Flags,
    prompt: Annotated[str, Argument(metavar="PROMPT", help="The task.", show_default=False)] = "",
    resume: Annotated[
        str | None,
        Option("--resume", "-r", metavar="ID", help="Go on in this session.", autocompletion=complete_session),
    ] = None,
    previous: Annotated[
        bool, Option("--previous", "--continue", "-p", "-c", help="Go on in this folder's latest session.")
    ] = False,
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
    if until:
        flags["until"] = until
    if previous:
        from vamp.cli.interactive import latest_session

        if resume is not None:
            raise UsageError("--resume and --previous each choose a session. Give one of them.")
        resume = latest_session(connect())
    if on is not None and resume is not None:
        raise UsageError("A session stays on its host, so --resume takes no --on.")
    if resume is not None:
        session = connect().resume(resume, move=True, **flags)
    else:
        host, _, folder = (None, "", "") if on is None else on.partition(":")
        session = connect().new(folder or ".", host=host, **(flags if on else with_consent(flags, ".")))
    with stopping_on_interrupt(session), interrupt_deferred(session):
        sent = session.send(prompt, piped)
    for notice in dict.fromkeys([*session.notices, *sent.notices]):
        tell(notice)
    if detach:
        say(session.id)
        return Exit.DONE
    with stopping_on_interrupt(session):
        from vamp.cli.plain.turn import follow_turn
    return follow_turn(session, session.turn(), json=json, animate=not plain)
