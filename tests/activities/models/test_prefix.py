"""A session's system prompt and tools stay as they began, so its cache and its reasoning hold."""

from dataclasses import replace

import pytest

from tests.activities.models.conftest import LOOK
from tests.doubles import FORMATS, Chat, Messages, Responses
from vamp.activities.models.inputs import ToolSpec
from vamp.protocol import events as e
from vamp.protocol.parts import ToolCall
from vamp.scripted import Reply, error

THOUGHTFUL = Reply("Looking.", calls=[("look", {"path": "a"})], reasoning="Hmm")
SEARCH = ToolSpec("mcp__db__search", "Searches.", LOOK.schema, instructions="Quote every table name.")


async def work(talk, text=None):
    await talk.results(await talk.step(text), "a long result " * 400)
    return talk.model.requests[-1]


async def begin(talk, kind, name=None):
    double = talk.use(kind, name)
    double.play(THOUGHTFUL)
    await work(talk, "Go")
    return double, await work(talk)


def whole_prefix_is_cached(before, after):
    return after.cached >= before.tokens > 1000


@pytest.mark.parametrize("kind", FORMATS)
async def test_modes_skills_and_lost_tools_cost_no_cache(talk, kind):
    double, before = await begin(talk, kind)
    for mode, tools, told in [
        ("plan", [LOOK], "You are in plan mode"),
        ("normal", [LOOK], "Plan mode has ended"),
        ("normal", [replace(LOOK, description="Knows a new skill.")], "Knows a new skill."),
        ("normal", [], "no longer available: look"),
        ("normal", [LOOK], "You can use look"),
    ]:
        await talk.record(e.ModeSwitch(mode=mode))
        talk.tools = tools
        talk.restart()
        after = await work(talk)
        assert told in after.text.removeprefix(before.text) and whole_prefix_is_cached(before, after)
        before = after
    assert double.refusals == double.losses == []


@pytest.mark.parametrize(
    ("kind", "name", "appended"),
    [
        (Messages, None, True),
        (Responses, None, True),
        (Messages, "anthropic/claude-opus-4-6", False),
        (Chat, None, False),
    ],
)
async def test_a_new_tool_is_appended_where_the_provider_allows(talk, kind, name, appended):
    double, before = await begin(talk, kind, name)
    talk.tools = [LOOK, SEARCH, replace(SEARCH, name="mcp__db__count")]
    assert whole_prefix_is_cached(before, await work(talk)) == appended
    talk.restart()
    last = await work(talk)
    assert list(last.tools) == [tool.name for tool in talk.tools]
    assert last.text.count(SEARCH.instructions) == 1

    await talk.record(await talk.compact(1, forced=True))
    last = await work(talk)
    assert len(last.of("tool")) == 3 and last.text.count(SEARCH.instructions) == 1
    assert double.refusals == []


async def test_where_the_prefix_must_change_bound_reasoning_is_dropped(talk):
    double, _ = await begin(talk, Messages)
    talk.tools = [replace(LOOK, schema=LOOK.schema | {"required": []})]
    changed = await work(talk)
    assert changed.dropped and changed.tools["look"]["required"] == []
    assert whole_prefix_is_cached(changed, await work(talk))
    assert double.refusals == []


@pytest.mark.parametrize(
    ("kind", "field", "words"),
    [
        (Messages, "block_binding", "thinking.adaptive.block_binding: Extra inputs are not permitted"),
        (Messages, "tool_addition", "messages.5.content.0: Input tag 'tool_addition' is not expected"),
        (Responses, "additional_tools", "Invalid value: 'additional_tools'."),
        (Responses, "'summary': 'auto'", "Your organization must be verified to generate reasoning summaries."),
    ],
)
async def test_what_a_gateway_refuses_is_left_out(talk, kind, field, words):
    double = talk.use(kind)
    double.script = lambda request: error(400, words) if field in str(request.body) else THOUGHTFUL
    await work(talk, "Go")
    talk.tools = [LOOK, SEARCH]
    await work(talk)
    assert SEARCH.name in (await work(talk)).tools
    assert sum(field in str(request.body) for request in double.requests) == 1


@pytest.mark.parametrize("kind", [Messages, Responses])
async def test_reasoning_that_another_account_wrote_is_dropped(talk, kind):
    await begin(talk, kind)
    for event in talk.session.events:
        for item in getattr(event.data, "provider_data", {}).get("items", ()):
            item.update(dict.fromkeys(item.keys() & {"signature", "encrypted_content"}, "Zm9yZWlnbg=="))
    talk.restart()
    await work(talk)
    refusals = talk.model.refusals
    assert len((await work(talk)).of("reasoning")) == 1  # that of the reply since
    assert talk.model.refusals == refusals != []


@pytest.mark.parametrize(
    "fields", [{"params": {"reasoning_effort": "none"}}, {"capabilities": {"supports_reasoning": False}}]
)
async def test_a_compaction_is_no_error_with_reasoning_turned_off(talk, fields):
    double = talk.use(Messages, **fields)
    double.play(THOUGHTFUL)
    for text in ("One", "Two"):
        await work(talk, text)
    await talk.record(await talk.compact(1))
    await work(talk)
    assert double.refusals == []


@pytest.mark.parametrize("kind", FORMATS)
async def test_a_session_of_the_first_release_goes_on(talk, kind):
    double = talk.use(kind)
    signed = {"message": {"thinking_blocks": [{"type": "thinking", "thinking": "Hm", "signature": "b2xk"}]}}
    asked = e.AssistantMessage(
        model=double.model,
        tool_calls=[ToolCall(id="call_1", name="look", args={"path": "a"})],
        provider_data=signed if kind is Messages else {},
    )
    await talk.record(e.SystemPrompt(content="Old", basis="old"), e.UserMessage(content="Go"), asked)
    await talk.results(asked, "THE RESULT")
    assert (await talk.step()).content == "Done."
    assert "THE RESULT" in double.requests[-1].text and list(double.requests[-1].tools) == ["look"]
