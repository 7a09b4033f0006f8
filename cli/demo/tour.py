"""Plays the user's part, and kills the worker in the middle of a command."""

import asyncio
import os
import signal
import time
from collections.abc import Callable
from pathlib import Path

from rich.text import Text
from textual import events
from textual.app import ComposeResult

from vamp.cli.demo import project
from vamp.cli.demo.film import Film
from vamp.cli.tui import keys
from vamp.cli.tui.app import VampApp
from vamp.cli.tui.menu import Panel
from vamp.client import Session
from vamp.protocol.errors import VampError

PATIENCE_SECONDS = 120
FRAME_SECONDS = 0.1


class Caption(Panel):
    DEFAULT_CSS = "Caption { border-bottom: solid ansi_magenta; }"


class Tour(VampApp):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.film, self.verdict = Film(), ""
        self._caption = Caption()

    def compose(self) -> ComposeResult:
        yield self._caption
        yield from super().compose()

    def on_ready(self) -> None:
        self.set_interval(FRAME_SECONDS, lambda: self.film.shoot(self))
        self._playing = asyncio.create_task(self._play_through())

    async def on_event(self, event: events.Event) -> None:
        """The viewer's keys only end it."""
        if isinstance(event, events.Key) and event.key in ("ctrl+c", "escape", "q"):
            self.exit()
        elif not isinstance(event, events.Key | events.Paste):
            await super().on_event(event)

    def announce(self, news: str) -> None:
        pass

    async def _play_through(self) -> None:
        try:
            await self._play()
        except Exception as error:
            self.failure = error
        self.exit()

    async def _play(self) -> None:
        self._say("The model is a script. The engine and the files are real.")
        await self._until(lambda: self.link.facts.described, "the service to start")
        for letter in project.TASK:
            await self._press(letter, letter)
            await asyncio.sleep(0.025)
        await self._press("enter")
        await self._until(lambda: self._edit_is_pending, "the edit")
        self._say("An approval can wait for days, and any shell can answer it.")
        await self._scene("approval", 2.5)
        await self._until(lambda: self.approval.listening, "the approval")
        await self._press("y", "y")
        await self._until(self._tests_are_running_again, "the second run of the tests")
        worker = self._worker()
        os.kill(worker, signal.SIGKILL)
        self._say("kill -9 on the worker, in the middle of the test run.")
        await self._scene("killed", 0.3)
        await self._until(lambda: not self.link.working and self._worker() != worker, "the turn's end")
        self.verdict = self._verdict()
        self._say(self.verdict)
        await self._scene("done", 4)

    def _verdict(self) -> str:
        assert self.link.story
        end, runs = self.link.story.tree.state.last_end, self._runs()
        if not end or end.outcome != "done" or runs != 2:
            raise VampError(f"The demo went wrong: {(end and end.reason) or f'the tests ran {runs} times, not twice'}.")
        return "The worker was killed, the task went on, and nothing ran twice."

    @property
    def _edit_is_pending(self) -> bool:
        return bool(self.approval.request and self.approval.request.payload.diff)

    def _tests_are_running_again(self) -> bool:
        story = self.link.story
        return self._runs() > 1 and bool(story and (story.underway.output or not story.running))

    def _runs(self) -> int:
        file = Path(self.link.session.cwd, project.RUNS)
        return len(file.read_text().split()) if file.exists() else 0

    def _worker(self) -> int:
        return int(self.link.session.service.files.read()["pids"]["worker"])

    def _say(self, words: str) -> None:
        self._caption.draw(self._caption.wrapped(Text.assemble(("Scripted demo  ", "bold magenta"), (words, "bold"))))

    async def _press(self, key: str, character: str | None = None) -> None:
        await keys.press(self, self.link, events.Key(key, character))
        self.redraw()

    async def _scene(self, name: str, seconds: float) -> None:
        """Waits for the viewer to read it. With no viewer, only the film does."""
        await asyncio.sleep(min(seconds, 0.8) if self.is_headless else seconds)
        self.film.keep(self, name, extra_seconds=max(seconds - 0.8, 0) * self.is_headless)

    async def _until(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            story = self.link.story
            ended = story and story.tree.events and not self.link.working and story.tree.state.last_end
            if ended or time.monotonic() > deadline:
                raise VampError(f"The demo did not get to {what}. `vamp doctor` checks the set-up.\n{self.film.text}")
            if self.approval.listening and not self._edit_is_pending:  # with no sandbox, commands ask too
                await self._press("y", "y")
            await asyncio.sleep(0.02)
