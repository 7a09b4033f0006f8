"""Which model a session talks to."""

from dataclasses import dataclass, replace
from difflib import get_close_matches

from vamp.activities.models.inputs import Env
from vamp.protocol.config import Config, ModelConfig
from vamp.protocol.errors import UsageError
from vamp.settings.models.catalogue import full_name, look_up, near_matches, providers
from vamp.settings.models.families import Family, family_of
from vamp.settings.models.providers import default_model, missing_key, provider_of

# Settings that only chat completions carry. A model that has one of them stays there.
_CHAT_ONLY = {
    "messages": {"response_format", "web_search_options", "guardrailConfig", "performanceConfig", "model_id"}
    | {"extra_body"},
    "responses": {"response_format", "web_search_options", "stop", "seed", "logit_bias", "prediction"}
    | {"frequency_penalty", "presence_penalty"},
}
LOCAL_SERVER = "use a local server: vamp use openai/MODEL --api-base http://127.0.0.1:8080/v1"


class MissingKey(UsageError):
    """The next command's environment may bring it."""


@dataclass(frozen=True)
class ChosenModel:
    name: str  # LiteLLM's
    config: ModelConfig
    context_window: int | None
    priced: bool
    sees: bool
    family: Family
    notice: str | None = None

    @property
    def provider(self) -> str:
        return provider_of(self.name)

    @property
    def may_lack_format(self) -> bool:
        """A gateway may serve a family's models, and not its format."""
        return not (self.config.capabilities.format or "/responses/" in self.name)


def chain_for(config: Config, env: Env, name: str | None) -> list[ChosenModel]:
    """The primary model, then its fallbacks and theirs, each once."""
    first, notice = name or next(iter(config.models), None), None
    if first is None:
        if not (default := default_model(env)):
            raise MissingKey(
                "No model is set up. Export a provider's key (ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, "
                f"DASHSCOPE_API_KEY, OPENROUTER_API_KEY, ...), or {LOCAL_SERVER}"
            )
        first, notice = default[0], f"Using {default[0]}, since {default[1]} is set. `vamp use` picks another model."
    chain = [replace(named_model(config.models, first), notice=notice)]
    for model in chain:
        for fallback in (named_model(config.models, each) for each in model.config.fallbacks):
            if all(fallback.config != earlier.config for earlier in chain):
                chain.append(fallback)
    return chain


def named_model(models: dict[str, ModelConfig], name: str) -> ChosenModel:
    """A name from `models`, or LiteLLM's name for a model, with its settings if it is among `models`."""
    same = (each for each in models.values() if full_name(each.model) == full_name(name))
    config = models.get(name) or next(same, None) or ModelConfig(model=name)
    model = full_name(config.model)
    if "/" not in model or provider_of(model) not in providers():
        if not config.api_base:
            near = [*get_close_matches(model, models), *near_matches(model)]
            hint = f"Did you mean {near[0]}?" if near else "Use a name from config.yaml or from `vamp models`."
            raise UsageError(f"Unknown model {model!r}. {hint}")
        model = f"openai/{model}"
    entry, sees = look_up(model), config.capabilities.supports_vision
    family = _family(model, config)
    window = config.capabilities.context_window or (entry.context_window if entry else family.context_window)
    return ChosenModel(
        name=model,
        config=config,
        context_window=config.params.get("num_ctx") or window,
        priced=bool(config.price or (entry and entry.input_price is not None) or provider_of(model) == "openrouter"),
        sees=(entry is None or entry.vision) if sees is None else sees,
        family=family,
    )


def _family(model: str, config: ModelConfig) -> Family:
    family = family_of(model)
    format = "chat" if _CHAT_ONLY.get(family.format, set()) & config.params.keys() else family.format
    family = replace(family, format=config.capabilities.format or format)
    if not (family.marks_cache or family.format == "responses") or "prompt_cache_options" in config.params:
        family = replace(family, cache_lives=())  # vamp has no say in them
    silent = config.capabilities.supports_reasoning is False and not family.binds_reasoning  # those think anyway
    return replace(family, thinks="never") if silent else family


def check_key(chosen: ChosenModel, env: Env) -> None:
    if variable := missing_key(chosen.name, chosen.config, env):
        raise MissingKey(f"{chosen.name} needs a key. Export {variable}, or {LOCAL_SERVER}")
