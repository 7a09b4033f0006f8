"""Whatever a branch holds, its request is valid, extends the one before, and is the same after a restart."""

import copy
import io
import json
import re
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image as Picture

from tests.activities.models.streams import anthropic, gemini, text, thinking, tool_use
from vamp.activities.models.conversation import Conversation
from vamp.activities.models.cut import forced_cut, turn_cut
from vamp.activities.models.formats.chat import Chat
from vamp.activities.models.formats.messages import Messages
from vamp.activities.models.formats.responses import Responses
from vamp.activities.models.inputs import ToolSpec
from vamp.protocol import events as e
from vamp.protocol.parts import Attachment, Details, Image, Progress, ToolCall
from vamp.records.blobs import Blobs
from vamp.scripted import Reply, call, error
from vamp.settings.models.families import family_of

MODELS = ["openai/gpt-5", "anthropic/claude-sonnet-4-5", "mistral/mistral-large-latest"]
NO_BLOBS = SimpleNamespace(get=lambda _: b"pixels")

texts = st.sampled_from(["", " \n", "words", "é😀" * 200])
images = st.lists(st.just(Image(name="a.png", media_type="image/png", blob="0")), max_size=1)
asides = st.one_of(
    st.builds(e.UserMessage, content=texts, images=images),
    st.builds(e.Reminder, content=texts, source=st.just("memory")),
    st.builds(e.Check, command=st.just("make"), passed=st.booleans(), output=texts),
    st.just(e.TurnEnd(outcome="stopped")),
)


@st.composite
def steps(draw, number):
    """A reply, then some of its results, strays and other events, in any order."""
    names = draw(st.lists(st.sampled_from(["look", "no such.tool", "x" * 99]), max_size=3))
    prefix = draw(st.sampled_from(["call_", "a|b:", "long" * 30]))
    calls = [ToolCall(id=f"{prefix}{number}x{at}", name=name, args={}) for at, name in enumerate(names)]
    model = draw(st.sampled_from(["other/vendor", "other/vendor", *MODELS]))
    signed = {"message": {"thinking_blocks": [{"signature": f"by {model}"}]}}
    answer = e.AssistantMessage(
        content=draw(texts), tool_calls=calls, model=model, cut_off=draw(st.booleans()), provider_data=signed
    )
    ids = draw(st.lists(st.sampled_from(["stray", *(each.id for each in calls)]), max_size=5))
    results = [
        e.ToolResult(
            tool_call_id=id, tool_name="", status="success", content=draw(texts), details=Details(images=draw(images))
        )
        for id in ids
    ]
    return [answer, *draw(st.permutations(results + draw(st.lists(asides, max_size=2))))]


def without_markers(value):
    if isinstance(value, dict):
        return {key: without_markers(each) for key, each in value.items() if key != "cache_control"}
    return [without_markers(each) for each in value] if isinstance(value, list) else value


def assert_valid(messages, model, own_ids):
    assert [each["role"] for each in messages[:2]] == ["system", "user"]
    assert messages[-1]["role"] in ("user", "tool")
    assert json.dumps(messages).count("cache_control") <= (4 if "claude" in model else 0)
    assert set(re.findall(r'"by ([^"]+)"', json.dumps(messages))) <= {model}
    waiting, before = [], None
    for message in messages:
        assert message.get("tool_call_id") == (waiting.pop(0) if waiting else None)
        assert message.get("tool_calls") or str(message["content"]).strip()
        assert (before, message["role"]) != ("assistant", "assistant")
        assert (before, message["role"]) != ("tool", "user") or "mistral" not in model
        for each in message.get("tool_calls", ()):
            legal = r"[a-zA-Z0-9]{9}" if "mistral" in model else r"[\w-]{1,40}"
            assert each["id"] in own_ids or re.fullmatch(legal, each["id"])
            assert re.fullmatch(r"[\w-]{1,64}", each["function"]["name"])
            waiting.append(each["id"])
        before = message["role"]
    assert not waiting


