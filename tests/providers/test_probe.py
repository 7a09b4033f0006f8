"""`vamp doctor --model`, against a model that does as it is told, and against some that don't."""

import base64
import io
from dataclasses import replace

import pytest
import yaml
from PIL import Image, ImageColor

from tests.doubles import ALL, Chat, Messages
from tests.support.driver import model_entry
from vamp.activities.models.access import Access
from vamp.activities.models.probe import COLOURS, probe
from vamp.activities.steps.model import dialogue_of
from vamp.scripted import Reply, call, error

PRICE = {"input": 3, "output": 15}


def able(request):
    if images := request.of("image"):
        picture = Image.open(io.BytesIO(base64.b64decode(images[0])))
        seen = [colour for _, colour in picture.getcolors()]
        return Reply(" and ".join(name for name in COLOURS if ImageColor.getrgb(name) in seen))
    if results := request.of("result"):
        return Reply(results[0])
    return replace(call("unlock", code=1060), reasoning="By sevens.")


@pytest.fixture
def findings(session):
    async def of(double, **fields):
        session.home.config.write_text(yaml.safe_dump({"models": {"main": double.entry(**fields)}}))
        access = Access(session.home.root)
        report = await probe(access, dialogue_of(session))
        await access.close()
        return {each["name"]: f"{each['verdict']} {each['detail']}" for each in report["findings"]}, report

    return of


@pytest.mark.parametrize("kind", [each for each in ALL if each is not Chat])
async def test_an_able_model_passes_for_a_few_cents(findings, kind):
    with kind(able) as double:
        found, report = await findings(double, price=PRICE, capabilities={"supports_reasoning": True})
    assert (double.refusals, double.losses) == ([], [])
    assert [found[name].split()[0] for name in ("tools", "image", "reasoning")] == ["ok"] * 3, found
    assert found["cache"].startswith("warn" if "ollama" in double.model else "ok")  # it reports no reads
    assert report["calls"] == len(double.requests) == 3
    assert 0.01 < report["cost"] < 0.08


@pytest.mark.parametrize(
    ("step", "reply", "name", "finding"),
    [
        (0, Reply("unlock(1060)"), "tools", "fail Asked to call a tool, it wrote: unlock(1060)"),
        (0, call("unlock", code=1060), "reasoning", "warn It showed none"),
        (1, Reply("I have none."), "tools", "fail It ignored the tool's result, and said: I have none."),
        (1, error(400, "No such field."), "tools", "No such field."),
        (2, Reply("Red, green, blue or yellow."), "image", "fail Shown"),
        (2, error(529, "Overloaded"), "image", "Overloaded"),
    ],
)
async def test_one_fault_is_named_and_the_rest_is_still_tried(findings, step, reply, name, finding):
    with Messages(
        lambda request: reply if request.step == step and len(double.requests) == step + 1 else able(request)
    ) as double:
        found, _ = await findings(double)
    assert finding in found[name]
    assert [each for each in found if found[each].startswith("fail")] == ([] if name == "reasoning" else [name])
    assert len(found) == 4


async def test_a_refused_image_is_a_failure_in_the_providers_words(findings):
    refusal = error(400, "This model does not support image input.")
    with Messages(lambda request: refusal if request.of("image") else able(request)) as double:
        found, _ = await findings(double)
    assert found["image"].startswith("fail") and "does not support image input" in found["image"]


async def test_a_refusal_that_vamp_works_round_is_still_told(findings):
    refusal = error(400, "thinking.block_binding: Extra inputs are not permitted")
    with Messages(lambda request: refusal if "block_binding" in request.body["thinking"] else able(request)) as double:
        found, _ = await findings(double)
    assert found["tools"].startswith("ok")
    assert found["requests"] == "warn The provider refused these, so vamp does without: binding."


async def test_a_wrong_key_ends_it_at_once(findings):
    with Messages(able) as double:
        double.key = "another"
        found, report = await findings(double)
    assert ([*found], report["calls"], len(double.requests)) == (["tools"], 0, 1)
    assert "SCRIPTED_KEY" in found["tools"]


async def test_what_the_settings_rule_out_is_skipped(findings):
    with Chat() as double:
        found, report = await findings(double, capabilities={"supports_tools": False, "supports_vision": False})
    assert [found[name].split()[0] for name in ("tools", "image", "cache")] == ["skip"] * 3
    assert report["cost"] is None


def test_the_command_says_what_failed_and_what_it_cost_and_leaves_no_session(vamp):
    with Messages(able) as double:
        vamp.configure(models={"main": model_entry(vamp.model), "claude": double.entry()})
        before = {*vamp.home.root.glob("sessions/*")}
        said = vamp("doctor", "--model", "claude").stdout
        double.script = lambda _: Reply("No \x1b[2J.")
        failed = vamp("doctor", "--model", "claude", status=1).stdout
    assert [line.split()[:2] for line in said.splitlines()[-5:-1]] == [
        ["ok", name] for name in ("tools", "image", "reasoning", "cache")
    ]
    assert "Paid calls: 3" in said and "$0.0" in said
    assert "FAIL  tools" in failed and "\x1b" not in failed
    assert {*vamp.home.root.glob("sessions/*")} == before
    assert not vamp.model.requests
