"""Joins the screen to the service. All that blocks runs on threads, so the screen never waits."""

import gc
import queue
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.text import Text

from vamp.cli.output import describe_error
from vamp.cli.render.answers import Answer
from vamp.cli.render.text import clean
from vamp.cli.tui import help
from vamp.cli.tui.facts import Facts
from vamp.cli.tui.layout import Layout
from vamp.cli.tui.outgoing import Message, Outgoing
from vamp.cli.tui.pager import Entry
from vamp.client import Session
from vamp.protocol.errors import VampError

if TYPE_CHECKING:
    from vamp.cli.tui.story import Story
    from vamp.protocol.live import Update

Job = Callable[[], object]
DESCRIBED_BY = ("settings", "turn_end", "fork", "branch_switch")


class Link:
    """What the user enters runs in order on one thread, which sees this as its `View`."""

    def __init__(self, app: Layout, session: Session) -> None:
        self._app, self.session = app, session
        session.service.on_notice = lambda text: self.print(Text(clean(text), "yellow"))
        self.story: Story | None = None
        self.facts = Facts(self)
        self.outgoing = Outgoing()
        self.busy = self.stopping = False
        self._queue: queue.SimpleQueue[Job] = queue.SimpleQueue()
        self._queue.put(partial(self.switch, session))
        self._queue.put(_end_launch)
        self._queue.put(partial(self.aside, self._recall_prompts))

    @property
    def working(self) -> bool:
        return bool(self.busy or self.outgoing or (self.story and self.story.running))

    def post(self, action: Job) -> None:
        self._app.post(action)

    def start(self) -> None:
        self.aside(self._work)

    def aside(self, job: Job) -> None:
        """For what must not wait behind a slow command."""
        threading.Thread(target=self._attempt, args=(job,), daemon=True).start()

    def enter(self, text: str, *, echo: bool = True) -> None:
        message = None if text.lstrip().startswith(("/", "!")) else self.outgoing.add(text)
        self._queue.put(partial(self._submit, text, message, echo))
        self.post(lambda: None)

    def stop(self) -> None:
        def stop() -> None:
            try:
                self.session.stop()
            finally:
                self.post(partial(setattr, self, "stopping", False))

        self.stopping = True
        if self.outgoing and not (self.story and self.story.running):
            self._queue.put(stop)  # behind the message that is on its way
        else:
            self.aside(stop)

    def answer(self, approval: str, answer: Answer) -> None:
        def send() -> None:
            try:
                self.session.answer(approval, *answer)
            except VampError:
                self.post(partial(self._app.approval.answered.discard, approval))
                raise
            self._follow_again()

        self.aside(send)

    def suggest(self) -> None:
        menu, text = self._app.completions, self._app.prompt.before_cursor
        if text != menu.wanted:
            menu.wanted = text
            if text.startswith("/") or "@" in text.rpartition(" ")[2]:
                self.aside(partial(self._suggest, text))
            else:
                menu.close()

    def _suggest(self, text: str) -> None:
        from vamp.cli.slash.completion import suggest

        self.post(partial(self._app.completions.offer, text, suggest(self.session, text)))

    def _work(self) -> None:
        while True:
            self._attempt(self._queue.get())

    def _attempt(self, job: Job) -> None:
        try:
            job()
        except Exception as error:
            self.print(Text(describe_error(error), "red"))

    def _recall_prompts(self) -> None:
        prompts = self.session.service.stored.prompts(self.session.cwd)
        self.post(partial(self._app.prompt.past.extend, map(clean, prompts)))

    def _submit(self, text: str, message: Message | None, echo: bool) -> None:
        from vamp.cli.slash.dispatch import submit

        is_command = text.lstrip().startswith("/")
        if is_command and echo:
            self.print(Text(clean(text.strip()), "bold cyan"))
        self.busy = True
        self.post(lambda: None)
        try:
            if (sent := submit(self.session, self, text)) and message:
                self._with_story(lambda story: self.outgoing.accepted(message, sent.id, story.tree.by_uuid))
        except Exception:
            if message:
                self.post(partial(self._give_back, message))
            raise
        finally:
            self.post(partial(setattr, self, "busy", False))
        self._follow_again()
        if text.strip().lower() in ("/", "/help"):
            self.print(help.keys())
        if is_command or not self.facts.described:
            self.aside(self.facts.describe)

    def _give_back(self, message: Message) -> None:
        """A message that could not be sent. If the user has typed on, it is still in the history."""
        self.outgoing.drop(message)
        if not self._app.prompt.text:
            self._app.prompt.set(clean(message.text))

    def _receive(self, story: Story, update: Update) -> None:
        def take() -> None:
            if story is self.story:
                jobs_started = story.jobs_started
                self.outgoing.take(update)
                if news := story.take(update):
                    self._app.announce(news)
                if story.jobs_started > jobs_started and not self.facts.jobs:
                    self.aside(partial(self.facts.count_jobs, story))

        self.post(take)
        if update.kind == "event" and update.event.type in DESCRIBED_BY:
            self.aside(self.facts.describe)
        elif update.kind == "reconnecting":
            self.aside(partial(self.facts.await_service, story))

    def _follow_again(self) -> None:
        """After the service was stopped, once the user has asked for something."""
        if (story := self.story) and story.lost and self.session.service.files.supervised():
            story.lost = False
            self.session.watch(partial(self._receive, story), story.tree.seq)

    def _with_story(self, action: Callable[[Story], None]) -> None:
        self.post(lambda: action(self.story) if self.story else None)

    def print(self, content: RenderableType) -> None:
        self._with_story(lambda story: story.print(content))

    def pick(self, title: str, choices: Sequence[str]) -> int | None:
        replies: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        rows = {str(index): Text(choice) for index, choice in enumerate(choices)}
        self.post(partial(self._app.picker.open, title, rows, replies.put))
        return None if (reply := replies.get()) is None else int(reply)

    def confirm(self, question: str, *, unasked: bool = False) -> bool:
        return self.pick(question, ["No", "Yes"]) == 1

    def set_draft(self, text: str) -> None:
        self.post(partial(self._app.prompt.set, text))

    def switch(self, session: Session) -> None:
        from vamp.cli.tui.story import Story

        try:
            tree = session.own_tree()
        except Exception as error:
            if self.story:
                raise
            self.post(partial(self._app.crash, error))
            return
        story = Story(session.id, tree, Entry(help.opening(session.cwd), gap=False))

        def show() -> None:
            self.story = story
            for message in [each for each in self.outgoing if each.id]:  # the last session has them
                self.outgoing.drop(message)
            self._app.conversation.set_lock(False)
            if story.jobs_started:
                self.aside(partial(self.facts.count_jobs, story))

        self.session.unwatch()
        self.session = session
        self.post(show)
        session.watch(partial(self._receive, story), tree.seq)
        self.aside(self.facts.describe)

    def exit(self) -> None:
        self.post(self._app.exit)


def _end_launch() -> None:
    """Modules and a long session's events last, so the collector need never go through them."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
