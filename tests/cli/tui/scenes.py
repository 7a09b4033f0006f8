"""The interface over scripted events: a session's file, and a client that only notes what it is asked."""

import asyncio
import time
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from textual.events import Key, Paste

from tests.support.waiting import PATIENCE
from vamp.cli.demo.film import screen_of, text_of
from vamp.cli.tui.app import VampApp
from vamp.client import Client, Session
from vamp.protocol import events as e
from vamp.protocol import live
from vamp.protocol import requests as r
from vamp.protocol.options import Options
from vamp.protocol.parts import Details, Question, Spent, ToolCall, Usage
from vamp.protocol.replies import Description
from vamp.settings.home import write_private

SESSION = "01900000-0000-7000-8000-000000000001"
OPTIONS = Options(cwd="/projects/shop")
DIFF = """\
--- a/cart.py
+++ b/cart.py
@@ -1,3 +1,3 @@
 def total(prices, percent_off=0):
     subtotal = sum(prices)
-    return subtotal - percent_off
+    return subtotal * (100 - percent_off) // 100
"""
ANSWER = """\
## What was wrong

`total` took the **percentage** off as cents. Now:

```python
def total(prices, percent_off=0):
    return sum(prices) * (100 - percent_off) // 100  # rounds down
```

- All 4 tests pass
- `List<String>` and [bold]brackets[/bold] stay text
"""


def user(text):
    return e.UserMessage(content=text)


def tool(id, name, summary, **args):
    return ToolCall(id=id, name=name, args=args, summary=f"{name}: {summary}")


def reply(text="", *calls, reasoning=""):
    usage = Usage(input_tokens=12_000, output_tokens=300, cost=0.02)
    return e.AssistantMessage(content=text, reasoning_content=reasoning, tool_calls=calls, model="m", usage=usage)


def result(call, content="", status="success", **details):
    fields = {"tool_call_id": call.id, "tool_name": call.name, "details": Details(**details)}
    return e.ToolResult(status=status, content=content, **fields)


def asks(call, why, id="approval-1", kind="tool_approval", **more):
    question = Question(call_id=call.id, tool=call.name, args=call.args, summary=call.summary, why=why, **more)
    return e.InterruptRequest(id=id, kind=kind, payload=question)


DONE = e.TurnEnd(outcome="done")
READ = tool("1", "read_file", "cart.py", path="cart.py")
TEST = tool("2", "execute_command", "pytest -q", command="pytest -q")
EDIT = tool("3", "apply_search_replace", "cart.py", path="cart.py", search="- percent_off", replace="* share")
INSTALL = tool("4", "execute_command", "pip install hypothesis", command="pip install hypothesis")
TASK = [
    user("The cart tests fail. Fix them."),
    reply("I'll look at the code first.", READ, TEST, reasoning="The total is probably wrong.\nRead it, then test."),
    result(READ, "def total(prices, percent_off=0):\n    ..."),
    result(TEST, "FAILED test_discount: 990 != 900\n1 failed, 3 passed", "error", exit_code=1),
    reply("", EDIT),
    result(EDIT, "Edited cart.py.", diff=DIFF),
    reply(ANSWER),
    DONE,
]
ASKING = [
    user("Add a property test."),
    reply("", INSTALL),
    asks(INSTALL, "It installs packages", rules=["pip install*"]),
]


def event(seq, data, session=SESSION, **changes):
    place = {"uuid": f"{session}/{seq}", "parent": f"{session}/{seq - 1}" if seq > 1 else None, "branch": 1, "seq": seq}
    context = {"timestamp": datetime.now(UTC), "cwd": OPTIONS.cwd, "version": "0", "git_branch": None}
    return e.Event(type=data.type, data=data, session=session, **context | place | changes)


def write_session(home, datas, session=SESSION):
    datas = [e.SessionStart(model="main", options=OPTIONS), *datas]
    lines = [event(seq, data, session).model_dump_json() + "\n" for seq, data in enumerate(datas, 1)]
    write_private(home.session_file(session), "".join(lines).encode())
    return len(datas)


class NotingClient(Client):
    def __init__(self, home):
        super().__init__(home)
        self.requests, self.errors = [], {}

    def call(self, request):
        if isinstance(request, r.Describe):
            facts = {"model": "anthropic/sonnet", "models": ["main", "fast"], "sandbox": "os", "notices": []}
            return Description(options=OPTIONS, context_window=200_000, spent=Spent(), **facts)
        self.requests.append(request)
        if request.op in self.errors:
            raise self.errors[request.op]
        return [] if request.op == "jobs" else r.Accepted(session=SESSION, seq=0)


class ScriptedSession(Session):
    def __init__(self, home, datas):
        super().__init__(NotingClient(home))
        self.id, self.cwd, self.started = SESSION, OPTIONS.cwd, bool(datas)
        self.seq = write_session(home, datas) if datas else 0

    def watch(self, receive, after=0):
        self.receive = receive


class Scene:
    def __init__(self, app, pilot, session):
        self.app, self.pilot, self.session = app, pilot, session

    def sent(self, op):
        return [vars(request) for request in self.session.service.requests if request.op == op]

    def live(self, kind, **fields):
        self.session.receive(live.KINDS[kind](**fields))

    def record(self, *datas, session=SESSION, **changes):
        for data in datas:
            self.session.seq += session == SESSION
            self.live("event", event=event(self.session.seq, data, session, **changes))

    async def press(self, *keys):
        for key in keys:
            await self.app.on_event(Key(key, key if len(key) == 1 else None))

    async def paste(self, text):
        await self.app.on_event(Paste(text))

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline and not self.app.failure, self.text
            await asyncio.sleep(0.005)
        return value

    async def sees(self, text):
        await self.until(lambda: text in self.text)

    async def settled(self):
        """The screen, once all that is on its way has been drawn."""
        drawn = asyncio.Event()
        self.app.post(drawn.set)
        await drawn.wait()
        before = None
        while before != self.text:
            before = self.text
            await self.pilot.pause(0.02)
            self.app.screen._refresh_layout()
            self.app.redraw()
        return self.text

    @property
    def text(self):
        return text_of(screen_of(self.app))


@asynccontextmanager
async def scene(home, datas=(), size=(80, 24)):
    app = VampApp(session := ScriptedSession(home, datas))
    async with app.run_test(size=size) as pilot:
        shown = Scene(app, pilot, session)
        await shown.until(lambda: app.link.facts.described)
        await shown.settled()
        yield shown
