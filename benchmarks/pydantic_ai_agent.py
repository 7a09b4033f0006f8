"""The durable peer: pydantic-ai on Temporal, with one shell tool and every default. It runs in its own environment."""

import asyncio
import sys
import uuid

from temporalio import workflow
from temporalio.client import Client
from temporalio.worker import Worker

with workflow.unsafe.imports_passed_through():
    from pydantic_ai import Agent, UsageLimits
    from pydantic_ai.durable_exec.temporal import PydanticAIPlugin, PydanticAIWorkflow, TemporalDurability
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

URL, PORT, PROMPT = sys.argv[1:]


async def shell(command: str) -> str:
    """Runs a shell command."""
    process = await asyncio.create_subprocess_shell(command, stdout=asyncio.subprocess.PIPE)
    return (await process.communicate())[0].decode()


model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=URL, api_key="none"))
agent = Agent(model, name="peer", tools=[shell], capabilities=[TemporalDurability()])


@workflow.defn
class Task(PydanticAIWorkflow):
    __pydantic_ai_agents__ = [agent]

    @workflow.run
    async def run(self, prompt: str) -> str:
        return (await agent.run(prompt, usage_limits=UsageLimits(request_limit=None))).output


async def main() -> None:
    client, id = await Client.connect(f"127.0.0.1:{PORT}", plugins=[PydanticAIPlugin()]), str(uuid.uuid4())
    async with Worker(client, task_queue=id, workflows=[Task]):
        print(await client.execute_workflow(Task.run, PROMPT, id=id, task_queue=id))


if __name__ == "__main__":
    asyncio.run(main())
