import re
import socket
from contextlib import ExitStack
from dataclasses import replace

import pytest
import yaml

from tests.support.calls import record
from tests.support.driver import model_entry
from vamp.activities.models.inputs import ToolSpec
from vamp.activities.models.models import Models
from vamp.activities.steps.model import dialogue_of, situation_of
from vamp.protocol.events import ToolResult, UserMessage
from vamp.protocol.failures import ModelError

NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}
LOOK = ToolSpec(
    "look", "Looks at a file.", {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
)


class Talk:
    """Takes a session through its model calls, as the worker does."""

    def __init__(self, session, model):
        self.first, self.model, self.tools, self.workers = session, model, [LOOK], []
        foreign = re.compile(r"(?i)^(AWS|GOOGLE|AZURE|CLOUDSDK)_|_proxy$")
        self.env = {name: value for name, value in session.env.items() if not foreign.search(name)} | NO_METADATA
        self.env["HOME"] = str(session.home.root)
        self.servers = ExitStack()
        self.restart()
        self.configure()

    @property
    def session(self):
        return replace(self.first, state=self.first.log.tree.state, env=self.env)

    @property
    def sent(self):
        return self.model.requests[-1].body

    def configure(self, name="openai/scripted", sections=None, **fields):
        self.write({"models": {"main": model_entry(self.model, **fields) | {"model": name}}} | (sections or {}))

    def use(self, kind, name=None, sections=None, **fields):
        """Switches to a new double of a provider."""
        self.model = double = self.servers.enter_context(kind())
        self.write({"models": {"main": double.entry(model=name or double.model, **fields)}} | (sections or {}))
        return double

    @property
    def spent(self):
        return self.first.log.tree.spent

    @property
    def bills(self):
        return [event.data for event in self.session.events if event.type == "billed"]

    def write(self, config):
        self.first.home.config.write_text(yaml.safe_dump(config, sort_keys=False))

    def restart(self):
        self.models = Models(self.first.home)
        self.workers.append(self.models)

    def preamble(self):
        return self.models.preamble(dialogue_of(self.session), situation_of(self.session), self.tools)

    async def compact(self, keep, focus="", **more):
        return await self.models.compact(dialogue_of(self.session), keep, focus, **more)

    def answer(self, response):
        self.model.script = lambda _: response

    async def record(self, *datas):
        return await record(self.session, *datas)

    async def step(self, text=None, fallback=0):
        if text is not None:
            await self.record(UserMessage(content=text))
        await self.record(*self.preamble())
        message = await self.models.reply(dialogue_of(self.session), fallback)
        await self.record(message)
        return message

    async def results(self, message, content="seen", **fields):
        for call in message.tool_calls:
            await self.record(
                ToolResult(tool_call_id=call.id, tool_name=call.name, status="success", content=content, **fields)
            )

    async def failure(self, text="hello", fallback=0):
        with pytest.raises(ModelError) as raised:
            await self.step(text, fallback)
        return raised.value.failure


@pytest.fixture
async def talk(session, model, monkeypatch):
    """Tests reach their own servers and no other, so any name that is looked up fails the test."""
    strays, look_up = [], socket.getaddrinfo

    def guarded(host, *args, **more):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            strays.append(host)
            raise socket.gaierror(host)
        return look_up(host, *args, **more)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    for name, value in NO_METADATA.items():
        monkeypatch.setenv(name, value)
    talk = Talk(session, model)
    with talk.servers:
        yield talk
    for models in talk.workers:
        await models.close()
    assert not strays
