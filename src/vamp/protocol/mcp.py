"""The shape of mcp.json, and what clients ask the service about it."""

from typing import Any, Literal, Self, TypedDict

from pydantic import AliasChoices, ConfigDict, Field, model_validator

from vamp.protocol.config import Section
from vamp.protocol.requests import Request

# Other agents write these. They mean nothing here: what runs unasked is for permissions.json to say.
FOREIGN_KEYS = ("$schema", "inputs", "description", "autoApprove", "alwaysAllow")


class McpSection(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_foreign_keys(cls, data: Any) -> Any:
        return {key: each for key, each in data.items() if key not in FOREIGN_KEYS} if isinstance(data, dict) else data


class OAuthClient(McpSection):
    """For a server whose owner has to register clients by hand."""

    issuer: str
    client_id: str
    client_secret: str | None = None
    redirect_uri: str | None = None


class ServerConfig(McpSection):
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    oauth: OAuthClient | None = None
    type: Literal["stdio", "http", "streamable-http", "streamableHttp", "sse"] | None = None
    timeout: float = Field(300, gt=0, allow_inf_nan=False)  # seconds for one call
    disabled: bool = False

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if self.command and self.url:
            raise ValueError("has both `command` and `url`. Keep one")
        if not (self.command or self.url or self.disabled):
            raise ValueError("needs `command` or `url`")
        return self


class McpFile(McpSection):
    servers: dict[str, ServerConfig] = Field({}, validation_alias=AliasChoices("servers", "mcpServers"))


class ServerCheck(TypedDict):
    name: str
    file: str
    target: str
    tools: list[str]
    problems: list[str]
    status: Literal["ready", "starting", "failed", "disabled"]


class CheckServers(Request[list[ServerCheck]]):
    """Starts this folder's servers."""

    op = "mcp_check"
