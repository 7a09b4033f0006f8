import json

import pytest

from vamp.protocol import events as e
from vamp.protocol.errors import VampError
from vamp.protocol.failures import ModelError
from vamp.protocol.parts import Details, Todo
from vamp.scripted import Reply, call, error


def is_summary(request):
    return "tools" not in request.body


def summaries(talk):
    return [request for request in talk.model.requests if is_summary(request)]


def script(talk, otherwise=None, most_bytes=10**9):
    def answer(request):
        if request.size > most_bytes:
            return error(400, "This model's maximum context length is smaller")
        return Reply(f"SUMMARY {len(summaries(talk))}") if is_summary(request) else otherwise or Reply("Done.")

    talk.model.script = answer


def window(talk, tokens):
    talk.configure(capabilities={"context_window": tokens})


async def step_as_the_workflow_does(talk, text=None):
    for _ in range(3):
        try:
            return await talk.step(text)
        except ModelError as raised:
            assert raised.failure.kind == "too_long"
        await talk.record(await talk.compact(None, "", forced=True))
        text = None
    pytest.fail("A loop of summaries")


async def turns(talk, count, size=1):
    for number in range(count):
        await talk.record(
            e.UserMessage(content=f"<{number}>" + "x" * size), e.AssistantMessage(content="ok", model="m")
        )


async def test_old_turns_give_way_to_a_summary_with_the_users_focus(talk):
    script(talk)
    await turns(talk, 6, size=4000)
    compaction = await talk.compact(None, "the API decisions")
    asked = json.dumps(talk.sent)
    assert ["<0>" in asked, "<1>" in asked, "<2>" in asked, "the API decisions" in asked] == [True, True, False, True]
    assert (len(compaction.range_uuids), compaction.summary, compaction.usage.output_tokens) == (4, "SUMMARY 1", 10)
    assert compaction.tokens_before - compaction.tokens_after == pytest.approx(2000, abs=100)
    await talk.record(compaction)
    await talk.step("next")
    assert "SUMMARY 1" in talk.sent["messages"][1]["content"]
    assert [each["content"][:3] for each in talk.sent["messages"][2::2]] == ["<2>", "<3>", "<4>", "<5>", "nex"]

    await talk.record(await talk.compact(0, ""))
    assert "SUMMARY 1" in json.dumps(talk.sent)
    await talk.step("last")
    recap, last = (each["content"] for each in talk.sent["messages"][1:])
    assert "SUMMARY 2" in recap and "SUMMARY 1" not in recap and last == "last"


@pytest.mark.parametrize(("count", "keep"), [(0, 0), (0, 4), (3, 4), (4, 4)])
async def test_nothing_to_compact_costs_no_call(talk, count, keep):
    await turns(talk, count)
    with pytest.raises(VampError, match="Nothing to compact"):
        await talk.compact(keep, "")
    assert not talk.model.requests


@pytest.mark.parametrize("response", [error(503, "Down"), Reply(""), Reply("It began", finish="length")])
async def test_a_failed_summary_is_an_error(talk, response):
    await turns(talk, 5)
    talk.answer(response)
    with pytest.raises(ModelError):
        await talk.compact(None, "")


async def test_a_summary_that_is_cut_off_is_asked_for_again_shorter(talk):
    await turns(talk, 5)
    talk.model.script = lambda request: (
        Reply("On and on", finish="length") if "1500" in str(request.body) else Reply("Brief")
    )
    compaction = await talk.compact(None, "")
    await talk.record(compaction)
    assert (compaction.summary, talk.spent.output_tokens) == ("Brief", 20)


async def test_rules_todos_and_the_plan_outlive_a_compaction_word_for_word(talk, workspace):
    (workspace / "AGENTS.md").write_text("Never use tabs.")
    (workspace / "api").mkdir()
    (workspace / "api/AGENTS.md").write_text("Version every route.")
    script(talk, call("look", path="api/routes.py"))
    todos = [Todo(id="1", description="Rename the flag", status="in_progress")]
    await talk.results(await talk.step("go"), details=Details(plan="1. Do it gently", todos=todos))
    await talk.results(await talk.step())
    await talk.record(await talk.compact(0, ""))
    talk.restart()
    await talk.step("more")
    for words in ("Never use tabs.", "Version every route.", "1. Do it gently", "[in_progress] Rename the flag"):
        assert json.dumps(talk.sent).count(words) == 1


