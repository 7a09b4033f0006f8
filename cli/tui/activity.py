"""The line over the prompt: what is going on, and for how long."""

import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from rich.text import Text

from vamp.cli.render.text import count, line
from vamp.cli.tui.menu import Panel

if TYPE_CHECKING:
    from vamp.cli.tui.story import Story
    from vamp.protocol.events import Retry


class Activity(Panel):
    def redraw(self, story: Story | None, *, busy: bool, stopping: bool, hint: str) -> None:
        text = Text()
        if story and (doing := Text("Stopping…", "yellow") if stopping else _doing(story, busy)):
            from vamp.cli.render.underway import SPINNER

            text = Text.assemble((f"{SPINNER[int(time.monotonic() * 10) % len(SPINNER)]} ", "cyan"), doing)
        if hint:
            text.append(f"{'  ' if text else ''}{hint}", "cyan")
        self.draw(self.wrapped(text) if text else [])


def _doing(story: Story, busy: bool) -> Text | None:
    underway = story.underway
    if underway.reconnecting:
        return Text("The service is restarting: reconnecting…", "yellow")
    if underway.since is None or story.lost:
        return Text("Working…") if busy else None
    if underway.approvals:
        return None
    if underway.retry:
        return Text(_retrying(underway.retry), "yellow")
    agents = sum(call.name == "spawn_agent" for call in underway.calls.values())
    verb = "Running" if underway.calls else "Writing" if underway.text else "Thinking"
    doing = f"{count(agents, 'sub-agent')} at work" if agents else verb
    return Text.assemble(doing, (f"  {_duration(time.monotonic() - underway.since)} · Esc stops", "dim"))


def _retrying(retry: Retry) -> str:
    from vamp.cli.render.transcript import retry_text

    if retry.at is None:
        return retry_text(retry)
    seconds = (retry.at - datetime.now(UTC)).total_seconds()
    return f"Retrying{f' in {_duration(seconds)}' if seconds >= 1 else ''}: {line(retry.reason, 400)}"


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
