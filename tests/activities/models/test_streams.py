import json

import pytest

from tests.activities.models import streams
from tests.activities.models.streams import anthropic, call_piece, chunk, sse, text, thinking, tool_use
from tests.doubles import Mistral
from vamp.protocol.live import Recorded
from vamp.scripted import Raw, Reply, call

CLAUDE = "anthropic/claude-sonnet-4-5"
THINKS = {"supports_reasoning": True, "reasoning_value": "low"}


async def test_reasoning_and_text_are_shown_as_they_come(talk):
    talk.answer(Reply(["Hel", "lo"], reasoning="Hmm"))
    with talk.session.log.feed.follow() as queue:
        message = await talk.step("hi")
    updates = [queue.get_nowait() for _ in range(queue.qsize())]
    shown = [(each.kind, getattr(each, "text", None)) for each in updates if not isinstance(each, Recorded)]
    assert shown == [("reply_started", None), ("reasoning", "Hmm"), ("text", "Hel"), ("text", "lo")]
    assert (message.content, message.reasoning_content, message.model) == ("Hello", "Hmm", "openai/scripted")


async def test_calls_in_pieces_are_kept_apart_even_when_all_are_numbered_0(talk):
    pieces = [call_piece('{"pa', "look", "a"), call_piece('th": "x"}'), call_piece('{"path": "y"}', "look", "b")]
    talk.answer(sse(*pieces, chunk("tool_calls")))
    calls = (await talk.step("hi")).tool_calls
    assert [(each.id, each.args) for each in calls] == [("a", {"path": "x"}), ("b", {"path": "y"})]


async def test_call_ids_are_unique_within_the_branch(talk):
    pieces = [call_piece("{}", "look", id, index) for index, id in enumerate(["same", "same", None])]
    talk.answer(sse(*pieces, chunk("tool_calls")))
    ids = [each.id for _ in range(3) for each in (await talk.step("hi")).tool_calls]
    assert len(set(ids)) == 9


