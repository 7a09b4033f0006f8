import json
import os

import pytest

from tests.support.driver import KEY, model_entry
from vamp.activities.models.choice import check_key
from vamp.activities.models.library import litellm, warm_up
from vamp.activities.steps.model import model_chain
from vamp.protocol.errors import UsageError
from vamp.protocol.events import ModeSwitch
from vamp.protocol.failures import ModelError
from vamp.scripted import Raw, error
from vamp.settings.models.catalogue import look_up
from vamp.settings.models.providers import DEFAULT_MODELS, provider_of


def names(talk):
    return [model.name for model in model_chain(talk.session)]


def key_sent(talk):
    return talk.model.requests[-1].headers["authorization"].removeprefix("Bearer ")


async def test_the_flag_beats_the_profile_which_beats_the_first_model(talk):
    models = {name: {"model": f"openai/{name}"} for name in "abc"}
    talk.write({"models": models, "profiles": {"planner": {"model": "b"}}})
    assert names(talk) == ["openai/a"]
    await talk.record(ModeSwitch(mode="plan"))
    assert names(talk) == ["openai/b"]
    for flag, name in [("c", "openai/c"), ("groq/x", "groq/x"), ("gpt-4o", "openai/gpt-4o")]:
        talk.session.options.model = flag
        assert names(talk) == [name]


@pytest.mark.parametrize(("flag", "near"), [("mian", "main"), ("opnai/gpt-4o", "openai/gpt-4o")])
async def test_a_mistyped_model_is_named_with_the_nearest(talk, flag, near):
    talk.session.options.model = flag
    with pytest.raises(UsageError, match=f"Unknown model '{flag}'. Did you mean {near}"):
        model_chain(talk.session)


async def test_fallbacks_follow_each_other_without_loops(talk):
    fallbacks = {"a": ["b", "groq/x", "a"], "b": ["c", "a"], "c": ["b"]}
    talk.write({"models": {name: {"model": f"openai/{name}", "fallbacks": to} for name, to in fallbacks.items()}})
    assert names(talk) == ["openai/a", "openai/b", "groq/x", "openai/c"]


async def test_a_fallback_takes_over_and_one_without_a_key_is_passed_over(talk):
    main = model_entry(talk.model, fallbacks=["keyless", "spare"])
    keyless = model_entry(talk.model, api_key_env="UNSET_KEY")
    talk.write({"models": {"main": main, "keyless": keyless, "spare": main | {"model": "openai/spare"}}})
    assert (await talk.step("hi", fallback=1)).model == "openai/spare"
    talk.answer(error(503, "Down"))
    assert [(await talk.failure(fallback=number)).has_fallback for number in (0, 1)] == [True, False]


async def test_with_no_configuration_the_environment_picks_the_model(talk):
    talk.write({})
    with pytest.raises(UsageError, match=r"OPENAI_API_KEY.*--api-base"):
        model_chain(talk.session)
    talk.env |= {"OPENAI_API_KEY": " ", "DASHSCOPE_API_KEY": KEY + "\r\n", "DASHSCOPE_API_BASE": talk.model.url}
    (model,) = model_chain(talk.session)
    assert model.name in model.notice and "DASHSCOPE_API_KEY" in model.notice
    assert (await talk.step("hi")).model.startswith("dashscope/qwen")
    assert key_sent(talk) == KEY
    assert KEY not in str(os.environ)


@pytest.mark.parametrize("name", DEFAULT_MODELS)
def test_each_default_model_is_in_the_catalogue_and_calls_tools(name):
    entry = look_up(name)
    assert entry.tools and entry.context_window and entry.input_price
    assert provider_of(name) in litellm().provider_list


async def test_a_missing_key_is_named_and_a_local_server_needs_none(talk):
    talk.write({"models": {"main": {"model": "anthropic/claude-sonnet-4-5"}}})
    with pytest.raises(UsageError, match="Export ANTHROPIC_API_KEY, or use a local server"):
        check_key(model_chain(talk.session)[0], talk.env)
    assert (await talk.failure()).kind == "no_key"
    talk.write({"models": {"main": {"model": "Qwen/Qwen3", "api_base": talk.model.url}}})
    assert (await talk.step("hi")).content == "Done."
    assert talk.sent["model"] == "Qwen/Qwen3"


async def test_a_server_that_wants_a_key_after_all(talk):
    talk.configure(api_key_env=None)
    talk.answer(error(401, "Who are you?"))
    failure = await talk.failure()
    assert failure.kind == "rejected" and "export OPENAI_API_KEY" in failure.reason
    talk.env = {}
    assert (await talk.failure()).kind == "no_key"


async def test_each_call_takes_the_key_that_is_set_now(talk):
    await talk.step("hi")
    talk.env = talk.env | {"SCRIPTED_KEY": "another-key"}
    await talk.step("hi")
    assert key_sent(talk) == "another-key"
    talk.env = talk.env | {"SCRIPTED_KEY": "first-half\nsecond-half"}
    failure = await talk.failure()
    assert failure.kind == "rejected" and "SCRIPTED_KEY" in failure.reason and "half" not in failure.reason


async def test_a_key_command_runs_once_and_again_after_a_rejection(talk, tmp_path):
    runs = tmp_path / "runs"
    talk.configure(api_key_env=None, api_key_command=f"echo >> {runs}; echo printed-key-$(grep -c '' {runs})")
    await talk.step("hi")
    await talk.step("hi")
    assert key_sent(talk) == "printed-key-1"
    talk.answer(error(401, "printed-key-1 has expired"))
    assert "printed-key" not in (await talk.failure()).reason
    await talk.failure()
    assert key_sent(talk) == "printed-key-2"


async def test_a_failing_key_command_is_for_the_user_to_mend(talk):
    talk.configure(api_key_env=None, api_key_command="echo secret >&2; exit 3")
    failure = await talk.failure()
    assert failure.kind == "rejected" and "status 3" in failure.reason and "secret" not in failure.reason


async def test_aws_credentials_come_from_the_session(talk):
    talk.write({"models": {"main": {"model": "bedrock/anthropic.claude-sonnet-4-6", "api_base": talk.model.url}}})
    talk.env |= {"AWS_ACCESS_KEY_ID": "AKIAMINE", "AWS_SECRET_ACCESS_KEY": "hush-hush", "AWS_REGION": "eu-west-3"}
    talk.answer(error(503, "Down"))
    await talk.failure()
    assert "AKIAMINE" in key_sent(talk) and "eu-west-3" in key_sent(talk)


async def test_embeddings_come_in_order_and_in_batches(talk):
    def script(request):
        data = [{"index": at, "embedding": [float(text)]} for at, text in enumerate(request.body["input"])]
        body = {"object": "list", "model": "m", "data": data[::-1], "usage": {"prompt_tokens": 1, "total_tokens": 1}}
        return Raw(json.dumps(body).encode(), headers={"content-type": "application/json"})

    talk.model.script = script
    assert await talk.models.embed(talk.session.config, talk.env, "main", [str(n) for n in range(100)]) == [
        [n] for n in range(100)
    ]
    assert (len(talk.model.requests), key_sent(talk)) == (2, KEY)
    talk.answer(error(401, f"Bad {KEY}"))
    with pytest.raises(ModelError, match=r"Bad \[key\]"):
        await talk.models.embed(talk.session.config, talk.env, "main", ["1"])


async def test_warming_up_opens_no_connection(monkeypatch):
    connections = []
    monkeypatch.setattr("socket.getaddrinfo", lambda *args, **_: connections.append(args))
    warm_up()
    assert not connections
