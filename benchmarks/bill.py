"""What a long task costs at a simulated provider: with waits, on the flex tier, and past a step in the price."""

import asyncio
import random
import sys
import tempfile
from itertools import count
from pathlib import Path

from tests.doubles.billing import BilledMessages, BilledResponses
from tests.support.simulation import simulation
from vamp.scripted import Reply, error

STEPS = 60
OUTPUT_TOKENS = 500  # a reply
FILE_LINES = 165  # so that the last request has about 200,000 tokens
WAITS_AFTER = {9: "plan", 18: "job", 27: "approval", 36: "job", 45: "approval", 54: "job"}
MIXED, LONGEST_LAST, NONE = (22, 40, 10, 34, 16, 28), (10, 16, 22, 28, 34, 40), (0,) * 6  # minutes
SONNET, HAIKU, GPT = "anthropic/claude-sonnet-5-6", "anthropic/claude-haiku-5-5", "openai/gpt-5.6"
REFUSED_SHARE, LONGEST_QUEUE = 0.2, 900


def the_task():
    steps = count(1)

    def script(request):
        usage, words = {"completion_tokens": OUTPUT_TOKENS}, "Now " * OUTPUT_TOKENS
        if not request.tools:
            return Reply("A summary. " * 700, usage={"completion_tokens": 2000})
        match WAITS_AFTER.get(step := next(steps)):
            case "plan":
                call = "submit_plan", {"plan": "1. Read the rest\n2. Change it\n3. Test it"}
            case "approval":
                call = "write_file", {"path": f"new_{step}.py", "content": "pass\n"}
            case kind:
                call = "read_file", {"path": f"{kind or 'module'}_{step}.txt"}
        return Reply(words, [call] if step < STEPS else [], usage=usage)

    return script


async def run(model, minutes, *, cache="auto", tier=None, seed=0, config=None):
    """The provider, with its bill."""
    waits, luck = dict(zip(WAITS_AFTER, minutes, strict=True)), random.Random(seed)
    kind, entry = BilledResponses if model == GPT else BilledMessages, {"model": model, "cache": cache}
    with tempfile.TemporaryDirectory() as folder:
        options = {"entry": entry, "config": config, "mode": "plan", "policy": "ask", "tier": tier}
        async with simulation(Path(folder), kind, the_task(), **options) as session:
            tree, provider = session.log.tree, session.provider
            for step in range(1, STEPS):
                lines = (f"{step} {line} {'x' * 62}\n" for line in range(FILE_LINES))
                Path(folder, "work", f"{WAITS_AFTER.get(step, 'module')}_{step}.txt").write_text("".join(lines))
            session.tool_seconds = lambda call: 60 * waits[tree.spent.steps] if "job_" in call.summary else 0
            if tier == "flex":
                session.queue_seconds = lambda: LONGEST_QUEUE * luck.random() ** 3
                provider.busy = lambda _: luck.random() < REFUSED_SHARE and error(429, "Resource unavailable.")
            session.say("Carry out the change.")
            while not tree.state.last_end:
                await session.clock.run(5)
                provider.requests.clear()
                if tree.turn and tree.turn.approval:
                    await session.clock.run(60 * waits[tree.spent.steps])
                    session.approve()
            assert (tree.state.last_end.outcome, tree.spent.steps) == ("done", STEPS), tree.state.last_end
            assert all(result.status == "success" for result in session.of("tool_result"))
            assert abs(tree.spent.cost - provider.bill) < 1e-6, "vamp's count is not the provider's"
            return provider


def show(name, provider, base=None):
    replies = [charge for charge in provider.charges if not charge.renewal]
    hits = sum(charge.cached for charge in replies) / sum(charge.prompt for charge in replies)
    print(
        f"  {name:<38}${provider.bill:.3f}  {provider.bill / (base or provider).bill:.2f}x  {hits:.0%} cached  "
        f"{len(provider.charges) - len(replies):>2} renewals  up to {max(each.prompt for each in replies):,} tokens",
        flush=True,
    )
    return provider


async def waits():
    print(SONNET)
    base = show("No waits", await run(SONNET, NONE))
    for name, minutes in {"Waits": MIXED, "Longest last": LONGEST_LAST}.items():
        show(name, await run(SONNET, minutes), base)
        show(f"{name}, a plain cache", await run(SONNET, minutes, cache="plain"), base)
    show("Waits, the long lifetime", await run(SONNET, MIXED, cache="long"), base)


async def flex():
    print(GPT)
    base = show("No waits", await run(GPT, NONE))
    standard = show("Waits", await run(GPT, MIXED), base)
    show("Waits, a plain cache", await run(GPT, MIXED, cache="plain"), base)
    print(f"{GPT} on flex, over the standard tier")
    show("No waits", await run(GPT, NONE, tier="flex"), base)
    for seed in range(3):
        show(f"Waits, seed {seed}", await run(GPT, MIXED, tier="flex", seed=seed), standard)
    show("Waits, a plain cache", await run(GPT, MIXED, tier="flex", cache="plain"), standard)


async def step():
    print(HAIKU)
    base = show("Compacting at the window", await run(HAIKU, NONE, config={"compaction": {"before_price_step": False}}))
    show("Compacting before the price steps up", await run(HAIKU, NONE), base)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (waits, flex, step)}
    for name in sys.argv[1:] or parts:
        asyncio.run(parts[name]())
