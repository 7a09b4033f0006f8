import sys

from vamp.cli.arguments import JsonEvents, SessionId
from vamp.cli.commands import connect
from vamp.cli.output import say, say_json


def show(session: SessionId, json: JsonEvents = False) -> None:
    """Print the transcript of a session's current branch."""
    session = (stored := connect().stored).find(session)
    tree = stored.tree(session)
    if json:
        for event in tree.path():
            say_json(event.model_dump(mode="json"))
        return
    from rich.text import Text

    from vamp.cli.render.console import new_console
    from vamp.cli.render.text import line
    from vamp.cli.render.transcript import Transcript
    from vamp.cli.render.usage import usage

    console, transcript = new_console(sys.stdout), Transcript(session, markdown=sys.stdout.isatty(), whole=True)
    console.print(Text(f"Session {session} in {line(tree.state.options.cwd)}", "dim"))
    for event in tree.path():
        if event.type == "user_message":
            console.print()
        for part in transcript.render(event):
            if isinstance(part, Text) and not console.is_terminal:
                say(part.plain)  # there is nothing to lay out, and a long paste would take seconds
            else:
                console.print(part)
    console.print(Text(f"\n{tree.state.status} · {usage(tree.spent)}", "dim"))
