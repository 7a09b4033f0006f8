"""Commands that move about in the session's tree."""

from rich.text import Text

from vamp.cli.render import tools
from vamp.cli.render.listings import branch_lines, unasked_files
from vamp.cli.render.text import clean, line
from vamp.cli.slash.registry import View, command, one_of
from vamp.client import Session
from vamp.protocol.errors import UsageError
from vamp.protocol.views import branches_of, user_messages


def _need_history(session: Session) -> None:
    if not session.started:
        raise UsageError("This session is empty. Send a message first.")


def _number_and_flags(argument: str, usage: str, *allowed: str) -> tuple[int | None, set[str]]:
    flags = {word for word in argument.split() if word in allowed}
    rest = [word for word in argument.split() if word not in allowed]
    if len(rest) > 1 or not all(word.isdecimal() and len(word) < 10 for word in rest):
        raise UsageError(f"The form is {usage}.")
    return (int(rest[0]) if rest else None), flags


def _need_rest(session: Session) -> None:
    """Said before any question, so that nobody answers one in vain."""
    _need_history(session)
    if session.tree().state.turn:
        raise UsageError("A turn is running. Wait for its end, or stop it with Ctrl+C.")


@command("fork", "[N] [--files] [--worktree]", one_of("--files", "--worktree"))
def fork(session: Session, view: View, argument: str) -> None:
    """Branch off before one of your messages, with its text ready to edit."""
    _need_history(session)
    at, flags = _number_and_flags(argument, "/fork [N] [--files] [--worktree]", "--files", "--worktree")
    if "--worktree" not in flags:
        _need_rest(session)
    messages = [line(message.content, 100) for _, message in user_messages(session.tree().path())]
    if not messages:
        raise UsageError("This branch has no message to fork before.")
    if at is None:
        if (index := view.pick("Fork before which message?", messages)) is None:
            return
        at = index + 1
    ask = not flags and 0 < at <= len(messages)
    files = "--files" in flags or (ask and view.confirm("Put the files back as they were then, too?"))
    forked = session.fork(at, files=files, worktree="--worktree" in flags)
    same = forked.session == session.id
    view.switch(session if same else Session(session.service, session.flags, forked.session).open(move=True))
    where = f"branch {forked.branch}" if same else f"session {forked.session}, in {forked.cwd}"
    view.print(Text(clean(f"Now on {where}."), "cyan"))
    view.set_draft(clean(forked.text))


@command("branches", "[N] [--files]")
def branches(session: Session, view: View, argument: str) -> None:
    """Show the branches, and switch to one."""
    _need_history(session)
    number, flags = _number_and_flags(argument, "/branches [N] [--files]", "--files")
    tree = session.tree()
    lines = branch_lines(branches_of(tree))
    if number is None and (len(lines) == 1 or tree.state.turn):
        view.print(Text("\n".join(lines.values())))
        return
    if number is None:
        if (index := view.pick("Switch to which branch?", list(lines.values()))) is None:
            return
        number = list(lines)[index]
    _need_rest(session)
    ask = not flags and number in lines and number != tree.current
    files = bool(flags) or (ask and view.confirm("Change the files to that branch's, too?"))
    notices = session.switch(number, files=files)
    view.switch(session)
    view.print(Text(clean("\n".join([f"Now on branch {session.tree().current}.", *notices])), "cyan"))


@command("compact", "[N] [FOCUS]")
def compact(session: Session, view: View, argument: str) -> None:
    """Summarize all but the last N turns, keeping what FOCUS names."""
    _need_history(session)
    first, _, rest = " ".join(argument.split()).partition(" ")
    if first.removeprefix("-").isdecimal() and not (first.isdecimal() and len(first) < 10):
        raise UsageError("N is how many turns to keep, such as /compact 2.")
    keep, focus = (int(first), rest) if first.isdecimal() else (None, argument)
    session.compact(keep, focus)


@command("undo")
def undo(session: Session, view: View, argument: str) -> None:
    """Take back the last turn: its changes to files, and its messages."""
    _need_history(session)
    _no_argument("undo", argument)
    _take_back(session, view, None)


@command("rewind", "[N]")
def rewind(session: Session, view: View, argument: str) -> None:
    """Take files and conversation back to before one of your messages, with its text ready to edit."""
    _need_rest(session)
    to, _ = _number_and_flags(argument, "/rewind [N]")
    messages = [message.content for _, message in user_messages(session.tree().path())]
    if not messages:
        raise UsageError("This branch has no message to go back before.")
    if to is None:
        if (index := view.pick("Go back to before which message?", [line(each, 100) for each in messages])) is None:
            return
        to = index + 1
    if _take_back(session, view, to):
        view.set_draft(clean(messages[to - 1]))


def _take_back(session: Session, view: View, to: int | None) -> bool:
    if files := session.preview_undo(to):
        view.print(Text(unasked_files(files)))
        if not view.confirm("Take them back too?", unasked=True):
            view.print(Text("Nothing was undone. `vamp undo --keep PATH` spares a file."))
            return False
    session.undo(to)
    return True


@command("redo")
def redo(session: Session, view: View, argument: str) -> None:
    """Put back the turn that /undo took."""
    _need_history(session)
    _no_argument("redo", argument)
    session.redo()


def _no_argument(name: str, argument: str) -> None:
    if argument:
        raise UsageError(f"/{name} takes nothing after it, and moves by one turn.")


@command("diff")
def diff(session: Session, view: View, argument: str) -> None:
    """Show all that this session has changed."""
    patch = session.diff()
    view.print(tools.diff(patch) if patch else Text("This session has changed no file."))
