"""Follows a race, and lets the user choose its winner."""

import sys
import time
from contextlib import suppress
from datetime import UTC, datetime

from rich.live import Live

from vamp.cli.output import say, say_json, tell
from vamp.cli.plain.asker import Asker
from vamp.cli.render import tools
from vamp.cli.render.console import new_console
from vamp.cli.render.listings import SHORT_ID, age
from vamp.cli.render.standings import label, table
from vamp.cli.render.text import exact, line
from vamp.client import Client, Session
from vamp.protocol.batches import Batch
from vamp.protocol.errors import Exit, VampError
from vamp.protocol.events import Event, InterruptRequest
from vamp.protocol.races import DiffAttempt, SettleRace, ShowRace, Standings, StopRace

REFRESH_SECONDS = 0.25


class Race:
    def __init__(self, service: Client, id: str) -> None:
        self._service, self._id = service, id
        self._progress = new_console(sys.stderr)
        self._asker = Asker(Session(service))
        self._asked: dict[str, Event] = {}  # by approval
        self._reported: dict[int, str] = {}

    def follow(self, *, json: bool) -> Exit:
        tell(f"Race {self._id}")
        try:
            standings = self._watch()
        except KeyboardInterrupt:
            self._service.call(StopRace(race=self._id))
            tell(f"Stopped all attempts. {self._later()}")
            return Exit.STOPPED
        if json:
            say_json(standings.model_dump(mode="json", exclude={"asking", "over", "half_applied"}))
        else:
            new_console(sys.stdout).print(table(standings))
        if standings.problem:
            tell(standings.problem)
        if standings.applied:
            tell(f"Applied attempt {label(standings.attempts[standings.applied - 1])}.")
            return Exit.DONE
        if not standings.settled:
            if not json and sys.stdin and sys.stdin.isatty() and sys.stdout.isatty() and self._choose():
                return Exit.DONE
            tell("Your files are unchanged. " * (not standings.half_applied) + self._later())
        outcomes = {attempt.status for attempt in standings.attempts}
        if standings.problem or outcomes == {"failed"}:
            return Exit.FAILED
        return Exit.DONE if "done" in outcomes else Exit.LIMIT if "limit" in outcomes else Exit.STOPPED

    def show_diff(self, number: int) -> None:
        if not (patch := self._service.call(DiffAttempt(race=self._id, number=number))):
            tell(f"Attempt {number} has changed no file.")
        elif sys.stdout.isatty():
            new_console(sys.stdout).print(tools.diff(patch), soft_wrap=True)
        else:
            sys.stdout.write(exact(patch))

    def settle(self, number: int | None) -> None:
        self._service.call(SettleRace(race=self._id, number=number))
        applied = f"Applied attempt {number}, and removed the worktrees. `vamp undo {self._id}` takes it back."
        tell(applied if number else "Removed the worktrees.")

    def _later(self) -> str:
        return f"Choose with `vamp race --resume {self._id[:SHORT_ID]}` and --diff N, --apply N or --discard."

    def _watch(self) -> Standings:
        while not (standings := self._standings()).over:
            self._ask(standings)
            if not sys.stderr.isatty():
                self._report(standings)
            elif not standings.asking:
                self._animate(standings)
                continue
            time.sleep(REFRESH_SECONDS)
        return standings

    def _standings(self) -> Standings:
        return self._service.call(ShowRace(race=self._id))

    def _animate(self, standings: Standings) -> None:
        """Until the race is over, or a question needs the terminal."""
        with Live(console=self._progress, transient=True, auto_refresh=False, redirect_stdout=False) as live:
            self._progress.show_cursor()  # a kill must not leave it hidden
            while not (standings.over or standings.asking):
                live.update(table(standings), refresh=True)
                time.sleep(REFRESH_SECONDS)
                standings = self._standings()

    def _report(self, standings: Standings) -> None:
        for attempt in standings.attempts:
            if self._reported.get(attempt.number) != attempt.status:
                self._reported[attempt.number] = attempt.status
                tell(f"Attempt {label(attempt)}: {attempt.status}")

    def _ask(self, standings: Standings) -> None:
        """One approval at a time, so that a question stands right under what it is about."""
        pending = {event.data.id: event for event in standings.asking if isinstance(event.data, InterruptRequest)}
        for id in self._asked.keys() - pending.keys():
            del self._asked[id]
            self._asker.withdraw(id)
        if not self._asker.asking and (new := next((id for id in pending if id not in self._asked), None)):
            event = self._asked[new] = pending[new]
            assert isinstance(event.data, InterruptRequest)
            who = (f"Attempt {label(each)}" for each in standings.attempts if each.session == event.session)
            tell(f"{next(who, 'A sub-agent')} asks:")
            self._progress.print(tools.approval(event.data, markdown=sys.stderr.isatty()))
            self._asker.take(event)
        self._asker.attend()

    def _choose(self) -> bool:
        """Whether the race is settled now."""
        with suppress(EOFError, KeyboardInterrupt):
            while words := input("N applies attempt N, `diff N` shows it, `discard` takes none, Enter waits: ").split():
                try:
                    match [word.lower() for word in words]:
                        case [number] if number.isdecimal():
                            self.settle(int(number))
                            return True
                        case ["discard"]:
                            self.settle(None)
                            return True
                        case ["d" | "diff", number] if number.isdecimal():
                            self.show_diff(int(number))
                except VampError as error:
                    tell(str(error))
        return False


def list_races(batches: list[Batch], *, json: bool) -> None:
    races = sorted((each for each in batches if not each.schedule), key=lambda each: each.created)
    rows = [
        {
            "id": race.id,
            "status": _status(race),
            "cwd": race.task.options.cwd,
            "preview": line(race.task.prompt, 80),
            "created": race.created.isoformat(),
        }
        for race in reversed(races)
    ]
    if json:
        say_json(rows)
        return
    for row in rows:
        when = age(row["created"], datetime.now(UTC))
        say(f"{row['id'][:SHORT_ID]}  {row['status']:9}  {when:>8}  {line(row['cwd'])}  {row['preview']}")
    if not rows:
        tell("There are no races.")


def _status(race: Batch) -> str:
    if race.settled:
        return "applied" if race.applied else "discarded"
    return "undecided" if race.ended else "running"
