"""What each provider takes from the user's environment."""

import re
from collections.abc import Mapping

from vamp.protocol.config import ModelConfig

# With no configuration, the first of these whose provider has a key is used.
DEFAULT_MODELS = (
    "anthropic/claude-sonnet-5-6",
    "openai/gpt-6.2-sol",
    "gemini/gemini-pro-latest",
    "dashscope/qwen4-max",
    "openrouter/anthropic/claude-sonnet-5.6",
    "deepseek/deepseek-v4-pro",
    "xai/grok-4.7",
    "mistral/mistral-large-latest",
    "moonshot/kimi-k3.1-pro",
    "zai/glm-5.4",
    "groq/openai/gpt-oss-120b",
    "cerebras/gpt-oss-120b",
)

_OTHER_KEY_NAMES = {
    "anthropic": ("ANTHROPIC_AUTH_TOKEN",),
    "azure": ("AZURE_OPENAI_API_KEY", "AZURE_AD_TOKEN"),
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK",),
    "cohere_chat": ("COHERE_API_KEY",),
    "databricks": ("DATABRICKS_TOKEN",),
    "fireworks_ai": ("FIREWORKS_API_KEY",),
    "gemini": ("GOOGLE_API_KEY",),
    "huggingface": ("HF_TOKEN",),
    "meta_llama": ("LLAMA_API_KEY",),
    "nano-gpt": ("NANOGPT_API_KEY",),
    "perplexity": ("PERPLEXITYAI_API_KEY",),
    "qwen_ai_platform": ("DASHSCOPE_API_KEY",),
    "qwencloud": ("DASHSCOPE_API_KEY",),
    "replicate": ("REPLICATE_API_TOKEN",),
    "scaleway": ("SCW_SECRET_KEY",),
    "together_ai": ("TOGETHERAI_API_KEY", "TOGETHER_API_KEY"),
    "veniceai": ("VENICE_AI_API_KEY",),
}

# Local servers, and clouds that have a sign-in of their own.
_LOCAL = ("ollama", "ollama_chat", "lm_studio", "llamafile", "hosted_vllm", "lemonade", "docker_model_runner")
AWS_PROVIDERS = ("bedrock", "bedrock_mantle", "sagemaker", "sagemaker_chat")
_SIGNED_IN = (*AWS_PROVIDERS, "vertex_ai", "github_copilot", "chatgpt")

# LiteLLM's parameter, and the variables that it may come from.
_AWS: dict[str, tuple[str, ...]] = {
    "aws_region_name": ("AWS_REGION_NAME", "AWS_REGION", "AWS_DEFAULT_REGION"),
    "aws_bedrock_runtime_endpoint": ("AWS_BEDROCK_RUNTIME_ENDPOINT",),
}
_SETTINGS: dict[str, dict[str, tuple[str, ...]]] = {
    "openai": {"organization": ("OPENAI_ORGANIZATION", "OPENAI_ORG_ID")},
    "azure": {
        "api_version": ("AZURE_API_VERSION",),
        "api_base": ("AZURE_API_BASE", "AZURE_BASE_URL", "AZURE_OPENAI_ENDPOINT"),
    },
    "vertex_ai": {
        "vertex_project": ("VERTEXAI_PROJECT", "GOOGLE_CLOUD_PROJECT"),
        "vertex_location": ("VERTEXAI_LOCATION", "GOOGLE_CLOUD_LOCATION"),
        "vertex_credentials": ("VERTEXAI_CREDENTIALS", "GOOGLE_APPLICATION_CREDENTIALS"),
    },
    "watsonx": {"project_id": ("WATSONX_PROJECT_ID",)},
    **dict.fromkeys(AWS_PROVIDERS, _AWS),
}


def provider_of(model: str) -> str:
    return model.partition("/")[0]


def key_names(provider: str) -> tuple[str, ...]:
    return (f"{_prefix(provider)}_API_KEY", *_OTHER_KEY_NAMES.get(provider, ()))


def key_name_in(provider: str, env: Mapping[str, str]) -> str | None:
    """The variable that holds the provider's key."""
    return next((name for name in key_names(provider) if env.get(name, "").strip()), None)


def signs_in_itself(provider: str) -> bool:
    return provider in _SIGNED_IN


def needs_key(provider: str) -> bool:
    return provider not in _LOCAL and not signs_in_itself(provider)


def has_open_catalogue(provider: str) -> bool:
    """Whether its models go by names that LiteLLM's catalogue cannot know."""
    return provider in (*_LOCAL, "openrouter", "azure", "huggingface", "litellm_proxy", "bedrock", "sagemaker")


def provider_settings(provider: str, env: Mapping[str, str]) -> dict[str, str]:
    """What LiteLLM would read from its own environment, as the arguments of a call."""
    prefix = _prefix(provider)
    sources = {"api_base": (f"{prefix}_BASE_URL", f"{prefix}_API_BASE")} | _SETTINGS.get(provider, {})
    return {argument: env[name] for argument, names in sources.items() for name in reversed(names) if env.get(name)}


def key_variable(model: str, config: ModelConfig, env: Mapping[str, str]) -> str:
    provider = provider_of(model)
    return config.api_key_env or key_name_in(provider, env) or key_names(provider)[0]


def missing_key(model: str, config: ModelConfig, env: Mapping[str, str]) -> str | None:
    """The variable that must be set before the model can be called. A server of the user's own may need none."""
    variable, provider = key_variable(model, config, env), provider_of(model)
    if config.api_key_command or env.get(variable, "").strip():
        return None
    own_server = config.api_base or "api_base" in provider_settings(provider, env)
    return variable if config.api_key_env or (needs_key(provider) and not own_server) else None


def default_model(env: Mapping[str, str]) -> tuple[str, str] | None:
    """A model, and the variable that it was picked for."""
    return next(((model, name) for model in DEFAULT_MODELS if (name := key_name_in(provider_of(model), env))), None)


def _prefix(provider: str) -> str:
    return re.sub(r"\W", "_", provider.replace("ollama_chat", "ollama")).upper()
