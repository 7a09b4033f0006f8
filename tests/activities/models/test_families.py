"""Each family gets what it needs, in its own format."""

import asyncio
import json
import threading

import pytest

from tests.activities.models.streams import sse
from tests.doubles import ALL, Chat, DeepSeek, Gemini, Messages, Ollama, Responses
from vamp.activities.steps.model import model_chain
from vamp.protocol import events as e
from vamp.scripted import Raw, Reply, error
from vamp.settings.models.families import family_of, is_newer_than_catalogue

THOUGHTFUL = Reply("Looking.", calls=[("look", {"path": "a"}), ("look", {"path": "b"})], reasoning="Hmm")


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("anthropic/claude-sonnet-5-6", "messages"),
        ("anthropic/another-vendors-model", "messages"),
        ("bedrock/us.anthropic.claude-sonnet-5-5", "messages"),
        ("vertex_ai/claude-sonnet-5-5@default", "messages"),
        ("bedrock/converse/us.anthropic.claude-sonnet-5-5", "chat"),
        ("openrouter/anthropic/claude-sonnet-5.6", "chat"),
        ("openai/claude-sonnet-5-6", "chat"),
        *((f"openai/{name}", "responses") for name in ("gpt-4o", "o3", "gpt-5", "gpt-7-sol", "gpt-sol-latest")),
        *((f"openai/{name}", "chat") for name in ("qwen3", "gpt-oss-120b", "openai/gpt-oss-20b", "olmo", "me/gpt-5")),
        ("azure/gpt-5.5", "responses"),
        ("openrouter/openai/gpt-5.5", "chat"),
    ],
)
def test_the_format_goes_by_the_model_and_its_provider(name, format):
    assert family_of(name).format == format


@pytest.mark.parametrize("streams", [True, False])
@pytest.mark.parametrize("kind", ALL)
async def test_reasoning_goes_back_to_the_model_that_wrote_it(talk, kind, streams):
    double = talk.use(kind, capabilities={"supports_streaming": streams})
    double.play(THOUGHTFUL, THOUGHTFUL, "Done.")
    first = await talk.step("Go")
    assert (first.content, [call.args["path"] for call in first.tool_calls]) == ("Looking.", ["a", "b"])
    await talk.results(first)
    talk.restart()
    await talk.results(await talk.step())
    assert (await talk.step()).content == "Done."
    assert double.refusals == double.losses == []
    assert talk.spent.input_tokens == sum(request.tokens for request in double.requests)


@pytest.mark.parametrize("second", ALL)
async def test_any_model_can_take_over_in_the_middle_of_a_turn(talk, second):
    talk.use(Responses if second is Messages else Messages).play(THOUGHTFUL)
    await talk.results(await talk.step("Go"))
    double = talk.use(second)
    assert (await talk.step()).content == "Done."
    assert double.refusals == double.losses == []
    assert "Hmm" not in json.dumps(talk.sent)


async def test_openai_gets_all_that_it_needs(talk):
    talk.use(Responses).play(THOUGHTFUL, "Done.")
    first = await talk.step("Go")
    await talk.results(first)
    await talk.step()
    assert (talk.sent["store"], talk.sent["prompt_cache_key"]) == (False, talk.session.id)
    assert (talk.sent["reasoning"], first.reasoning_content) == ({"summary": "auto"}, "Hmm")
    assert talk.sent["tools"][0]["strict"] is False
    assert talk.sent["input"][1:5] == first.provider_data["items"]
    assert talk.sent["input"][2]["phase"] == "commentary"


async def test_a_gateway_without_the_responses_api_gets_chat_completions(talk):
    talk.configure("openai/gpt-4o")
    talk.model.script = lambda request: error(404, "No") if request.path.endswith("responses") else Reply("Done.")
    await talk.step("Go")
    await talk.step("More")
    assert [request.path for request in talk.model.requests] == ["/v1/responses", *["/v1/chat/completions"] * 2]


