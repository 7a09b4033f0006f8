import asyncio
import itertools
import json
import socket
import threading
import time
from email.utils import formatdate

import pytest

from tests.activities.models.streams import chunk, sse
from tests.support.driver import KEY
from tests.support.waiting import wait_for
from vamp.scripted import Raw, Reply, error

ROUTES = [
    "openai/scripted",
    "openai/responses/gpt-4o",
    "anthropic/claude-sonnet-4-5",
    "gemini/gemini-3-pro-preview",
    "openrouter/some/model",
    "groq/some-model",
    "dashscope/qwen-coder",
    "deepseek/deepseek-v3",
    "mistral/mistral-small",
    "azure/deployment",
    "ollama_chat/qwen",
    "bedrock/converse/anthropic.claude-sonnet-4-6",
]


@pytest.mark.parametrize("route", ROUTES)
async def test_every_route_reports_the_status_and_the_wait_after_one_request(talk, route):
    talk.configure(route)
    talk.env |= {"AWS_ACCESS_KEY_ID": "AKIAMINE", "AWS_SECRET_ACCESS_KEY": "hush-hush", "AWS_REGION": "eu-west-3"}
    for response, kind, wait in [
        (error(429, "Slow down", retry_after="61"), "outage", 61),
        (error(503, "Slow down", retry_after="7"), "outage", 7),
        (error(529, "Slow down"), "outage", None),
        (error(401, f"Slow down, {KEY}"), "rejected", None),
        (error(404, "Slow down"), "unusable", None),
    ]:
        talk.model.requests.clear()
        talk.answer(response)
        failure = await talk.failure()
        assert (failure.kind, failure.retry_after, len(talk.model.requests)) == (kind, wait, 1)
        assert failure.reason.startswith(f"{response.status} from {route}: Slow down")
        assert KEY not in failure.reason


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (429, "You exceeded your current quota, please check your plan and billing details.", "rejected"),
        (400, "Your credit balance is too low to access the API.", "rejected"),
        (402, "Pay up", "rejected"),
        (403, "Not for you", "rejected"),
        (400, "API key not valid. Please pass a valid API key.", "rejected"),
        (429, "Rate limit reached: input tokens per minute exceeded. Reduce the length of the prompt.", "outage"),
        (500, "Oops", "outage"),
        (408, "Too slow", "outage"),
        (400, "Unknown parameter: top_k", "unusable"),
        (400, "max_tokens is too large: 100000. This model supports at most 16384 completion tokens.", "unusable"),
        (400, "This model's maximum context length is 8192 tokens.", "too_long"),
        (400, "prompt is too long: 210000 tokens > 200000 maximum", "too_long"),
        (400, "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).", "too_long"),
        (400, "the request exceeds the available context size, try increasing it", "too_long"),
        (400, "Range of input length should be [1, 30720]", "too_long"),
        (400, "Your request exceeded model token limit: 262144", "too_long"),
        (400, "This model's maximum prompt length is 131072 but the request contains 140000 tokens.", "too_long"),
        (400, "Input is too long for requested model.", "too_long"),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 4096", "too_long"),
        (400, "Token limit reached", "too_long"),
        (413, "No", "too_long"),
        (500, "Context size has been exceeded.", "too_long"),
        (503, "upstream request failed: context deadline exceeded", "outage"),
        (504, "The request took too long", "outage"),
    ],
)
async def test_errors_are_sorted_by_what_can_be_done(talk, status, message, kind):
    talk.answer(error(status, message))
    failure = await talk.failure()
    assert failure.kind == kind
    assert message.rstrip(".") in failure.reason


async def test_waits_in_other_forms(talk):
    talk.answer(error(429, "Later", retry_after=formatdate(time.time() + 86400, usegmt=True)))
    assert (await talk.failure()).retry_after == pytest.approx(86400, abs=600)
    talk.answer(error(429, "Later", retry_after="nonsense"))
    assert (await talk.failure()).retry_after is None
    talk.configure("gemini/gemini-3-pro-preview")
    said = {"message": "You exceeded your current quota", "details": [{"retryDelay": "34s"}]}
    talk.answer(Raw(json.dumps({"error": said}).encode(), 429))
    failure = await talk.failure()
    assert (failure.kind, failure.retry_after) == ("outage", 34)


