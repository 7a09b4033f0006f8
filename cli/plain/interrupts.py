"""What Ctrl+C does to a turn."""

import signal
from collections.abc import Generator
from contextlib import contextmanager, suppress

from vamp.client import Session
from vamp.protocol.errors import VampError


@contextmanager
def stopping_on_interrupt(session: Session) -> Generator[None]:
    """Ctrl+C stops the turn. A second one doesn't wait for that."""
    try:
        yield
    except KeyboardInterrupt:
        if session.service.files.supervised():
            with suppress(VampError):
                session.stop()
        raise


@contextmanager
def interrupt_deferred(session: Session) -> Generator[None]:
    """A message that is on its way must arrive before Ctrl+C can stop its turn. A second Ctrl+C doesn't wait."""
    pressed = False

    def note(*_: object) -> None:
        nonlocal pressed
        if pressed or not session.service.files.supervised():
            raise KeyboardInterrupt
        pressed = True

    before = signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
    if pressed:
        raise KeyboardInterrupt