async def test_a_long_thought_is_shown_and_its_pings_keep_it_alive(talk, monkeypatch):
    """The loop's clock jumps a minute at each ping."""
    loop, skipped, heard = asyncio.get_running_loop(), [0], threading.Semaphore(0)
    clock = loop.time
    monkeypatch.setattr(loop, "time", lambda: clock() + skipped[0])

    def tick(_):
        skipped[0] += 60
        heard.release()

    def thought():
        yield "A summary"
        for _ in range(20):
            heard.acquire(timeout=30)
            yield ""

    monkeypatch.setattr("vamp.activities.models.meter.Meter.tick", tick)
    double = talk.use(Messages, params={"timeout": 10**6})
    double.script = lambda _: Reply("Done.", reasoning=thought())
    message = await talk.step("Go")
    assert (message.reasoning_content, talk.sent["thinking"]["display"]) == ("A summary", "summarized")
    assert skipped[0] > 1200 and len(double.requests) == 1


async def test_claude_hears_that_a_call_failed_and_its_refusal_is_explained(talk):
    talk.use(Messages).play(THOUGHTFUL)
    first, _ = (await talk.step("Go")).tool_calls
    await talk.record(e.ToolResult(tool_call_id=first.id, tool_name="look", status="error", content="No such file"))
    details = {"type": "refusal", "category": "cyber", "explanation": "Not this."}
    talk.answer(sse({"type": "message_delta", "delta": {"stop_reason": "refusal", "stop_details": details}}))
    assert "cyber: Not this" in (await talk.failure(None)).reason
    assert talk.sent["messages"][2]["content"][0]["is_error"] is True


CLAUDE_4 = "anthropic/claude-haiku-4-5"


@pytest.mark.parametrize(
    ("kind", "name", "params", "sent"),
    [
        (Messages, None, {}, {"max_tokens": 128_000}),
        (Messages, None, {"max_completion_tokens": 900, "stop": "END"}, {"max_tokens": 900, "stop_sequences": ["END"]}),
        (Messages, None, {"reasoning_effort": "high", "temperature": 0.2}, {"output_config": {"effort": "high"}}),
        (Messages, None, {"reasoning_effort": "none", "seed": 1}, {"reasoning_effort": None}),
        (Messages, None, {"thinking": {"type": "enabled", "budget_tokens": 2000}}, {}),
        (Messages, None, {"extra_body": {"inference_geo": "us"}}, {"inference_geo": "us"}),
        (
            Messages,
            None,
            {"parallel_tool_calls": False},
            {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}},
        ),
        (Messages, CLAUDE_4, {"temperature": 0.2, "top_k": 5}, {"temperature": 0.2, "top_k": 5, "thinking": None}),
        (Messages, CLAUDE_4, {"reasoning_effort": "low"}, {"thinking": {"type": "enabled", "budget_tokens": 1024}}),
        (Messages, "anthropic/claude-opus-7", {"reasoning_effort": "high"}, {"output_config": {"effort": "high"}}),
        (Responses, None, {"max_tokens": 900, "temperature": 0.2}, {"max_output_tokens": 900, "temperature": None}),
        (Responses, None, {"verbosity": "low", "store": True}, {"text": {"verbosity": "low"}, "store": True}),
        (Responses, "openai/gpt-4.1", {"temperature": 0.2}, {"temperature": 0.2, "reasoning": None}),
        (Responses, "openai/gpt-7", {"reasoning_effort": "high"}, {"reasoning": {"effort": "high", "summary": "auto"}}),
        (Ollama, None, {"reasoning_effort": "medium"}, {"think": True}),
        (Gemini, None, {}, {"generationConfig": {"thinkingConfig": {"includeThoughts": True}}}),
        (Chat, "openai/gpt-4.1", {"seed": 7}, {"seed": 7}),
    ],
)
async def test_params_mean_what_they_mean_for_chat_completions(talk, kind, name, params, sent):
    double = talk.use(kind, name, params=params)
    await talk.step("Go")
    assert {name: talk.sent.get(name) for name in sent} == sent
    assert double.refusals == []