@pytest.mark.parametrize(
    ("arguments", "finish", "expected"),
    [
        ('{"path": "a", "conte', "length", "output limit"),
        ("", "length", "output limit"),
        ("{'path': 'a'}", None, "not valid JSON"),
        ("[1]", None, "one object"),
        ('{"a":' * 2000 + "1" + "}" * 2000, None, "not valid JSON"),
        ('{"a":' * 200 + "1" + "}" * 200, None, "deep"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_broken_call_is_marked_and_history_stays_valid(talk, arguments, finish, expected):
    talk.model.play(Reply(calls=[("look", {"path": "fine"}), ("look", arguments)], finish=finish), "Done.")
    message = await talk.step("hi")
    assert message.tool_calls[0].error is None
    assert expected in message.tool_calls[1].error
    await talk.step()
    sent = talk.sent["messages"][2]["tool_calls"]
    assert [json.loads(each["function"]["arguments"]) for each in sent] == [{"path": "fine"}, {}]


@pytest.mark.parametrize(
    ("arguments", "args"),
    [
        ("", {}),
        ('"{\\"path\\": \\"a\\"}"', {"path": "a"}),
        ('{"path": "two\nlines"}', {"path": "two\nlines"}),
        ('{"path": "\\ud83d"}', {"path": "\ufffd"}),
        ('{"n": NaN, "m": 1e999, "big": 99999999999999999999}', {"n": "NaN", "m": "inf", "big": "9" * 20}),
    ],
)
async def test_arguments_come_out_storable(talk, arguments, args):
    talk.answer(Reply(calls=[("look", arguments)]))
    assert (await talk.step("hi")).tool_calls[0].args == args


async def test_half_characters_are_joined_or_replaced(talk):
    talk.answer(Reply(["a\ud83d", "\ude00", " \ud83d"], reasoning="\udc00"))
    message = await talk.step("hi")
    assert (message.content, message.reasoning_content) == ("a😀 \ufffd", "\ufffd")


async def test_a_cut_reply_is_followed_by_a_request_to_go_on(talk):
    talk.model.play(Reply("The first half", finish="length"), "and the second.")
    assert (await talk.step("hi")).cut_off
    await talk.step()
    assert talk.sent["messages"][-1]["role"] == "user"
    assert "Go on from where it ended" in talk.sent["messages"][-1]["content"]


async def test_thinking_in_pieces_goes_back_as_signed_blocks(talk):
    talk.configure(CLAUDE, capabilities=THINKS)
    redacted = [{"type": "redacted_thinking", "data": "SECRET"}]
    blocks = [thinking("One ", "thought", signature="S1"), redacted, thinking("Another", signature="S2")]
    talk.answer(anthropic(*blocks, tool_use("toolu_1"), stop="tool_use"))
    await talk.results(await talk.step("hi"))
    talk.restart()
    await talk.step()
    assert talk.sent["thinking"]
    assert talk.sent["messages"][1]["content"] == [
        {"type": "thinking", "thinking": "One thought", "signature": "S1"},
        {"type": "redacted_thinking", "data": "SECRET"},
        {"type": "thinking", "thinking": "Another", "signature": "S2"},
        {"type": "tool_use", "id": "toolu_1", "name": "look", "input": {"path": "a"}},
    ]


async def test_gemini_gets_its_signature_back(talk):
    talk.configure("gemini/gemini-3-pro-preview")
    talk.answer(streams.gemini({"functionCall": {"name": "look", "args": {}}, "thoughtSignature": "U0lH"}))
    await talk.results(await talk.step("hi"))
    await talk.step()
    assert [part["thoughtSignature"] for part in talk.sent["contents"][1]["parts"]] == ["U0lH"]


async def test_openrouter_gets_its_reasoning_details_back(talk):
    talk.configure("openrouter/some/model")
    pieces = [{"text": "Let me "}, {"text": "see"}, {"signature": "SIG"}]
    details = [chunk(reasoning_details=[{"type": "reasoning.text", "index": 0} | piece]) for piece in pieces]
    talk.answer(sse(*details, chunk(content="Yes"), chunk("stop")))
    await talk.step("hi")
    await talk.step("more")
    whole = {"type": "reasoning.text", "index": 0, "text": "Let me see", "signature": "SIG"}
    assert talk.sent["messages"][2]["reasoning_details"] == [whole]


async def test_another_vendor_gets_legal_ids_and_no_foreign_reasoning(talk):
    talk.configure("openai/responses/gpt-5")
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "ENCRYPTED"}
    asked = {"type": "function_call", "id": "fc_1", "call_id": "call_1|fc_1", "name": "look", "arguments": "{}"}
    talk.answer(streams.responses(reasoning, asked))
    await talk.results(await talk.step("hi"))
    await talk.results(await talk.step())
    assert "ENCRYPTED" in json.dumps(talk.sent)

    talk.configure(CLAUDE, capabilities=THINKS)
    talk.answer(anthropic(thinking("Mine", signature="SIGNED"), text("Done")))
    await talk.step()
    (use,), (result,) = (message["content"] for message in talk.sent["messages"][1:3])
    assert use["id"].isalnum() and use["id"] == result["tool_use_id"]
    assert "ENCRYPTED" not in json.dumps(talk.sent)
    assert "thinking" not in talk.sent  # Anthropic wants it to open a turn, and this one is under way

    talk.configure()
    talk.answer(Reply("Fine"))
    await talk.step("and you?")
    assert not any(word in json.dumps(talk.sent) for word in ("SIGNED", "ENCRYPTED", "|", "cache_control"))


async def test_claude_gets_cache_markers_and_its_cached_tokens_are_cheap(talk):
    talk.configure(CLAUDE)
    usage = {"input_tokens": 100, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 200}
    talk.answer(anthropic(tool_use("toolu_1"), stop="tool_use", usage=usage))
    for _ in range(4):
        await talk.results(message := await talk.step("hi"))
    await talk.step()
    assert "cache_control" in talk.sent["system"][-1]
    assert ["cache_control" in json.dumps(each) for each in talk.sent["messages"]] == [False] * 6 + [True, False, True]
    assert (message.usage.input_tokens, message.usage.cached_tokens, message.usage.output_tokens) == (1300, 1000, 20)
    assert message.usage.cost == pytest.approx((100 * 3 + 1000 * 0.3 + 200 * 3.75 + 20 * 15) / 1e6)


async def test_a_configured_price_counts_and_an_unknown_one_is_not_zero(talk):
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 400}}
    talk.answer(Reply("Hi", usage=usage))
    assert (await talk.step("hi")).usage.cost is None
    talk.configure(price={"input": 2, "output": 10, "cached": 1})
    assert (await talk.step("hi")).usage.cost == pytest.approx((600 * 2 + 400 + 10 * 10) / 1e6)


