"""What happens on the ordinary screen, before and after the full one."""

import gc
import sys
import traceback
from contextlib import suppress
from typing import TYPE_CHECKING

from vamp.cli.chat import Chat
from vamp.protocol.errors import VampError
from vamp.settings.home import write_private

if TYPE_CHECKING:
    from vamp.cli.tui.app import VampApp


def prepare(chat: Chat) -> None:
    gc.disable()  # until `end_launch`
    if not chat.service.files.supervised():
        from vamp.cli.launch import install_temporal

        install_temporal(chat.service)  # its progress bar would draw over the interface


def end_launch() -> None:
    """Modules and a long session's events last, so the collector need never go through them."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()


def finish(app: VampApp) -> int:
    """Gives the exit status."""
    from vamp.cli.plain.greeting import farewell
    from vamp.cli.render.console import new_console

    chat, story = app.link.chat, app.link.story
    chat.unwatch()
    with suppress(OSError):  # the terminal may have closed
        new_console(sys.stdout).print(farewell(chat, running=bool(story and story.running)))
    if isinstance(app.failure, VampError):
        raise app.failure
    if app.failure:
        log = chat.service.home.logs / "ui.log"
        write_private(log, "".join(traceback.format_exception(app.failure)).encode(errors="replace"))
        raise VampError(f"The interface crashed, and no work is lost. {log} says why, and `vamp bug` reports it.")
    return app.return_code or 0