@given(st.data(), st.sampled_from(MODELS), st.booleans(), st.sampled_from([True, True, False]))
def test_any_history_gives_valid_requests_that_only_grow(data, model, sees, takes_tools):
    dialect = Chat(model, family_of(model), sees, takes_tools, NO_BLOBS)

    def messages_of(conversation):
        return dialect.request(dialect.prompt(conversation, "key"), {})["messages"]

    kept, events, before, own_ids = Conversation(), [], [], set()

    def add(*datas):
        for each in datas:
            events.append(SimpleNamespace(uuid=str(len(events)), data=each))
            kept.add(events[-1])

    add(e.SystemPrompt(content="Be good"), e.UserMessage(content=data.draw(texts)))
    for number in range(data.draw(st.integers(1, 6))):
        add(*(step := data.draw(steps(number))))
        own_ids |= {each.id for each in step[0].tool_calls if step[0].model == model}
        keep = data.draw(st.integers(0, 2))
        cuts = [[], [], turn_cut(kept, keep), forced_cut(kept, data.draw(st.integers(1, 3000)), keep)]
        if cut := data.draw(st.sampled_from(cuts)):
            uuids = [kept.spoken[at].uuid for at in cut]
            add(e.Compaction(range_uuids=uuids, summary="So far", tokens_before=0, tokens_after=0))
            before = []
        messages = messages_of(kept)
        assert_valid(messages, model, own_ids)
        assert takes_tools or "tool_call" not in json.dumps(messages)
        assert without_markers(messages[: len(before)]) == before
        before = copy.deepcopy(without_markers(messages))
        restarted = Conversation()
        for event in events:
            restarted.add(event)
        assert messages_of(restarted) == messages
        if not any(isinstance(each.data, e.AssistantMessage) for each in kept.spoken):
            add(e.UserMessage(content="next"))
            before = []


@given(st.data(), st.sampled_from([(Messages, "anthropic/claude-sonnet-5-6"), (Responses, "openai/gpt-5.6")]))
def test_any_history_pairs_calls_with_results_in_the_other_formats(data, route):
    kind, model = route
    format, kept, before = kind(model, family_of(model), blobs=NO_BLOBS), Conversation(), []
    datas = [e.UserMessage(content=data.draw(texts))]
    for number in range(data.draw(st.integers(1, 5))):
        for each in [*datas, *data.draw(steps(number))]:
            kept.add(SimpleNamespace(uuid=str(len(kept.spoken)), data=each))
        datas, messages = [], format.prompt(kept, "key").messages
        assert messages[: len(before)] == before and messages[-1].get("role") != "assistant"
        before, waiting = copy.deepcopy(messages), []
        for part in (part for each in messages for part in (each["content"] if kind is Messages else [each])):
            if part.get("type") in ("tool_use", "function_call"):
                waiting.append(part.get("call_id") or part["id"])
                assert re.fullmatch(r"[\w-]{1,40}", waiting[-1]) and re.fullmatch(r"[\w-]{1,64}", part["name"])
            elif part.get("type") in ("tool_result", "function_call_output"):
                assert (part.get("call_id") or part["tool_use_id"]) == waiting.pop(0)
            else:
                assert not waiting and str(part.get("text", part.get("content", "an image"))).strip()
        assert not waiting and "signature" not in json.dumps(messages)


def png(session):
    Picture.new("RGB", (4, 4)).save(file := io.BytesIO(), "PNG")
    return Image(
        name="shot.png", media_type="image/png", blob=Blobs(session.host.home, session.id).put(file.getvalue())
    )


