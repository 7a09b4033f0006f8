"""What happens on the ordinary screen, before and after the full one."""

import gc
import sys
import traceback
from contextlib import suppress

from vamp.cli.tui.app import VampApp
from vamp.client import Session
from vamp.protocol.errors import VampError
from vamp.settings.home import write_private


def run(session: Session, prompt: str | None) -> int:
    gc.disable()  # until the session has been read
    if not session.service.files.supervised():
        from vamp.client.launch import install_temporal

        install_temporal(session.service.home)  # its progress bar would draw over the interface
    app = VampApp(session, prompt)
    app.run()
    return _finish(app)


def _finish(app: VampApp) -> int:
    """Gives the exit status."""
    from vamp.cli.plain.greeting import farewell
    from vamp.cli.render.console import new_console

    session, story = app.link.session, app.link.story
    session.unwatch()
    with suppress(OSError):  # the terminal may have closed
        new_console(sys.stdout).print(farewell(session, running=bool(story and story.running)))
    if isinstance(app.failure, VampError):
        raise app.failure
    if app.failure:
        log = session.service.home.logs / "ui.log"
        write_private(log, "".join(traceback.format_exception(app.failure)).encode(errors="replace"))
        raise VampError(f"The interface crashed, and no work is lost. {log} says why, and `vamp bug` reports it.")
    return app.return_code or 0
