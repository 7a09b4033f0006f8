"""The full-screen interface: its layout, and the one place that redraws it."""

import asyncio
import signal
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from textual import events
from textual.app import App, ComposeResult
from textual.containers import Container, Horizontal
from textual.widgets import Static

from vamp.cli.chat import Chat
from vamp.cli.render.console import THEME
from vamp.cli.tui import keys
from vamp.cli.tui.activity import Activity
from vamp.cli.tui.approval import Approval
from vamp.cli.tui.completions import Completions
from vamp.cli.tui.diff_pane import DiffPane
from vamp.cli.tui.driver import Terminal
from vamp.cli.tui.lifecycle import finish, prepare
from vamp.cli.tui.link import Link
from vamp.cli.tui.pager import Pager
from vamp.cli.tui.picker import Picker
from vamp.cli.tui.prompt import Prompt
from vamp.cli.tui.status import StatusBar
from vamp.cli.tui.todos import Todos

FRAME_SECONDS = 1 / 30
TICK_SECONDS = 0.1
HINT_SECONDS = 2


def run(chat: Chat, prompt: str | None) -> int:
    prepare(chat)
    app = VampApp(chat, prompt)
    app.run()
    return finish(app)


class VampApp(App[None]):
    """It uses the terminal's own colours and background, and so suits a light one as well as a dark one."""

    CSS_PATH = Path(__file__).with_name("layout.tcss")
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (120, "wide")]

    def __init__(self, chat: Chat, prompt: str | None = None) -> None:
        super().__init__(driver_class=Terminal, ansi_color=True)
        self.theme = "ansi-dark"
        self.console.push_theme(THEME)
        self.failure: Exception | None = None
        self._posted: deque[Callable[[], object]] = deque()
        self._wake: Callable[[], object] | None = None
        self._awake = self._watched = False
        self._hint = "", 0.0
        self.link = Link(self, chat)
        self.conversation, self.diff, self.todos = Pager(id="conversation"), DiffPane(), Todos()
        self.activity, self.status, self.picker = Activity(), StatusBar(), Picker()
        self.prompt, self.completions = Prompt(), Completions()
        self.approval = Approval(self.prompt, self.link.answer)
        self._entry = Horizontal(Static("❯", id="mark"), self.prompt, id="entry")
        if prompt:
            self.link.enter(prompt)

    def compose(self) -> ComposeResult:
        yield Container(self.conversation, self.diff, id="panes")
        yield from (self.activity, self.todos, self.approval, self.picker, self.completions, self._entry, self.status)

    def on_mount(self) -> None:
        self._ticker = self.set_interval(TICK_SECONDS, self.redraw, pause=True)
        self.redraw()

    def on_ready(self) -> None:
        loop = asyncio.get_running_loop()
        for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            loop.add_signal_handler(ending, partial(self.exit, return_code=128 + ending))
        self._wake = partial(loop.call_soon_threadsafe, self.call_later, self._drain)
        self.app_resume_signal.subscribe(self, lambda _: self.refresh())
        self._drain()
        self.link.start()

    @property
    def working(self) -> bool:
        link = self.link
        return bool(link.busy or link.outgoing or (link.story and link.story.running))

    @property
    def scrolled(self) -> Pager:
        """The pane that keys scroll. An approval that is no diff is read in the conversation."""
        request = self.approval.request
        return self.diff if self.diff.display and (not request or request.payload.diff) else self.conversation

    def post(self, action: Callable[[], object]) -> None:
        """From any thread. What comes within one frame is drawn once."""
        self._posted.append(action)
        if self._wake and not self._awake:
            self._awake = True
            with suppress(RuntimeError):  # the loop has closed
                self._wake()

    def _drain(self) -> None:
        self._awake = False
        if self._posted:
            self._awake = True
            for _ in range(len(self._posted)):
                self._posted.popleft()()
            if self.link.story:
                self.conversation.show(self.link.story.entries([each.text for each in self.link.outgoing]))
            self.redraw()
            self.set_timer(FRAME_SECONDS, self._drain)

    def redraw(self) -> None:
        link, story, pager = self.link, self.link.story, self.conversation
        self.approval.ask(request := story.approval if story else None)
        question = story and story.question()
        above = (
            pager.height_of(question) - 1 - pager.size.height
            if question and not pager.top and self.scrolled is pager
            else 0
        )
        self.approval.redraw(above, len(story.underway.approvals) - 1 if story else 0)
        pending = request and request.payload.diff
        self.diff.show_diff(pending or (story.latest_diff if story else ""), pending=bool(pending))
        self.todos.redraw(
            story.progress.todos if story and not (request or self.picker.asking) else [], running=self.working
        )
        hint = self._hint[0] if (hinting := time.monotonic() < self._hint[1]) else _scrolling(pager)
        self.activity.redraw(story, busy=self.working and not self.picker.asking, stopping=link.stopping, hint=hint)
        self.picker.redraw()
        self.completions.redraw()
        mode = link.chat.flags.get("mode") or (story.progress.mode if story else "normal")
        self.status.redraw(story, link.facts.described, mode, link.facts.jobs)
        self._entry.set_class(mode == "plan", "planning")
        self.prompt.show_cursor = not (self.picker.asking or self.approval.listening)
        moving = hinting or self.working or link.stopping or bool(story and story.underway.reconnecting)
        (self._ticker.resume if moving else self._ticker.pause)()

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, events.Key | events.Paste):
            return await super().on_event(event)
        self.app_focus = True
        if isinstance(event, events.Key):
            await keys.press(self, event)
        else:
            keys.paste(self, event.text)
        return self.redraw()

    def suggest(self) -> None:
        text = self.prompt.before_cursor
        if text != self.completions.wanted:
            self.completions.wanted = text
            if text.startswith("/") or "@" in text.rpartition(" ")[2]:
                self.link.aside(partial(self.link.suggest, text))
            else:
                self.completions.close()

    def on_resize(self) -> None:
        self.post(lambda: None)

    def on_pager_moved(self) -> None:
        self.redraw()

    def on_text_selected(self) -> None:
        if text := self.screen.get_selected_text() or self.prompt.selected_text:
            self.copy_to_clipboard(text)
            self._hint = "Copied.", time.monotonic() + HINT_SECONDS
            self.redraw()

    def on_app_focus(self) -> None:
        self._watched = True

    def on_app_blur(self) -> None:
        self._watched = False

    def announce(self, news: str) -> None:
        """A bell and a desktop notice, unless the terminal has said that it has the user's attention."""
        if not self._watched and self._driver:
            self._driver.write(f"\x1b]9;vamp: {news}\x1b\\")
            self.bell()

    def crash(self, error: Exception) -> None:
        raise error

    def _fatal_error(self) -> None:
        """Textual would print each frame's variables, and a request holds the user's keys."""
        self.failure = self._exception
        self._close_messages_no_wait()


def _scrolling(pager: Pager) -> str:
    if pager.locked:
        return "Scroll lock: arrows scroll · Ctrl+F follows again"
    return "↓ More below · Ctrl+End follows again" if pager.top else ""
