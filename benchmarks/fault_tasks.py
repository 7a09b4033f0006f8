"""The tasks of the fault benchmark. Each effect leaves a mark that a second run would double."""

import json
import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import datetime
from itertools import compress
from pathlib import Path

from tests.support.driver import KEY, Vamp, data_of, run
from vamp.scripted import Raw, Received, Reply, call, error

STEPS = 12
OUTAGE_ODDS = 0.04
HOOKS = [
    {"event": event, "tool": "apply_search_replace", "command": f"echo {event} >> hooks; sleep 0.1"}
    for event in ("before_tool", "on_write", "after_tool")
]


class Task:
    FAULTS = (
        "lost turns",
        "repeated or missing effects",
        "lost or doubled events",
        "replies paid for twice",
        "keyless requests",
    )

    def __init__(self, vamp: Vamp, name: str, chance: random.Random) -> None:
        self.vamp, self.name, self.folder = vamp, name, vamp.cwd / name
        self.folder.mkdir()
        (self.folder / "edits").write_text("END\n")
        self.marks: dict[str, list[str]] = {"commands": [], "edits": [], "hooks": []}
        self.replies = [*(self._reply(step, chance) for step in range(STEPS)), Reply("Done.")]
        self.outages = {step for step in range(STEPS) if chance.random() < OUTAGE_ODDS}
        self.requests: dict[int, list[float]] = defaultdict(list)  # by step, on the wall clock
        self.last_moves: list[float] = []
        self.keyless, self.abandoned, self._session = 0, False, None

    def _reply(self, step: int, chance: random.Random) -> Reply:
        kind = chance.choices(["quick", "slow", "edit", "reads", "approval"], [4, 2, 4, 2, 0.5])[0]
        if kind == "reads":
            return Reply(
                calls=[
                    ("read_file", {"path": "edits"}),
                    ("list_dir", {}),
                    ("execute_command", {"command": "cat edits"}),
                ]
            )
        self.marks["edits" if kind == "edit" else "commands"].append(str(step))
        if kind == "edit":
            self.marks["hooks"] += [hook["event"] for hook in HOOKS]
            return call("apply_search_replace", path="edits", search="END", replace=f"{step}\nEND")
        before = {"quick": "", "slow": "sleep 0.3; ", "approval": "rm -rf nothing; "}[kind]
        return run(f"{before}echo {step} >> commands; echo did {step}")

    def answer(self, request: Received) -> Reply | Raw:
        if request.headers.get("authorization") != f"Bearer {KEY}":
            self.keyless += 1
            return error(401, "No key")
        self.last_moves.append(request.time)
        if request.step in self.outages:
            self.outages.remove(request.step)
            return error(503, "Unavailable") if request.step % 2 else error(429, "Slow down", retry_after="1")
        self.requests[request.step].append(time.time())
        reply = self.replies[request.step]
        return Reply(self._slowly(reply.text or f"Step {request.step}."), reply.calls)

    @staticmethod
    def _slowly(text: str):
        for piece in (text[:2], text[2:]):
            time.sleep(0.03)
            yield piece

    @property
    def session(self) -> str | None:
        if self._session is None:
            for file in sorted(self.vamp.home.index.glob("*.json"), reverse=True)[: 10_000 if self.abandoned else 20]:
                if json.loads(file.read_bytes())[1]["cwd"] == str(self.folder):
                    self._session = file.stem
        return self._session

    def events(self) -> list[dict]:
        return self.vamp.events(self.session) if self.session else []

    def _last(self) -> str | None:
        return events[-1]["type"] if (events := self.events()) else None

    def has_ended(self) -> bool:
        return self._last() == "turn_end"

    def is_asking(self) -> bool:
        return self._last() == "interrupt_request"

    def is_under_way(self) -> bool:
        return self._last() not in (None, "turn_end")

    def moved_since(self, moment: float) -> float | None:
        """When it next asked the model, or ended."""
        if moved := next((each for each in self.last_moves if each > moment), None):
            return moved
        return time.monotonic() if self.has_ended() else None

    def asked_again(self) -> int:
        return sum(len(times) - 1 for times in self.requests.values())

    def faults(self) -> Counter:
        if not (events := self.events()):
            return Counter({"lost turns": int(bool(self.requests) or not self.abandoned)})
        replies = [event for event in events if event["type"] == "assistant_message"]
        calls = [call["id"] for reply in replies for call in reply["data"]["tool_calls"]]
        results = data_of(events, "tool_result")
        on_disk = {name: _words(self.folder / name) for name in self.marks}
        found = (
            [end["outcome"] for end in data_of(events, "turn_end")] != ["done"],
            on_disk != self.marks or any(result["status"] != "success" for result in results),
            [event["seq"] for event in events] != list(range(1, len(events) + 1))
            or (len(data_of(events, "user_message")), len(replies)) != (1, len(self.replies))
            or sorted(calls) != sorted(result["tool_call_id"] for result in results),
            any(
                max(self.requests[step]) > datetime.fromisoformat(reply["timestamp"]).timestamp()
                for step, reply in enumerate(replies)
            ),
            self.keyless,
        )
        if any(found):
            print(self.name, self.session, list(compress(self.FAULTS, found)))
        return Counter(dict(zip(self.FAULTS, map(int, found), strict=True)))


class Tasks:
    def __init__(self, vamp: Vamp, seed: int) -> None:
        self._vamp, self._seed = vamp, seed
        self.all: list[Task] = []
        self.outages = 0
        vamp.model.script = self._answer
        (vamp.home.root / "hooks.json").write_text(json.dumps({"hooks": HOOKS}))

    def new(self) -> Task:
        self.all.append(Task(self._vamp, f"task-{len(self.all)}", random.Random(f"{self._seed}/{len(self.all)}")))
        return self.all[-1]

    def moved_since(self, moment: float) -> Callable[[], bool]:
        return lambda: any(task.last_moves and task.last_moves[-1] > moment for task in self.all[-20:])

    def _answer(self, request: Received) -> Reply | Raw:
        answer = self.all[int(request.body["messages"][1]["content"].removeprefix("task-"))].answer(request)
        self.outages += isinstance(answer, Raw)
        return answer


def _words(file: Path) -> list[str]:
    return [word for word in file.read_text().split() if word != "END"] if file.exists() else []