@pytest.mark.parametrize(
    ("name", "newer"),
    [
        *((name, True) for name in ("anthropic/claude-haiku-9-1", "anthropic/claude-lyric-9", "openai/gpt-9.1-sol")),
        *((name, False) for name in ("anthropic/claude-sonet-5-5", "openai/gpt-6-sool", "openai/gpt-4o", "groq/gpt-9")),
    ],
)
async def test_a_newer_model_is_no_typo_and_has_its_familys_window(talk, name, newer):
    assert is_newer_than_catalogue(name) == newer
    talk.session.options.model = name.partition("/")[2]
    assert not newer or model_chain(talk.session)[0].context_window >= 200_000


@pytest.mark.parametrize(
    "name", ["bedrock/us.anthropic.claude-sonnet-5-5", "bedrock/converse/us.anthropic.claude-sonnet-5-5"]
)
async def test_claude_on_bedrock_has_its_whole_output_limit(talk, name):
    talk.configure(name)
    talk.answer(error(503, "Down"))
    await talk.failure()
    assert (talk.sent.get("max_tokens") or talk.sent["inferenceConfig"]["maxTokens"]) == 128_000


@pytest.mark.parametrize("streams", [True, False])
@pytest.mark.parametrize(
    ("finish", "kind"),
    [("UNEXPECTED_TOOL_CALL", "bad_output"), ("MALFORMED_RESPONSE", "outage"), ("A_NEW_REASON", "outage")],
)
async def test_only_stop_ends_an_answer_of_gemini(talk, finish, kind, streams):
    talk.use(Gemini, capabilities={"supports_streaming": streams}).play(Reply("Half", finish=finish))
    failure = await talk.failure()
    assert (failure.kind, failure.paid, finish in failure.reason) == (kind, True, True)


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        ("You exceeded your current quota. Quota exceeded for metric: requests, limit: 0, model: pro", "rejected"),
        ("Your prepayment credits are depleted.", "rejected"),
        ("You exceeded your current quota. Quota exceeded for metric: requests, limit: 10, model: pro", "outage"),
    ],
)
async def test_a_quota_that_no_wait_refills_stops_the_turn(talk, words, kind):
    said = {"code": 429, "message": words, "status": "RESOURCE_EXHAUSTED", "details": [{"retryDelay": "34s"}]}
    talk.use(Gemini).play(Raw(json.dumps({"error": said}).encode(), 429))
    failure = await talk.failure()
    assert failure.kind == kind and words.rstrip(".") in failure.reason


async def test_deepseek_gets_its_field_on_the_calls_of_others(talk):
    talk.use(Chat).play(THOUGHTFUL)
    await talk.results(await talk.step("Go"))
    talk.use(DeepSeek)
    await talk.step()
    assert "reasoning_content" in talk.sent["messages"][2]


@pytest.mark.parametrize(
    ("fields", "words", "size"),
    [({}, 10, 32_768), ({}, 30_000, 65_536), ({"capabilities": {"context_window": 9000}}, 10, 9000)],
)
async def test_ollama_is_asked_for_a_context_that_fits(talk, fields, words, size):
    double = talk.use(Ollama, **fields)
    await talk.step("word " * words)
    assert (talk.sent["options"]["num_ctx"], double.losses) == (size, [])


async def test_a_prompt_that_ollama_would_cut_or_has_cut_is_an_error(talk):
    double = talk.use(Ollama)
    double.window = 4096
    assert (await talk.failure("word " * 9000)).kind == "too_long"
    double.window = 100_000
    double.play(Reply("A guess", usage={"prompt_tokens": 4096}))
    failure = await talk.failure(None)
    assert failure.kind == "too_long" and "read only 4,096" in failure.reason
