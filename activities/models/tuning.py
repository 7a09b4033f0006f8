"""`--effort` and `--tier`, as each model takes them."""

from dataclasses import replace

from vamp.activities.models.choice import ChosenModel
from vamp.activities.models.inputs import Json
from vamp.protocol.errors import UsageError
from vamp.protocol.flags import EFFORTS, Effort, Tier
from vamp.settings.models.catalogue import look_up


def tuned(model: ChosenModel, effort: Effort | None, tier: Tier | None) -> ChosenModel:
    """The flags win over the model's settings."""
    params, capabilities = dict(model.config.params), model.config.capabilities
    if level := _nearest(model, effort):
        params = _without_effort(params) | {"reasoning_effort": level}
        if capabilities.reasoning_param == "thinking":
            capabilities = capabilities.model_copy(update={"supports_reasoning": None, "reasoning_value": None})
    if tier == "flex":
        params["service_tier"] = tier
    elif tier == "standard":
        params.pop("service_tier", None)
    return replace(model, config=model.config.model_copy(update={"params": params, "capabilities": capabilities}))


def efforts_of(model: ChosenModel) -> tuple[str, ...]:
    """Lowest first. A model that the catalogue lacks may take any."""
    entry, reasons = look_up(model.name), model.config.capabilities.supports_reasoning
    if reasons is False:
        return ()
    if entry and (entry.efforts or not reasons):
        return entry.efforts
    return EFFORTS


def effort_notice(model: ChosenModel, effort: Effort | None) -> str | None:
    if effort not in EFFORTS or (level := _nearest(model, effort)) == effort:
        return None
    if level is None:
        return f"{model.name} has no levels of effort, so `{effort}` changes nothing."
    return f"{model.name} has no effort `{effort}`, so it gets `{level}`. It has: {', '.join(efforts_of(model))}."


def has_tier(model: ChosenModel, tier: Tier | None) -> bool:
    """Of a model that the catalogue lacks, only its own settings can tell."""
    entry = look_up(model.name)
    return tier != "flex" or bool(entry and entry.flex) or model.config.params.get("service_tier") == tier


def check_tier(model: ChosenModel, tier: Tier | None) -> None:
    if not has_tier(model, tier):
        raise UsageError(
            f"{model.name} has no flex tier in LiteLLM's catalogue. Use --tier standard, or a model that has one: "
            "`vamp models PROVIDER` marks them."
        )


def _nearest(model: ChosenModel, effort: Effort | None) -> str | None:
    """The effort outlasts a change of model. Of two that are as near, the higher: `none` is a step too far."""
    if effort not in EFFORTS:
        return None
    wanted = EFFORTS.index(effort)
    return min(reversed(efforts_of(model)), key=lambda level: abs(EFFORTS.index(level) - wanted), default=None)


def _without_effort(params: Json) -> Json:
    """Without the other ways to say how much to think."""
    others = {
        "reasoning": {"effort"},
        "output_config": {"effort"},
        "thinkingConfig": {"thinkingBudget", "thinkingLevel"},
    }
    for name, keys in others.items():
        if isinstance(params.get(name), dict):
            params[name] = {key: value for key, value in params[name].items() if key not in keys}
    if isinstance(thinking := params.get("thinking"), dict) and thinking.get("type") != "adaptive":
        del params["thinking"]
    return params
