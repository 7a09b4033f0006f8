"""Whatever is billed is counted, once."""

import asyncio
import json
import shutil
import threading

import pytest

from tests.doubles import FORMATS, Gemini, Messages, Responses
from vamp.protocol import events as e
from vamp.protocol.errors import VampError
from vamp.protocol.failures import ModelError
from vamp.scripted import Reply, error
from vamp.settings.models.catalogue import look_up

PRICE = {"input": 1, "output": 100}
A_DOLLAR = {"prompt_tokens": 1000, "completion_tokens": 9990}


@pytest.mark.parametrize("kind", FORMATS)
async def test_a_reply_of_reasoning_alone_is_paid_for(talk, kind):
    talk.use(kind, price=PRICE).play(Reply(reasoning="On and on", finish="length", usage=A_DOLLAR))
    failure = await talk.failure()
    assert (failure.kind, failure.paid, talk.spent.cost) == ("bad_output", True, pytest.approx(1))


@pytest.mark.parametrize("broken", ["ends", "drops", "fails"])
@pytest.mark.parametrize("kind", FORMATS)
async def test_a_stream_that_breaks_after_output_is_paid_for_and_a_refusal_is_free(talk, kind, broken):
    double = talk.use(kind, price=PRICE)
    double.play(error(503, "Down"))
    assert not (await talk.failure()).paid and not talk.bills
    double.play(Reply("word " * 400, broken=broken))
    failure = await talk.failure(None)
    assert (failure.kind, failure.paid) == ("outage", True)
    double.play("Done.")
    await talk.step()
    (bill,) = talk.bills
    assert bill.usage.output_tokens >= 500 and bill.usage.input_tokens > 200 and bill.usage.cost >= 0.05


@pytest.mark.parametrize("killed", [False, True])
async def test_a_reply_that_a_stop_or_a_kill_cuts_off_is_counted_once(talk, tmp_path, killed):
    release, journal = threading.Event(), talk.first.home.session_data(talk.first.id) / "journal"

    def held():
        yield "word " * 400
        release.wait(30)

    talk.configure(price=PRICE)
    talk.model.script = lambda _: Reply(held())
    with talk.session.log.feed.follow() as shown:
        step = asyncio.create_task(talk.step("hi"))
        while (await shown.get()).kind != "text":
            pass
    shutil.copytree(journal, tmp_path / "at the kill")
    with pytest.MonkeyPatch.context() as patch:
        if killed:
            patch.setattr(talk.session.log, "append", lambda *_: asyncio.sleep(0))
        step.cancel()
        await asyncio.wait([step])
    release.set()
    assert len(talk.bills) == (not killed)
    talk.answer(Reply("Done."))
    for _ in range(2):  # also as if it was killed again just after billing
        shutil.copytree(tmp_path / "at the kill", journal, dirs_exist_ok=True)
        talk.restart()
        await talk.step("again")
    assert [bill.usage.output_tokens for bill in talk.bills] == [500]


async def test_the_budget_holds_between_the_pieces_of_a_summary(talk):
    talk.configure(price=PRICE, capabilities={"context_window": 4000})
    for _ in range(20):
        await talk.record(e.UserMessage(content="x" * 3000), e.AssistantMessage(content="ok", model="m"))
    talk.answer(Reply("SUMMARY", usage=A_DOLLAR))
    talk.session.options.budget = 1.5
    assert await talk.compact(0, forced=True) is None
    assert (len(talk.model.requests), talk.spent.cost) == (2, pytest.approx(2))


@pytest.mark.parametrize("window", [100_000, None])
async def test_a_refused_paste_is_not_summarized(talk, window):
    talk.configure(capabilities={"context_window": window})
    talk.model.script = lambda request: error(400, "prompt is too long") if request.size > 400_000 else Reply("Done.")

    async def turn(text):
        await talk.record(e.UserMessage(content=text))
        for _ in range(3):
            try:
                return await talk.step()
            except ModelError:
                await talk.record(await talk.compact(None, forced=True))

    await turn("hello")
    with pytest.raises(VampError, match="Shorten the message"):
        await turn("PASTE" * 1_000_000)
    await talk.record(e.TurnEnd(outcome="failed"))
    assert (await turn("never mind")).content == "Done."
    summaries = [json.dumps(request.body) for request in talk.model.requests if "tools" not in request.body]
    assert len(summaries) == 1 and "PASTE" not in summaries[0]
    assert "too long for you" in json.dumps(talk.sent)


@pytest.mark.parametrize(("kind", "name"), [(Responses, "openai/gpt-5.5"), (Gemini, "gemini/gemini-pro-latest")])
async def test_the_flex_tier_is_half_price(talk, kind, name):
    talk.use(kind, name, params={"service_tier": "flex"}).play(Reply("Hi", usage=A_DOLLAR))
    entry = look_up(name)
    assert (await talk.step("hi")).usage.cost == pytest.approx((entry.input_price + 9.99 * entry.output_price) / 2000)


@pytest.mark.parametrize(
    ("kind", "name"), [(Messages, "anthropic/claude-sonnet-5-6"), (Responses, "openai/gpt-6.2-sol")]
)
@pytest.mark.parametrize(
    ("price", "write"),
    [
        (None, 2.5),
        ({"input": 2, "output": 10, "cached": 0.1}, 2.5),
        ({"input": 2, "output": 10, "cached": 0.1, "cache_write": 3}, 3),
    ],
)
async def test_a_cache_write_has_its_own_price(talk, kind, name, price, write):
    details = {"cached_tokens": 3000, "cache_write_tokens": 5000}
    talk.use(kind, name, price=price).play(Reply("Hi", usage={"prompt_tokens": 9000, "prompt_tokens_details": details}))
    assert (await talk.step("hi")).usage.cost == pytest.approx((1000 * 2 + 3000 * 0.1 + 5000 * write + 10 * 10) / 1e6)