@pytest.mark.parametrize("route", ["openai/scripted", "anthropic/claude-sonnet-4-5", "gemini/gemini-3-pro-preview"])
async def test_a_server_that_is_down_is_an_outage_that_names_its_address(talk, route):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        talk.configure(route, api_base=f"http://{address}/v1")
        failure = await talk.failure()
    assert failure.kind == "outage"
    assert address in failure.reason


@pytest.mark.parametrize("route", ROUTES[:5])
@pytest.mark.parametrize("pings", [False, True])
async def test_a_stream_that_goes_silent_is_an_outage(talk, route, pings):
    release = threading.Event()

    def stall():
        yield b": ping\n\n"
        while not release.wait(0.005):
            yield b": ping\n\n" * pings

    talk.configure(route, sections={"limits": {"stream_idle_timeout": 0.05}})
    talk.answer(Raw(stall()))
    failure = await talk.failure()
    release.set()
    assert failure.kind == "outage"
    assert failure.reason.startswith(f"{route} sent no")


async def test_a_stop_closes_the_connection(talk):
    closed = threading.Event()

    def endless():
        try:
            for number in itertools.count():
                yield f"word {number} "
        finally:
            closed.set()

    talk.model.script = lambda _: Reply(endless())
    with talk.session.log.feed.follow() as shown:
        step = asyncio.create_task(talk.step("hi"))
        while (await shown.get()).kind != "text":
            pass
    step.cancel()
    await asyncio.to_thread(wait_for, closed.is_set, "the connection to close")
    with pytest.raises(asyncio.CancelledError):
        await step


def dropped():
    yield sse(chunk(content="Half")).body
    raise ConnectionAbortedError


REFUSED_CALL = {"message": "Tool call validation failed: no 'path'", "code": "tool_use_failed"}


@pytest.mark.parametrize(
    ("route", "response", "kind"),
    [
        ("openai/scripted", lambda: sse(chunk(content="Half")), "outage"),
        ("openai/scripted", lambda: Raw(dropped()), "outage"),
        ("openai/scripted", lambda: Raw(b""), "outage"),
        ("openai/scripted", lambda: Raw(b"data: {broken\n\n"), "outage"),
        ("openai/scripted", lambda: Raw(b"<html>Bad gateway</html>", 502), "outage"),
        ("openai/scripted", lambda: sse({"error": {"message": "Overloaded"}}), "outage"),
        ("openai/scripted", lambda: sse(chunk(content="Half"), {"error": {"message": "Overloaded"}}), "outage"),
        ("anthropic/claude-x", lambda: sse({"type": "error", "error": {"type": "overloaded_error"}}), "outage"),
        ("openai/scripted", lambda: Reply(" \n"), "bad_output"),
        ("openai/scripted", lambda: Reply(reasoning="On and on", finish="length"), "bad_output"),
        ("openai/scripted", lambda: Reply("Well", finish="content_filter"), "unusable"),
        ("openrouter/a/b", lambda: sse(chunk(content="Half"), chunk("error")), "outage"),
        ("openrouter/a/b", lambda: sse(chunk(content="Half"), {"error": {"code": 400, "message": "No"}}), "unusable"),
        ("openai/scripted", lambda: sse(chunk(content="Half"), chunk("network_error")), "outage"),
        ("openai/responses/gpt-4o", lambda: Raw(b""), "outage"),
        ("gemini/x", lambda: sse({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}), "bad_output"),
        ("groq/some-model", lambda: sse(chunk(reasoning="Hmm"), {"error": REFUSED_CALL}), "bad_output"),
    ],
)
async def test_an_unfinished_reply_is_never_an_answer(talk, route, response, kind):
    talk.configure(route)
    talk.answer(response())
    failure = await talk.failure()
    assert failure.kind == kind, failure


async def test_no_secret_reaches_a_reason_or_a_log(talk, caplog):
    talk.configure(params={"extra_headers": {"X-Gate": "Bearer gateway-pass"}})
    talk.answer(error(400, f"I dislike {KEY} and gateway-pass\n\x1b[2J" + "!" * 5000))
    failure = await talk.failure()
    assert "I dislike [key] and [key]" in failure.reason
    assert "\n" not in failure.reason and len(failure.reason) < 600
    assert KEY not in caplog.text
    talk.configure(api_base=talk.model.url.replace("//", "//me:hunter2@"))
    assert "hunter2" not in (await talk.failure()).reason


async def test_a_whole_reply_that_ended_in_an_error_is_no_answer(talk):
    talk.configure(capabilities={"supports_streaming": False})
    talk.answer(Reply("Half", finish="error"))
    assert (await talk.failure()).kind == "outage"
