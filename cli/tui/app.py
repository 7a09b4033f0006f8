"""The full-screen interface: it takes the user's input, and is the one place that redraws."""

import asyncio
import signal
import time
from functools import partial

from textual import events

from vamp.cli.tui import keys
from vamp.cli.tui.layout import Layout
from vamp.cli.tui.link import Link
from vamp.cli.tui.pager import Pager
from vamp.client import Session

FRAME_SECONDS = 1 / 30
TICK_SECONDS = 0.1
HINT_SECONDS = 2


class VampApp(Layout):
    def __init__(self, session: Session, prompt: str | None = None) -> None:
        super().__init__()
        self._hint = "", 0.0
        self.link = Link(self, session)
        self.approval.on_answer = self.link.answer
        if prompt:
            self.link.enter(prompt)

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
            story.progress.todos if story and not (request or self.picker.asking) else [], running=link.working
        )
        hint = self._hint[0] if (hinting := time.monotonic() < self._hint[1]) else _scrolling(pager)
        self.activity.redraw(story, busy=link.working and not self.picker.asking, stopping=link.stopping, hint=hint)
        self.picker.redraw()
        self.completions.redraw()
        mode = link.session.flags.get("mode") or (story.progress.mode if story else "normal")
        self.status.redraw(story, link.facts.described, mode, link.facts.jobs)
        self._entry.set_class(mode == "plan", "planning")
        self.prompt.show_cursor = not (self.picker.asking or self.approval.listening)
        moving = hinting or link.working or link.stopping or bool(story and story.underway.reconnecting)
        (self._ticker.resume if moving else self._ticker.pause)()

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, events.Key | events.Paste):
            return await super().on_event(event)
        self.app_focus = True
        if isinstance(event, events.Key):
            await keys.press(self, self.link, event)
        else:
            keys.paste(self, event.text)
        return self.redraw()

    def on_resize(self) -> None:
        self.post(lambda: None)

    def on_pager_moved(self) -> None:
        self.redraw()

    def on_text_selected(self) -> None:
        if text := self.screen.get_selected_text() or self.prompt.selected_text:
            self.copy_to_clipboard(text)
            self._hint = "Copied.", time.monotonic() + HINT_SECONDS
            self.redraw()


def _scrolling(pager: Pager) -> str:
    if pager.locked:
        return "Scroll lock: arrows scroll · Ctrl+F follows again"
    return "↓ More below · Ctrl+End follows again" if pager.top else ""
