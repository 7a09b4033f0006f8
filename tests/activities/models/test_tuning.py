"""`--effort` and `--tier`, as the providers get them."""

import pytest

from tests.doubles import Chat, Gemini, Messages, Responses
from vamp.protocol.errors import UsageError
from vamp.scripted import error
from vamp.worker.opening import check_models, model_notices


def set_flags(talk, **flags):
    vars(talk.session.options).update(flags)


@pytest.mark.parametrize(
    ("kind", "name", "params", "path"),
    [
        (Messages, None, {"output_config": {"effort": "max"}}, "output_config.effort"),
        (Messages, "anthropic/claude-sonnet-9", {}, "output_config.effort"),
        (Messages, "anthropic/claude-opus-4-8", {"thinking": {"type": "disabled"}}, "output_config.effort"),
        (Responses, None, {"reasoning": {"effort": "high"}}, "reasoning.effort"),
        (Responses, None, {"reasoning_effort": "high"}, "reasoning.effort"),
        (Gemini, None, {}, "generationConfig.thinkingConfig.thinkingLevel"),
        (Chat, "openai/local", {}, "reasoning_effort"),
    ],
)
async def test_the_effort_reaches_the_model_and_wins_over_its_settings(talk, kind, name, params, path):
    talk.use(kind, name, params=params)
    set_flags(talk, effort="low")
    await talk.step("hello")
    sent = talk.sent
    for key in path.split("."):
        sent = sent[key]
    assert (sent, model_notices(talk.session)) == ("low", [])


async def test_the_default_effort_is_that_of_the_settings(talk):
    talk.use(Responses, params={"reasoning_effort": "high"})
    set_flags(talk, effort="default")
    await talk.step("hello")
    assert talk.sent["reasoning"]["effort"] == "high"


@pytest.mark.parametrize(
    ("name", "effort", "sent", "said"),
    [
        ("openai/gpt-5", "max", "high", "has no effort `max`, so it gets `high`. It has: minimal, low, medium, high."),
        ("openai/gpt-5.6", "minimal", "low", "so it gets `low`"),
        ("openai/gpt-4.1", "high", None, "has no levels of effort"),
    ],
)
async def test_a_model_without_that_effort_gets_its_nearest(talk, name, effort, sent, said):
    talk.use(Responses, name)
    set_flags(talk, effort=effort)
    await talk.step("hello")
    assert talk.sent.get("reasoning", {}).get("effort") == sent
    assert said in model_notices(talk.session)[0]


async def test_flex_is_asked_for_and_costs_half(talk):
    talk.use(Responses, "openai/gpt-5", params={"service_tier": "priority"})
    prices = {}
    for tier in ("standard", "flex"):
        set_flags(talk, tier=tier)
        talk.model.cache.clear()
        usage = (await talk.step("hello")).usage
        prices[talk.sent.get("service_tier")] = usage.cost * 1e6 / (usage.input_tokens + 8 * usage.output_tokens)
    assert prices == pytest.approx({None: 1.25, "flex": 0.625})


async def test_gemini_is_asked_for_flex(talk):
    talk.use(Gemini, "gemini/gemini-pro-latest")
    set_flags(talk, tier="flex")
    await talk.step("hello")
    assert talk.sent["serviceTier"] == "flex"


async def test_a_model_without_flex_is_refused_before_any_call(talk):
    double = talk.use(Messages)
    set_flags(talk, tier="flex")
    with pytest.raises(UsageError, match="claude-sonnet-5-6 has no flex tier"):
        check_models(talk.session)
    assert ((await talk.failure()).kind, double.requests) == ("rejected", [])


@pytest.mark.parametrize(("fallback", "taken"), [("openai/gpt-5-mini", True), ("openai/gpt-4.1", False)])
async def test_a_429_on_flex_is_sat_out_rather_than_passed_to_a_model_at_full_price(talk, fallback, taken):
    talk.use(Responses, "openai/gpt-5", fallbacks=[fallback])
    talk.env["OPENAI_API_KEY"] = "unused"
    set_flags(talk, tier="flex")
    talk.answer(error(429, "Resource unavailable."))
    failure = await talk.failure()
    assert (failure.kind, failure.paid, failure.has_fallback) == ("outage", False, taken)
