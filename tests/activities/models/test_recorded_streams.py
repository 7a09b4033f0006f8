"""Streams that real providers sent. They are not part of this repository: `test_streams.py` has small ones."""

import json
import re
from pathlib import Path

import pytest

from vamp.scripted import Raw

STREAMS = Path(__file__).parents[4] / "shared" / "provider-streams"
pytestmark = pytest.mark.skipif(not STREAMS.is_dir(), reason="the recorded streams are not beside the repository")


def recording(name, number=1):
    return (STREAMS / f"{name}.{number}.sse").read_text()


async def exchange(talk, name, model, **fields):
    """The reply to the first stream, with the request that follows it after a restart in `talk.sent`."""
    talk.configure(model, **fields)
    talk.answer(Raw(recording(name).encode()))
    first = await talk.step("hello")
    await talk.results(first)
    talk.restart()
    talk.answer(Raw(recording(name, 2 if first.tool_calls else 1).encode()))
    assert (await talk.step(None if first.tool_calls else "go on")).content
    return first


async def test_a_thinking_block_goes_back_with_its_signature(talk):
    first = await exchange(talk, "anthropic-thinking", "anthropic/claude-sonnet-4-0")
    (signature,) = re.findall(r'"signature":"([^"]+)"', recording("anthropic-thinking"))
    assert first.reasoning_content.startswith("This is a straightforward")
    assert talk.sent["messages"][1]["content"] == [
        {"type": "thinking", "thinking": first.reasoning_content, "signature": signature},
        {"type": "text", "text": first.content},
    ]


async def test_redacted_blocks_go_back_unchanged(talk):
    await exchange(talk, "anthropic-redacted-thinking", "anthropic/claude-sonnet-4-5")
    first, second = re.findall(r'"data":"([^"]+)"', recording("anthropic-redacted-thinking"))
    assert talk.sent["messages"][1]["content"][:2] == [
        {"type": "redacted_thinking", "data": first},
        {"type": "redacted_thinking", "data": second},
    ]


async def test_a_gemini_call_goes_back_with_its_signature(talk):
    first = await exchange(talk, "gemini-tool-call-signature", "gemini/gemini-3-pro-preview")
    (signature,) = re.findall(r'"thoughtSignature": "([^"]+)"', recording("gemini-tool-call-signature"))
    assert [(call.name, call.args) for call in first.tool_calls] == [("get_country", {})]
    assert len(first.tool_calls[0].id) <= 40
    assert [part.get("thoughtSignature") for part in talk.sent["contents"][1]["parts"]] == [signature]


async def test_arguments_in_pieces_and_usage_in_a_last_chunk(talk):
    first = await exchange(talk, "openai-chat-tool-call", "openai/gpt-4o-mini", capabilities={"format": "chat"})
    assert [(call.name, call.args) for call in first.tool_calls] == [("get_capital", {"country": "UK"})]
    assert (first.usage.input_tokens, first.usage.output_tokens) == (53, 15)
    assert first.usage.cost == pytest.approx((53 * 0.15 + 15 * 0.6) / 1e6)


async def test_the_responses_api(talk):
    first = await exchange(talk, "openai-responses-tool-call", "openai/responses/gpt-4o")
    (call,) = first.tool_calls
    assert (call.name, call.args, first.usage.input_tokens) == ("get_capital", {"country": "France"}, 255)
    asked, answered = talk.sent["input"][-2:]
    assert (asked["call_id"], json.loads(asked["arguments"]), answered["call_id"]) == (call.id, call.args, call.id)


async def test_openrouter_reasoning_details_go_back(talk):
    first = await exchange(talk, "openrouter-reasoning", "openrouter/anthropic/claude-sonnet-4.5")
    (signature,) = re.findall(r'"signature":"([^"]+)"', recording("openrouter-reasoning"))
    (detail,) = talk.sent["messages"][2]["reasoning_details"]
    assert (detail["text"], detail["signature"]) == (first.reasoning_content, signature)
    assert (first.content, first.usage.cost) == ("2 + 2 = 4", 0.000669)


async def test_zai_reasoning_is_apart_from_the_answer(talk):
    first = await exchange(talk, "zai-reasoning", "zai/glm-4.7")
    assert first.content.strip() == "4"
    assert talk.sent["messages"][2]["reasoning_content"] == first.reasoning_content != ""


@pytest.mark.parametrize(
    ("name", "route", "kind", "words"),
    [
        ("openrouter-error-mid-stream", "openrouter/minimax/minimax-m2:free", "unusable", "Token limit reached"),
        ("groq-tool-use-failed", "groq/openai/gpt-oss-120b", "bad_output", "missing properties: 'name'"),
    ],
)
async def test_an_error_inside_a_stream_is_no_answer(talk, name, route, kind, words):
    talk.configure(route)
    talk.answer(Raw(recording(name).encode()))
    failure = await talk.failure()
    assert failure.kind == kind
    assert words in failure.reason
