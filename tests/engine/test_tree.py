"""Random walks over a session's tree, checked against a model of it that fits on a screen."""

import random
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.support.driver import assert_whole, run
from tests.support.faults import history_of, kill
from tests.support.wire import Service
from vamp.client import new_id
from vamp.protocol.errors import VampError
from vamp.scripted import Reply

SUMMARY = "the-summary"


@dataclass(frozen=True)
class Turn:
    name: str
    then_hidden: frozenset = frozenset()  # what a compaction straight after it summarized


@dataclass
class Expected:
    branches: list = field(default_factory=lambda: [[]])
    undone: list = field(default_factory=lambda: [[]])
    current: int = 0
    files: set = field(default_factory=set)

    @property
    def turns(self):
        return self.branches[self.current]

    @property
    def visible(self):
        hidden = {name for turn in self.turns for name in turn.then_hidden}
        return [turn.name for turn in self.turns if turn.name not in hidden]

    def move_files(self, to):
        here, there = ({turn.name for turn in turns} for turns in (self.turns, to))
        self.files = (self.files - (here - there)) | (there - here)


def script(request):
    """A turn makes a file with its own name, and talks enough to be worth summarizing."""
    if "tools" not in request.body:
        return Reply(SUMMARY)
    last = next(each for each in reversed(request.body["messages"]) if "<reminder>" not in each["content"])
    return Reply("words " * 200) if last["role"] == "tool" else run(f"touch {last['content'].split()[-1]}")


class Walk:
    def __init__(self, vamp, seed):
        self.folder = vamp.cwd / f"walk{seed}"
        self.folder.mkdir()
        self.vamp, self.random, self.expected = vamp, random.Random(seed), Expected()
        self.session, self.count = new_id(), 0

    def ask(self, op, **fields):
        """Straight to the socket: a process for each of hundreds of steps would be slow."""
        return Service(self.vamp.home).call(op, session=self.session, cwd=str(self.folder), env=self.vamp.env, **fields)

    def message(self):
        self.count += 1
        self.ask("send", text=(name := f"turn{self.count}"), new=self.count == 1)
        assert self.vamp.wait_for(self.session, "turn_end", self.count)["outcome"] == "done"
        self.expected.turns.append(Turn(name))
        self.expected.undone[self.expected.current] = []
        self.expected.files.add(name)
        texts = [
            str(each["content"]) for each in self.vamp.model.requests[-1].body["messages"] if each["role"] == "user"
        ]
        assert [word for text in texts if (word := text.split()[-1]).startswith("turn")] == self.expected.visible
        assert sum(SUMMARY in text for text in texts) == (len(self.expected.visible) < len(self.expected.turns))

    def fork(self):
        expected, files = self.expected, self.random.random() < 0.5
        at = self.random.randint(1, len(expected.turns) + 1)
        if at > len(expected.turns):
            return self.refused("fork", at=at)
        assert self.ask("fork", at=at, files=files)["text"] == expected.turns[at - 1].name
        if files:
            expected.move_files(expected.turns[: at - 1])
        expected.branches.append(expected.turns[: at - 1])
        expected.undone.append([])
        expected.current = len(expected.branches) - 1

    def switch(self):
        expected, files = self.expected, self.random.random() < 0.5
        target = self.random.randrange(len(expected.branches))
        self.ask("switch", branch=target + 1, files=files)
        if files:
            expected.move_files(expected.branches[target])
        expected.current = target

    def compact(self):
        expected = self.expected
        if len(expected.visible) < 2:
            return
        self.ask("compact", keep=1)
        last = expected.turns[-1]
        expected.turns[-1] = Turn(last.name, last.then_hidden | set(expected.visible[:-1]))
        expected.undone[expected.current] = []

    def undo(self):
        expected = self.expected
        if not expected.turns:
            return self.refused("undo")
        self.ask("undo")
        expected.move_files(expected.turns[:-1])
        expected.undone[expected.current].append(expected.turns.pop())

    def redo(self):
        expected = self.expected
        if not expected.undone[expected.current]:
            return self.refused("redo")
        self.ask("redo")
        turn = expected.undone[expected.current].pop()
        expected.move_files([*expected.turns, turn])
        expected.turns.append(turn)

    def refused(self, op, **fields):
        before = self.vamp.events(self.session)
        with pytest.raises(VampError):
            self.ask(op, **fields)
        assert self.vamp.events(self.session) == before

    def walk(self, steps):
        """Pauses once on the way."""
        moves = [self.message] * 4 + [self.fork, self.switch, self.compact, self.undo, self.undo, self.redo, self.redo]
        chosen = self.random.choices(moves, k=steps)
        chosen.insert(self.random.randrange(steps), None)
        for move in [self.message, *chosen, self.message]:
            if move is None:
                yield
                continue
            move()
            assert {file.name for file in self.folder.iterdir()} == self.expected.files, move.__name__
        assert_whole(self.vamp.events(self.session))


def test_each_branch_sees_its_own_story_and_the_files_match(vamp, model):
    model.script = script
    vamp("service", "start")
    walks = [Walk(vamp, seed).walk(50) for seed in range(3)]
    for walk in walks:
        next(walk)
    kill(vamp, "worker")
    for walk in walks:
        next(walk, None)


def test_a_fork_is_a_child_workflow_and_runs_nothing_again(vamp, model):
    model.script = script
    session = vamp.turn("turn1")[0]["sessionId"]
    vamp.turn("turn2", "--resume", session)
    vamp("fork", session, "--at", 2)
    assert len(model.requests) == 4
    start = history_of(vamp, f"{session}/2").events[0].workflow_execution_started_event_attributes
    assert start.parent_workflow_execution.workflow_id == session


def test_a_worktree_fork_is_a_session_with_that_moments_files(vamp, model, workspace):
    subprocess.run(
        "git init -q && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m a",
        shell=True,
        cwd=workspace,
        check=True,
    )
    vamp.configure(worktree={"setup": "touch ready"})
    model.script = script
    session = vamp.turn("turn1")[0]["sessionId"]
    vamp.turn("turn2", "--resume", session)
    vamp("fork", session, "--at", 2, "--worktree")
    fork = vamp.json("sessions")[0]
    vamp.turn("turn3", "--resume", fork["id"])
    assert {file.name for file in Path(fork["cwd"]).iterdir()} == {".git", "ready", "turn1", "turn3"}
    assert {file.name for file in workspace.iterdir()} == {".git", "turn1", "turn2"}
    *typed, told = [each["content"] for each in model.requests[-1].body["messages"] if each["role"] == "user"]
    assert [each for each in typed if "<reminder>" not in each] == ["turn1", "turn3"] and fork["cwd"] in told
    assert not Path(fork["cwd"]).is_relative_to(vamp.home.root)


def test_nothing_moves_during_a_turn(vamp, model):
    model.play(run("rm -rf x"))
    session = vamp.detach("work")
    vamp.wait_for(session, "interrupt_request")
    before = vamp.events(session)
    for command in (["fork", "--at", 1], ["branches", "--switch", 1], ["undo"], ["compact"]):
        assert "A turn is running" in vamp(command[0], session, *command[1:], status=1).stderr
    assert vamp.events(session) == before
    vamp("delete", session)
    assert not list(vamp.home.root.rglob(f"*{session}*"))
    vamp("show", session, status=2)
