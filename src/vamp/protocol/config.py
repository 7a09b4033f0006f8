"""The shape of config.yaml."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from vamp.protocol.base import Model
from vamp.protocol.flags import Backend
from vamp.protocol.hosts import plain_host

WireFormat = Literal["chat", "messages", "responses"]


class Section(Model):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Capabilities(Section):
    context_window: PositiveInt | None = None
    """Input tokens that the model takes. Default: LiteLLM's catalogue."""
    format: WireFormat | None = None
    """`chat` (completions), `messages` or `responses`. Default: that of the model's family."""
    supports_streaming: bool = True
    """Off: each reply arrives whole."""
    supports_tools: bool = True
    """Off: the model is offered no tools."""
    supports_parallel_tools: bool = True
    """Off: the model is asked for one call at a time."""
    supports_reasoning: bool | None = None
    """Whether to send `reasoning_param`."""
    supports_vision: bool | None = None
    """Whether to send images. Default: LiteLLM's catalogue."""
    reasoning_param: str = "reasoning_effort"
    """The request field that turns reasoning on."""
    reasoning_value: Any = None
    """Its value."""


class Price(Section):
    input: NonNegativeFloat
    """USD for a million input tokens."""
    output: NonNegativeFloat
    """USD for a million output tokens."""
    cached: NonNegativeFloat | None = None
    """USD for a million cached input tokens. Default: as `input`."""
    cache_write: NonNegativeFloat | None = None
    """USD for a million tokens written to the cache. Default: 1.25 times `input`, more for a long-lived one."""


class ModelConfig(Section):
    model: str
    """Any LiteLLM model name, such as `openai/gpt-5`."""
    api_base: str | None = None
    """The server's address, for a local model or a gateway."""
    api_key_env: str | None = None
    """The name of the variable that holds the key. Default: the provider's usual one."""
    api_key_command: str | None = None
    """A command that prints the key."""
    params: dict[str, Any] = {}
    """Passed to LiteLLM, such as `temperature`."""
    fallbacks: list[str] = []
    """Models that take over, in order, when this one fails."""
    capabilities: Capabilities = Field(default_factory=Capabilities)
    price: Price | None = None
    """Default: LiteLLM's catalogue."""
    cache: Literal["auto", "long", "plain"] = "auto"
    """`auto` keeps the prompt cache through waits. `long` always takes the long lifetime. `plain` does neither."""


class Profile(Section):
    model: str | None = None
    """Default: the first of `models`."""
    tools: list[str] | None = None
    """The tools on offer. Default: all."""
    prompt: str | None = None
    """A system prompt: its text, or a file."""


PathText = Annotated[str, Field(pattern=r"^[^\x00]+$")]


class SandboxConfig(Section):
    backend: Backend = "auto"
    """`auto`, `docker`, `os` or `none`."""
    timeout: Annotated[float, Field(gt=0, le=3600)] = 120
    """Seconds that a command may run, unless the model asks for longer."""
    network_enabled: bool = False
    """Whether commands have the network without asking."""
    read: list[PathText] = []
    """More files and folders that commands and the read tools may see. Paths start at `~`, `/` or the project."""
    write: list[PathText] = []
    """More that commands may change. Undo does not cover them."""
    env: list[str] = []
    """Variables that reach commands although they look like credentials. `*` stands for any text."""
    hosts: list[Annotated[str, AfterValidator(plain_host)]] = []
    """Hosts that commands reach without asking, such as `*.example.org` or `localhost:5432`."""
    image: str | None = None
    """A Docker image. Naming one makes `auto` pick Docker."""
    cpus: PositiveFloat = 2
    """Docker's CPU limit."""
    memory: Annotated[str, Field(pattern=r"^\d+[bkmgBKMG]?$", coerce_numbers_to_str=True)] = "2g"
    """Docker's memory limit."""
    pids: PositiveInt = 256
    """Docker's process limit."""


class WorktreeConfig(Section):
    setup: str | None = None
    """A command that readies a new worktree, such as `uv sync`."""


class CompactionConfig(Section):
    threshold: Annotated[float, Field(gt=0, le=1)] = 0.9
    """The share of the context window at which old turns are summarized."""
    keep: NonNegativeInt = 4
    """User turns that stay word for word."""
    before_price_step: bool = True
    """Whether a size of 100,000 tokens or more at which the model's price steps up counts as the window's end."""


class Limits(Section):
    max_steps: PositiveInt = 500
    """Model calls in one turn."""
    budget_usd: PositiveFloat | None = None
    """What a session and its children may cost."""
    stream_idle_timeout: PositiveFloat = 120
    """Seconds of silence after which a reply is asked for again."""


class MemoryConfig(Section):
    embedding_model: str | None = None
    """A name from `models`, or a LiteLLM embedding model. Default: a small local one."""


class TlsConfig(Section):
    ca: str | None = None
    """A file with the certificate that signed the server's. Default: the system's. Paths start at VAMP_HOME."""
    cert: str | None = None
    """A file with the client's certificate, for mutual TLS."""
    key: str | None = None
    """A file with its private key."""
    server_name: str | None = None
    """The name on the server's certificate, where it differs from the address."""


class TemporalConfig(Section):
    address: str | None = None
    """A cluster's host:port. Default: a dev server that vamp starts."""
    namespace: str = "default"
    """The namespace."""
    tls: TlsConfig | None = None
    """Turns TLS on. `{}` trusts the system's certificates."""
    api_key_env: str | None = None
    """The name of the variable that holds an API key. It turns TLS on."""


class ServiceConfig(Section):
    metrics: str | None = None
    """The ip:port at which to serve Prometheus metrics, such as `127.0.0.1:9464`."""
    log_format: Literal["text", "json"] = "text"
    """`json` logs one object a line, and adds a line for each approval, retry and turn."""


class Config(Section):
    models: dict[str, ModelConfig] = {}
    profiles: dict[str, Profile] = {}
    sandbox: SandboxConfig = Field(default_factory=SandboxConfig)
    worktree: WorktreeConfig = Field(default_factory=WorktreeConfig)
    compaction: CompactionConfig = Field(default_factory=CompactionConfig)
    limits: Limits = Field(default_factory=Limits)
    memory: MemoryConfig = Field(default_factory=MemoryConfig)
    temporal: TemporalConfig = Field(default_factory=TemporalConfig)
    service: ServiceConfig = Field(default_factory=ServiceConfig)
    bug_repository: str | None = None
    """The GitHub repository, as `owner/name`, in which `vamp bug` files reports."""
