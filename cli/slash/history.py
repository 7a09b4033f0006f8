"""Commands that move about in the session's tree."""

from rich.text import Text

from vamp.cli.chat import Chat
from vamp.cli.listings import branch_lines
from vamp.cli.render import tools
from vamp.cli.render.text import clean, line
from vamp.cli.slash.registry import View, command, one_of
from vamp.protocol.errors import UsageError
from vamp.protocol.views import branches_of, user_messages


def _need_history(chat: Chat) -> None:
    if not chat.started:
        raise UsageError("This session is empty. Send a message first.")


def _number_and_flags(argument: str, usage: str, *allowed: str) -> tuple[int | None, set[str]]:
    flags = {word for word in argument.split() if word in allowed}
    rest = [word for word in argument.split() if word not in allowed]
    if len(rest) > 1 or not all(word.isdecimal() and len(word) < 10 for word in rest):
        raise UsageError(f"The form is {usage}.")
    return (int(rest[0]) if rest else None), flags


def _need_rest(chat: Chat) -> None:
    """Said before any question, so that nobody answers one in vain."""
    _need_history(chat)
    if chat.tree().state.turn:
        raise UsageError("A turn is running. Wait for its end, or stop it with Ctrl+C.")


@command("fork", "[N] [--files] [--worktree]", one_of("--files", "--worktree"))
def fork(chat: Chat, view: View, argument: str) -> None:
    """Branch off before one of your messages, with its text ready to edit."""
    _need_history(chat)
    at, flags = _number_and_flags(argument, "/fork [N] [--files] [--worktree]", "--files", "--worktree")
    if "--worktree" not in flags:
        _need_rest(chat)
    messages = [line(message.content, 100) for _, message in user_messages(chat.path())]
    if not messages:
        raise UsageError("This branch has no message to fork before.")
    if at is None:
        if (index := view.pick("Fork before which message?", messages)) is None:
            return
        at = index + 1
    ask = not flags and 0 < at <= len(messages)
    files = "--files" in flags or (ask and view.confirm("Put the files back as they were then, too?"))
    forked = chat.call("fork", at=at, files=files, worktree="--worktree" in flags)
    same = forked["session"] == chat.session
    view.switch(chat if same else Chat.resume(forked["session"], chat.flags, chat.service))
    where = f"branch {forked['branch']}" if same else f"session {forked['session']}, in {forked['cwd']}"
    view.print(Text(clean(f"Now on {where}."), "cyan"))
    view.set_draft(clean(forked["text"]))


@command("branches", "[N] [--files]")
def branches(chat: Chat, view: View, argument: str) -> None:
    """Show the branches, and switch to one."""
    _need_history(chat)
    number, flags = _number_and_flags(argument, "/branches [N] [--files]", "--files")
    tree = chat.tree()
    lines = branch_lines(branches_of(tree))
    if number is None and (len(lines) == 1 or tree.state.turn):
        view.print(Text("\n".join(lines.values())))
        return
    if number is None:
        if (index := view.pick("Switch to which branch?", list(lines.values()))) is None:
            return
        number = list(lines)[index]
    _need_rest(chat)
    ask = not flags and number in lines and number != tree.current
    files = bool(flags) or (ask and view.confirm("Change the files to that branch's, too?"))
    accepted = chat.call("switch", branch=number, files=files)
    view.switch(chat)
    view.print(Text(clean("\n".join([f"Now on branch {number}.", *accepted["notices"]])), "cyan"))


@command("compact", "[N] [FOCUS]")
def compact(chat: Chat, view: View, argument: str) -> None:
    """Summarize all but the last N turns, keeping what FOCUS names."""
    _need_history(chat)
    first, _, rest = " ".join(argument.split()).partition(" ")
    if first.removeprefix("-").isdecimal() and not (first.isdecimal() and len(first) < 10):
        raise UsageError("N is how many turns to keep, such as /compact 2.")
    keep, focus = (int(first), rest) if first.isdecimal() else (None, argument)
    chat.call("compact", keep=keep, focus=focus)


@command("undo")
def undo(chat: Chat, view: View, argument: str) -> None:
    """Take back the last turn: its changes to files, and its messages."""
    _need_history(chat)
    _no_argument("undo", argument)
    chat.call("undo")


@command("redo")
def redo(chat: Chat, view: View, argument: str) -> None:
    """Put back the turn that /undo took."""
    _need_history(chat)
    _no_argument("redo", argument)
    chat.call("redo")


def _no_argument(name: str, argument: str) -> None:
    if argument:
        raise UsageError(f"/{name} takes nothing after it, and moves by one turn.")


@command("diff")
def diff(chat: Chat, view: View, argument: str) -> None:
    """Show all that this session has changed."""
    patch = chat.call("diff") if chat.started else ""
    view.print(tools.diff(patch) if patch else Text("This session has changed no file."))