@pytest.mark.parametrize("known", [True, False], ids=["at the threshold", "when the provider says so"])
async def test_one_long_turn_is_cut_between_steps_and_keeps_the_task(talk, known):
    window(talk, 8000 if known else None)
    script(talk, Reply(calls=[("look", {"path": "a"}), ("look", {"path": "b"})]), most_bytes=32_000)
    message = await talk.step("THE TASK")
    for _ in range(20):
        await talk.results(message, "r" * 2000)
        message = await step_as_the_workflow_does(talk)
        sent = talk.sent["messages"]
        asked = [each["id"] for one in sent for each in one.get("tool_calls", ())]
        assert asked == [one["tool_call_id"] for one in sent if one["role"] == "tool"] != []
        assert {one["content"] for one in sent if one["role"] == "tool"} == {"r" * 2000}
        assert {"role": "user", "content": "THE TASK"} in sent
    assert 2 <= sum(event.type == "compaction" for event in talk.session.events) <= 4
    assert any(request.size > 32_000 for request in talk.model.requests) != known


async def test_the_providers_count_is_believed(talk):
    window(talk, 100_000)
    await turns(talk, 6)
    script(talk, Reply("Done.", usage={"prompt_tokens": 89_000, "completion_tokens": 10}))
    await talk.step("under")
    script(talk, Reply("Done.", usage={"prompt_tokens": 91_000, "completion_tokens": 10}))
    await talk.step("over")
    assert not summaries(talk)
    await step_as_the_workflow_does(talk, "next")
    assert len(summaries(talk)) == 1
    assert [each["content"][:3] for each in talk.sent["messages"][2::2]] == ["<5>", "und", "ove", "nex"]


@pytest.mark.parametrize("known", [True, False])
async def test_a_history_larger_than_the_window_is_summarized_in_pieces(talk, known):
    window(talk, 4000 if known else None)
    script(talk, most_bytes=16_000)
    await turns(talk, 30, size=3000)
    compaction = await talk.compact(0, "")
    taken = [json.dumps(request.body) for request in summaries(talk) if request.size <= 16_000]
    assert all(any(f"<{number}>" in each for each in taken) for number in range(30))
    assert all("summary_so_far" in each for each in taken[1:])
    await talk.record(compaction)
    assert talk.spent.output_tokens == 10 * len(taken) > 50


async def test_pieces_that_were_paid_for_are_not_asked_for_again(talk):
    window(talk, 4000)
    await turns(talk, 10, size=3000)
    talk.model.script = lambda _: error(503, "Down") if len(talk.model.requests) == 3 else Reply("SUMMARY")
    with pytest.raises(ModelError):
        await talk.compact(0, "")
    talk.restart()
    await talk.record(await talk.compact(0, ""))
    bodies = [json.dumps(request.body) for request in talk.model.requests]
    assert len(bodies) == len(set(bodies)) + 1
    assert talk.spent.output_tokens == 10 * len(set(bodies))


async def test_a_system_prompt_over_the_threshold_causes_no_loop(talk, workspace):
    (workspace / "AGENTS.md").write_text("rule " * 3000)
    window(talk, 4000)
    script(talk)
    for number in range(6):
        await step_as_the_workflow_does(talk, f"turn {number}")
    assert not summaries(talk)


async def test_a_message_that_can_never_fit_gets_a_clear_error_and_the_next_one_works(talk):
    window(talk, 4000)
    script(talk, most_bytes=16_000)
    await talk.step("hello")
    with pytest.raises(VampError, match="Shorten the message"):
        await step_as_the_workflow_does(talk, "é" * 20_000)
    assert (await step_as_the_workflow_does(talk, "never mind")).content == "Done."


@pytest.mark.parametrize(
    ("name", "settings", "tokens", "compacts"),
    [
        ("openai/gpt-5.6", {}, 240_000, False),
        ("openai/gpt-5.6", {}, 250_000, True),  # nine tenths of 272,000, in a window of 922,000
        ("openai/gpt-5.6", {"sections": {"compaction": {"before_price_step": False}}}, 250_000, False),
        ("openai/gpt-5.6", {"price": {"input": 1, "output": 1}}, 250_000, False),
        ("dashscope/qwen3-coder-plus", {}, 100_000, False),  # its step at 32,000 is too low
        ("dashscope/qwen3-coder-plus", {}, 120_000, True),
    ],
)
async def test_it_comes_before_the_price_steps_up(talk, name, settings, tokens, compacts):
    talk.configure(name, capabilities={"format": "chat"}, **settings)
    script(talk)
    await turns(talk, 10, tokens * 4 // 10)
    await step_as_the_workflow_does(talk, "More.")
    assert bool(summaries(talk)) == compacts