async def test_a_server_that_reports_no_usage_is_not_free(talk):
    talk.configure("openai/gpt-4o", capabilities={"format": "chat"})
    talk.answer(sse(chunk(content="word " * 100), chunk("stop")))
    usage = (await talk.step("hi")).usage
    assert usage.input_tokens > 100 and usage.output_tokens > 100 and usage.cost > 0


@pytest.mark.parametrize(
    ("fields", "sent"),
    [
        ({}, {"stream": True, "parallel_tool_calls": None, "reasoning_effort": None}),
        ({"params": {"temperature": 0.2, "top_k": 5}}, {"temperature": 0.2, "top_k": 5}),
        ({"capabilities": {"supports_tools": False}}, {"tools": None}),
        ({"capabilities": {"supports_parallel_tools": False}}, {"parallel_tool_calls": False}),
        ({"capabilities": THINKS}, {"reasoning_effort": "low"}),
        ({"capabilities": THINKS | {"supports_reasoning": False}}, {"reasoning_effort": None}),
        ({"capabilities": {"supports_reasoning": True, "reasoning_param": "think_hard"}}, {"think_hard": True}),
    ],
)
@pytest.mark.parametrize("name", ["openai/scripted", "dashscope/some-qwen"])
async def test_each_setting_reaches_the_request(talk, name, fields, sent):
    talk.configure(name, **fields)
    await talk.step("hi")
    assert {name: talk.sent.get(name) for name in sent} == sent


async def test_a_model_that_does_not_stream(talk):
    talk.configure(capabilities={"supports_streaming": False})
    talk.model.play(call("look", path="a"), Reply("Done", reasoning="Hmm"))
    assert (await talk.step("hi")).tool_calls[0].args == {"path": "a"}
    message = await talk.step()
    assert (message.content, message.reasoning_content, message.usage.output_tokens) == ("Done", "Hmm", 10)
    assert not talk.sent.get("stream")


async def test_ollama_is_asked_through_its_chat_api(talk):
    talk.configure("ollama/qwen3", api_key_env=None)
    message = {
        "role": "assistant",
        "content": "",
        "tool_calls": [{"function": {"name": "look", "arguments": {"path": "a"}}}],
    }
    end = {"model": "qwen3", "done": True, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 2}
    talk.answer(Raw(json.dumps(end | {"message": message}).encode() + b"\n"))
    assert (await talk.step("hi")).tool_calls[0].args == {"path": "a"}
    assert talk.model.requests[-1].path.endswith("/api/chat")
    assert [tool["function"]["name"] for tool in talk.sent["tools"]] == ["look"]


@pytest.mark.parametrize("name", ["hosted_vllm/magistral-medium", "openai/magistral-medium"])
async def test_a_mistral_model_reasons_behind_another_name(talk, name):
    double = talk.use(Mistral, name)
    talk.answer(Reply("Looking.", [("look", {"path": "a"})], reasoning="Where?"))
    for said in ("hello", None, None):
        await talk.results(message := await talk.step(said))
        assert (message.content, message.reasoning_content) == ("Looking.", "Where?")
    assert len(double.refusals) == 1