@pytest.mark.parametrize(
    ("route", "response", "field"),
    [
        ("openai/scripted", call("look", path="a"), "messages"),
        ("anthropic/claude-sonnet-4-5", anthropic(thinking("Hm", signature="S"), text("A"), tool_use("t")), "messages"),
        ("gemini/gemini-3-pro-preview", gemini({"functionCall": {"name": "look", "args": {}}}), "contents"),
        ("openrouter/anthropic/claude-sonnet-4.5", call("look", path="a"), "messages"),
    ],
)
async def test_on_the_wire_each_request_starts_with_the_one_before(talk, route, response, field):
    def plain(messages):  # a marker turns text into a block of text
        return re.sub(
            r'\[\{"type": "text", "text": ("(?:[^"\\]|\\.)*")\}\]', r"\1", json.dumps(without_markers(messages))
        )

    talk.configure(route)
    talk.answer(response)
    message = await talk.step("hi")
    for details in (Details(), Details(images=[png(talk.session)]), Details(), Details()):
        before = talk.sent
        await talk.results(message, details=details)
        message = await talk.step()
        assert plain(talk.sent[field][: len(before[field])]) == plain(before[field])
        assert talk.sent["tools"] == before["tools"]
    assert "iVBOR" in json.dumps(talk.sent)
    assert json.dumps(talk.sent).count("cache_control") == (3 if "claude" in route else 0)


async def test_results_go_in_the_order_of_their_calls_before_anything_else(talk):
    talk.model.play(Reply(calls=[("look", {"path": "a"}), ("look", {"path": "b"})]), "Done.")
    first, second = (await talk.step("hi")).tool_calls
    await talk.record(
        e.ToolResult(tool_call_id=second.id, tool_name="look", status="success", content="B"),
        e.UserMessage(content="Hurry", attachments=[Attachment(path="notes.txt", content="NOTES")]),
        e.ToolResult(tool_call_id=first.id, tool_name="look", status="success", content="A"),
        e.Check(command="make", passed=False, output="BROKEN"),
    )
    await talk.step()
    a, b, said, check = (each["content"] for each in talk.sent["messages"][3:])
    assert (a, b, said) == ("A", "B", 'Hurry\n\n<file path="notes.txt">\nNOTES\n</file>')
    assert "make" in check and "BROKEN" in check


async def test_after_an_undo_the_request_follows_the_new_path(talk):
    await talk.step("first")
    head = talk.session.state.head
    await talk.step("undone")
    undo = e.Undo(from_head=talk.session.state.head, progress=Progress())
    await talk.session.log.append(1, e.Draft.of("undo", undo), parent=head)
    await talk.record(*[e.TurnEnd(outcome="done")] * 3)  # as long as the old path
    await talk.step("second")
    assert [each["content"] for each in talk.sent["messages"][1:]] == ["first", "Done.", "second"]


async def test_a_model_that_cannot_see_gets_the_name_of_an_image(talk):
    talk.configure("deepseek/deepseek-v3")
    await talk.record(e.UserMessage(content="See?", images=[png(talk.session)]))
    await talk.step()
    assert "shot.png" in json.dumps(talk.sent) and "iVBOR" not in json.dumps(talk.sent)


async def test_a_refused_image_does_not_wedge_the_session(talk):
    refusal = error(500, "image input is not supported")
    talk.model.script = lambda request: refusal if "iVBOR" in json.dumps(request.body) else Reply("I cannot see it.")
    await talk.record(e.UserMessage(content="See?", images=[png(talk.session)]))
    assert (await talk.step()).content == "I cannot see it."
    await talk.step("Never mind")
    assert len(talk.model.requests) == 3


async def test_a_schema_reaches_the_provider_with_its_large_numbers_and_without_patterns_that_it_refuses(talk):
    size = {"type": "integer", "maximum": 2**70}

    schema = {"type": "object", "properties": {"size": size, "name": {"type": "string", "pattern": r"\p{L}"}}}
    talk.tools = [ToolSpec("look", "Looks.", schema)]
    for _ in range(2):  # the second time, from the cache
        await talk.step("Hello")
        [tool] = talk.sent["tools"]
        assert tool["function"]["parameters"]["properties"] == {"size": size, "name": {"type": "string"}}
