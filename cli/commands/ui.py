from typing import Annotated

import typer

from vamp.cli.arguments.completion import complete_session
from vamp.cli.commands import connect
from vamp.cli.output import say, tell
from vamp.protocol import requests as r
from vamp.settings.home import write_private


def ui(
    session: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Open at this session.", autocompletion=complete_session)
    ] = None,
) -> None:
    """Open Temporal's web UI, with every step readable."""
    import html
    import os
    import sys
    import webbrowser

    service = connect()
    link = service.call(r.WebUi(session=session))
    say(link)
    tell("Whoever has this link can read your sessions, until the service stops.")
    if sys.stdout.isatty() and (
        sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & set(os.environ)
    ):
        # Through a file, because other users can see a browser's command line.
        page = service.files.folder / "ui.html"
        write_private(page, f'<meta http-equiv="refresh" content="0;url={html.escape(link)}">'.encode())
        webbrowser.open(page.as_uri())
