"""Commands that start work, or go to another session."""

import io
import os
import shlex
from pathlib import Path

from rich.text import Text

from vamp.cli.chat import Chat, Sent
from vamp.cli.interactive import session_choices
from vamp.cli.render.text import clean, line
from vamp.cli.slash.paths import matching_paths
from vamp.cli.slash.registry import View, command, one_of
from vamp.cli.slash.settings import pairs
from vamp.protocol.errors import UsageError


@command("session", "[ID]")
def session(chat: Chat, view: View, argument: str) -> None:
    """Show this session's id and settings, or go to another."""
    if argument:
        resume(chat, view, argument)
        return
    described, tree = chat.describe(), chat.tree()
    rows: dict[str, object] = {
        "Session": chat.session if chat.started else "begins with your first message",
        "Folder": described.options.cwd,
        "Also in": ", ".join(described.options.add_dirs) or None,
        "Model": described.model,
        "Mode": chat.mode(),
        "Approvals": described.options.policy,
        "Sandbox": described.sandbox,
        "Branch": f"{tree.current} of {len(tree.states)}" if chat.started else None,
        "File": chat.service.home.session_file(chat.session) if chat.started else None,
    }
    view.print(pairs(rows))


@command("resume", "[ID]")
def resume(chat: Chat, view: View, argument: str) -> None:
    """Go to another session. A running turn goes on."""
    if not argument:
        if not (choices := session_choices(chat)):
            raise UsageError("There is no session to resume.")
        if (index := view.pick("Resume which session?", list(choices.values()))) is None:
            return
        argument = list(choices)[index]
    view.switch(Chat.resume(argument, {"policy": chat.describe().options.policy}, chat.service))


@command("clear")
def clear(chat: Chat, view: View, argument: str) -> None:
    """Start a new session with the same settings. This one is kept."""
    view.switch(chat.fresh())
    if chat.started:
        view.print(Text(f"New session. `vamp -r {chat.session}` reopens the last one.", "cyan"))


@command("image", "PATH [MESSAGE]", lambda chat, typed: matching_paths(chat.cwd, typed))
def image(chat: Chat, view: View, argument: str) -> Sent | None:
    """Attach an image to this message, or to the next."""
    name, message = argument, ""
    if not os.path.isfile(os.path.join(chat.cwd, os.path.expanduser(name))):
        words = shlex.shlex(rest := io.StringIO(argument), posix=True)  # a file dropped on a terminal arrives quoted
        words.whitespace_split, words.commenters = True, ""
        try:
            name, message = words.get_token() or "", rest.read().strip()
        except ValueError:
            raise UsageError("The image's path has a quote that is not closed.") from None
    path = Path(chat.cwd, os.path.expanduser(name))
    if not os.path.isfile(path):
        raise UsageError(f"There is no file {path}." if name else "Name the file: /image shot.png what is wrong here?")
    chat.images.append(str(path.resolve()))
    if message:
        return chat.send(message)
    view.print(Text(f"{line(path.name)} will go with your next message.", "cyan"))
    return None


@command("spawn", "TASK")
def spawn(chat: Chat, view: View, argument: str) -> Sent:
    """Give a task to a sub-agent with a fresh context."""
    if not argument:
        raise UsageError("Say what the sub-agent should do: /spawn find every caller of parse().")
    return chat.spawn(argument)


@command("memory", "[search TEXT|add TEXT|delete ID]", one_of("list", "search", "add", "delete"))
def memory(chat: Chat, view: View, argument: str) -> None:
    """List, search, add or delete this project's memories."""
    from vamp.cli.commands.memory import slash

    view.print(Text(clean(slash(chat.service, chat.cwd, argument))))


@command("detach")
def detach(chat: Chat, view: View, argument: str) -> None:
    """Leave. A running turn goes on."""
    view.exit()


@command("exit")
@command("quit")
def leave(chat: Chat, view: View, argument: str) -> None:
    """Stop a running turn, and leave."""
    if chat.started and chat.tree().state.turn:
        chat.stop()
    view.exit()
