"""Commands that start work, or go to another session."""

import io
import os
import shlex
from pathlib import Path

from rich.text import Text

from vamp.cli.render.listings import session_choices
from vamp.cli.render.text import line
from vamp.cli.slash.paths import matching_paths
from vamp.cli.slash.registry import View, command
from vamp.cli.slash.settings import pairs
from vamp.client import Session
from vamp.client.session import Sent
from vamp.protocol.errors import UsageError


@command("session", "[ID]")
def show_session(session: Session, view: View, argument: str) -> None:
    """Show this session's id and settings, or go to another."""
    if argument:
        resume(session, view, argument)
        return
    described, tree = session.describe(), session.tree()
    rows: dict[str, object] = {
        "Session": session.id if session.started else "begins with your first message",
        "Folder": described.options.cwd,
        "Also in": ", ".join(described.options.add_dirs) or None,
        "Model": described.model,
        "Mode": session.mode(),
        "Approvals": described.options.policy,
        "Sandbox": described.sandbox,
        "Branch": f"{tree.current} of {len(tree.states)}" if session.started else None,
        "File": session.service.home.session_file(session.id) if session.started else None,
    }
    view.print(pairs(rows))


@command("resume", "[ID]")
def resume(session: Session, view: View, argument: str) -> None:
    """Go to another session. A running turn goes on."""
    if not argument:
        if not (choices := session_choices(session.service.stored.sessions(), session.cwd)):
            raise UsageError("There is no session to resume.")
        if (index := view.pick("Resume which session?", list(choices.values()))) is None:
            return
        argument = list(choices)[index]
    view.switch(Session(session.service, {"policy": session.describe().options.policy}, argument).open(move=True))


@command("clear")
def clear(session: Session, view: View, argument: str) -> None:
    """Start a new session with the same settings. This one is kept."""
    view.switch(session.fresh())
    if session.started:
        view.print(Text(f"New session. `vamp -r {session.id}` reopens the last one.", "cyan"))


@command("image", "PATH [MESSAGE]", lambda session, typed: matching_paths(session.cwd, typed))
def image(session: Session, view: View, argument: str) -> Sent | None:
    """Attach an image to this message, or to the next."""
    name, message = argument, ""
    if not os.path.isfile(os.path.join(session.cwd, os.path.expanduser(name))):
        words = shlex.shlex(rest := io.StringIO(argument), posix=True)  # a file dropped on a terminal arrives quoted
        words.whitespace_split, words.commenters = True, ""
        try:
            name, message = words.get_token() or "", rest.read().strip()
        except ValueError:
            raise UsageError("The image's path has a quote that is not closed.") from None
    path = Path(session.cwd, os.path.expanduser(name))
    if not os.path.isfile(path):
        raise UsageError(f"There is no file {path}." if name else "Name the file: /image shot.png what is wrong here?")
    session.images.append(str(path.resolve()))
    if message:
        return session.send(message)
    view.print(Text(f"{line(path.name)} will go with your next message.", "cyan"))
    return None


@command("spawn", "TASK")
def spawn(session: Session, view: View, argument: str) -> Sent:
    """Give a task to a sub-agent with a fresh context."""
    if not argument:
        raise UsageError("Say what the sub-agent should do: /spawn find every caller of parse().")
    return session.spawn(argument)


@command("detach")
def detach(session: Session, view: View, argument: str) -> None:
    """Leave. A running turn goes on."""
    view.exit()


@command("exit")
@command("quit")
def leave(session: Session, view: View, argument: str) -> None:
    """Stop a running turn, and leave."""
    if session.started and session.tree().state.turn:
        session.stop()
    view.exit()
