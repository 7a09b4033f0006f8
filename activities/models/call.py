"""One call to one model, through LiteLLM."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from vamp.activities.models import ollama
from vamp.activities.models.access import Access
from vamp.activities.models.assembly import Assembly
from vamp.activities.models.caching import FLEX_QUEUE_SECONDS
from vamp.activities.models.choice import ChosenModel
from vamp.activities.models.failures import classify, failure, unfinished, went_silent
from vamp.activities.models.formats.chat import Chat
from vamp.activities.models.formats.format import Format, Prompt
from vamp.activities.models.formats.messages import Messages
from vamp.activities.models.formats.responses import Responses
from vamp.activities.models.inputs import Dialogue, Json
from vamp.activities.models.library import introduce
from vamp.activities.models.meter import Meter
from vamp.activities.models.network import Line
from vamp.protocol.failures import ModelError
from vamp.protocol.live import Live
from vamp.settings.models.catalogue import look_up

FORMATS: dict[str, type[Format]] = {format.name: format for format in (Chat, Messages, Responses)}
PATIENCE = 5  # idle timeouts for a connection that is open but brings no event, and for a reply that doesn't stream


@dataclass(frozen=True)
class Ask:
    model: ChosenModel
    format: Format
    prompt: Prompt
    tokens: int  # an estimate of the prompt's
    text_tokens: int  # without those of images


@dataclass(frozen=True)
class Caller:
    dialogue: Dialogue
    access: Access

    async def call(self, ask: Ask, show: Callable[[Live], None] = lambda _: None) -> tuple[Assembly, Meter]:
        """A finished reply, whose meter the caller settles. One that fails or is stopped is billed here."""
        reply = Assembly(show)
        meter = Meter(self.dialogue, ask.model, reply, ask.tokens)
        reply.before_showing = meter.tick
        try:
            await self._fill(ask, reply, meter)
        except ModelError as error:
            error.failure.paid = await meter.bill(error.failure.reason)
            raise
        except asyncio.CancelledError:
            await meter.bill("The reply was stopped.")
            raise
        return reply, meter

    async def _fill(self, ask: Ask, reply: Assembly, meter: Meter) -> None:
        model, env = ask.model, self.dialogue.env
        settings = _settings(ask) | await self.access.arguments(model, env)
        if ask.prompt.reads_only:
            settings["stream"] = False
        if model.provider in ollama.PROVIDERS:
            settings |= ollama.settings_for(model, ask.tokens)
        elif model.provider == "openai" and model.family.thinks == "never" and not look_up(model.name):
            introduce(model.name)
        silence = self.dialogue.config.limits.stream_idle_timeout
        if settings.get("service_tier") == "flex":
            silence = max(silence, FLEX_QUEUE_SECONDS)
        patience = silence * PATIENCE
        settings.setdefault("timeout", silence if settings["stream"] else patience)  # for each read
        if model.provider != "azure" or ask.format.name != "chat":  # that route takes a client of another kind
            settings["client"] = self.access.client
        line, idle, heard = Line(env), asyncio.timeout(patience), 0
        try:
            async with self.access.line(line, model), idle:
                async for _ in ask.format.read(ask.format.request(ask.prompt, settings), reply):
                    idle.reschedule(asyncio.get_running_loop().time() + patience)
                    meter.tick()
                    for whole in reply.calls[heard:-1]:
                        self.dialogue.hear(heard, whole.finished(whole.id, cut_off=False))
                        heard += 1
        except Exception as error:
            name = f"{model.name} through {line.proxy}" if line.proxy else model.name
            if idle.expired():
                raise failure("outage", f"{name} sent no part of a reply for {patience:g} s") from None
            if went_silent(error):
                raise failure("outage", f"{name} sent nothing for {float(settings['timeout']):g} s") from None
            found = classify(error, model.name, settings, answering=reply.begun, proxy=line.proxy)
            raise ModelError(self.access.with_next_step(found, model, env, settings)) from None
        reply.second_try = line.refused
        mapped = ask.format.name == "chat" and model.provider not in ollama.PROVIDERS
        if bad_end := unfinished(model.name, reply, line.finishes if mapped else {}):
            raise bad_end
        if model.provider in ollama.PROVIDERS:
            ollama.check_whole(model, reply, settings["num_ctx"], ask.text_tokens)


def _settings(ask: Ask) -> Json:
    """What a model's `capabilities` come to."""
    capabilities = ask.model.config.capabilities
    settings: Json = {"stream": capabilities.supports_streaming}
    if ask.prompt.tools and not capabilities.supports_parallel_tools:
        settings["parallel_tool_calls"] = False
    name, value = capabilities.reasoning_param, capabilities.reasoning_value
    if capabilities.supports_reasoning or (capabilities.supports_reasoning is None and value is not None):
        usual = {"reasoning_effort": "medium", "thinking": {"type": "enabled", "budget_tokens": 4096}}.get(name, True)
        settings[name] = usual if value is None else value
    return settings
