import pytest
import yaml

from tests.support.calls import record
from tests.support.driver import model_entry
from vamp.activities.models.prompt.preamble import preamble
from vamp.activities.models.reply import reply
from vamp.activities.steps.session import Session
from vamp.activities.tools.tool import Arguments, Output, Tool
from vamp.activities.warm import Warm
from vamp.protocol.events import ToolResult, UserMessage
from vamp.protocol.failures import ModelError


class LookArguments(Arguments):
    path: str


class Look(Tool):
    name, description, arguments, effect = "look", "Looks at a file.", LookArguments, "read"

    async def run(self, args, call):
        return Output(content="")


class Talk:
    """Takes a session through its model calls, as the worker does."""

    def __init__(self, session, model):
        self.first, self.model, self.warm, self.env = session, model, session.warm, session.env
        self.configure()

    @property
    def session(self):
        return Session(self.first.home, self.first.log, self.first.log.tree.state, self.warm, self.env)

    @property
    def sent(self):
        return self.model.requests[-1].body

    def configure(self, name="openai/scripted", sections=None, **fields):
        self.write({"models": {"main": model_entry(self.model, **fields) | {"model": name}}} | (sections or {}))

    def write(self, config):
        self.first.home.config.write_text(yaml.safe_dump(config, sort_keys=False))

    def restart(self):
        self.warm = Warm(self.first.home)

    def answer(self, response):
        self.model.script = lambda _: response

    async def record(self, *datas):
        return await record(self.session, *datas)

    async def step(self, text=None, fallback=0):
        if text is not None:
            await self.record(UserMessage(content=text))
        await self.record(*await preamble(self.session))
        message = await reply(self.session, [Look()], fallback)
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
def talk(session, model, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")  # tests reach their own server and no other
    return Talk(session, model)
