"""The processor time of a model call in vamp, beside LiteLLM's own for the same request."""

import asyncio
import gc
import multiprocessing
import statistics
import tempfile
import time
from pathlib import Path

import yaml

from vamp.activities.base.journal import Operation
from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.models.inputs import Dialogue
from vamp.activities.models.library import litellm, warm_up
from vamp.activities.models.models import Models
from vamp.activities.tools.registry import builtin_tools
from vamp.client import new_id
from vamp.protocol import events as e
from vamp.protocol.options import Options
from vamp.protocol.parts import ToolCall
from vamp.records.blobs import Blobs
from vamp.scripted import Reply, ScriptedModel
from vamp.settings.config import load_config
from vamp.settings.home import Home

CHUNKS = 2000
MODEL = "openai/scripted"


def serve(pipe):
    """In a process of its own, so that its time counts for neither side. Tells of each new request."""
    seen = set()

    def script(request):
        if (size := len(request.body["messages"])) not in seen:
            seen.add(size)
            pipe.send(request.body)
        long = request.body["messages"][-1]["content"] == "long"
        return Reply([f"word{number} " for number in range(CHUNKS)] if long else "Done.")

    server = ScriptedModel(script, keep=False)
    pipe.send(server.url)
    server.serve_forever()


async def milliseconds(work, rounds):
    times = []
    for _ in range(rounds):
        start = time.process_time()
        await work()
        await asyncio.sleep(0.02)  # LiteLLM finishes a call in the background
        times.append(time.process_time() - start)
    return statistics.median(times) * 1000


async def measure(folder, pipe):
    url, home = pipe.recv(), Home(folder / "home")
    home.create()
    home.config.write_text(yaml.safe_dump({"models": {"main": {"model": MODEL, "api_base": url}}}))
    log, models = SessionLog(home, new_id()), Models(home)
    tools = [
        {"name": tool.name, "description": tool.description, "parameters": tool.schema()} for tool in builtin_tools()
    ]

    async def record(*datas):
        await log.append(1, *(e.Draft.of(new_id(), data) for data in datas))

    async def ours():
        stores = Blobs(home, log.session), log.feed, Operation(folder, "model")
        dialogue = Dialogue(log.session, None, load_config(home), {}, log.tree.path(), *stores, None, None)
        await models.reply(dialogue)

    async def compare(name, rounds, per=1):
        body, _ = await asyncio.gather(asyncio.to_thread(pipe.recv), ours())

        async def bare():
            async for _ in await litellm().acompletion(**body | {"model": MODEL}, api_base=url, api_key="none"):
                pass

        mine, theirs = await milliseconds(ours, rounds) / per, await milliseconds(bare, rounds) / per
        print(f"{name:24}{mine:9.2f}{theirs:12.2f}{mine / theirs:8.2f}x")

    await record(e.SessionStart(model="main", options=Options(cwd=str(folder))))
    await record(e.SystemPrompt(content="Be brief.", tools=tools), e.UserMessage(content="short"))
    print(f"{'':24}{'vamp ms':>9}{'LiteLLM ms':>12}{'ratio':>9}")
    await compare("A call at 2 messages", 30)
    await record(e.UserMessage(content="long"))
    await compare("A chunk (target: 2x)", 3, per=CHUNKS)
    for number in range(300):
        call = ToolCall(id=f"call_{number}", name="read_file", args={"path": "a.py"})
        result = e.ToolResult(tool_call_id=call.id, tool_name=call.name, status="success", content="a line\n" * 40)
        await record(e.AssistantMessage(model=MODEL, tool_calls=[call]), result)
    await compare("A call at 600 messages", 30)


def main():
    here, there = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(there,), daemon=True).start()
    warm_up()
    gc.freeze()  # as the worker does
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder), here))


if __name__ == "__main__":
    main()
