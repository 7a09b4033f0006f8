"""Kills that land while an undo, a rewind or a race is changing the user's files."""

import os
import random
import signal
import time
from collections import Counter
from pathlib import Path

from tests.activities.workspace.support import contents, put, repository
from tests.support.driver import Vamp, run
from tests.support.faults import EVERYTHING
from tests.support.waiting import wait_for
from vamp.scripted import Received, Reply
from vamp.settings.service.processes import end_processes, service_processes

FILES = 400
VICTIMS = (("worker",), EVERYTHING)


def script(request: Received) -> Reply:
    """Each turn writes its prompt into every file."""
    last = next(each for each in reversed(request.body["messages"]) if "<reminder>" not in each["content"])
    return Reply("Done.") if last["role"] == "tool" else run(f"echo {last['content'].split()[-1]} | tee f* > /dev/null")


class Moves:
    FAULT = "moves that were left half done, or that the record got wrong"

    def __init__(self, vamp: Vamp, seed: int, sandbox: str) -> None:
        self.vamp, self.random, self.flags = vamp, random.Random(seed), ("--sandbox", sandbox)
        self.folder = vamp.cwd = vamp.cwd / "moves"
        self.landed: Counter[str] = Counter()
        vamp.model.script = script
        put(self.folder, files := {f"f{number:03}": "start\n" for number in range(FILES)})
        repository(self.folder, files)
        self.session = vamp.turn("one", *self.flags)[0]["sessionId"]
        vamp.turn("two", "--resume", self.session, *self.flags)

    def run(self, kills: int) -> int:
        """Returns the number of faults. It stops at the first, since the files are then in no known state."""
        moves = (self.undo, self.rewind, self.race)
        return int(not all(moves[number % len(moves)]() for number in range(kills)))

    def undo(self) -> bool:
        return self.take_back("one", "undo", self.session)

    def rewind(self) -> bool:
        return self.take_back("start", "rewind", self.session, "--to", "1")

    def take_back(self, word: str, *command: str) -> bool:
        self.strike(*command)
        wait_for(lambda: self.vamp.events(self.session)[-1]["type"] == "undo", f"the {command[0]} to finish")
        return self.holds(word) and bool(self.vamp("redo", self.session)) and self.holds("two")

    def race(self) -> bool:
        race = self.vamp.json("race", "raced", "--models", "main,main", *self.flags)["id"]
        self.strike("race", "--resume", race, "--apply", "1")
        applied = self.vamp.json("race", "--resume", race)["applied"]
        return applied == 1 and self.holds("raced") and bool(self.vamp("undo", race)) and self.holds("two")

    def strike(self, *command: str) -> None:
        """As new content is being written, or as it is put in place. Nobody gives the command again."""
        first, late = self.folder / "f000", self.random.random() < 0.5
        victims = self.random.choice(VICTIMS)
        running = service_processes(self.vamp.home)
        processes = [process for part in victims for process, name in running.items() if name == part]
        before, client = first.read_text(), self.vamp.popen(*command)
        while client.poll() is None and first.read_text() == before and (late or not _drafts(self.folder)):
            time.sleep(0.001)
        for process in processes:  # at once: looking for them would take longer than the changes do
            os.kill(process.pid, signal.SIGKILL)
        client.kill()
        end_processes(processes, grace=0)
        mixed = len({text for name, text in contents(self.folder).items() if name[0] == "f"}) > 1
        self.landed[
            "among the changes" if mixed else "before the first" if _drafts(self.folder) else "after the last"
        ] += 1
        self.vamp("service", "start")

    def holds(self, word: str) -> bool:
        found = contents(self.folder)
        if wrong := (len(found) != FILES or set(found.values()) != {f"{word}\n"}):
            print(f"Every file should say {word}: {Counter(found.values())}")
        return not wrong


def _drafts(folder: Path) -> bool:
    return any(name.startswith(".vamp-") for name in os.listdir(folder))
