"""What the user has set for one session's sandboxes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from vamp.activities.base.site import Site
from vamp.activities.sandbox.layout import Layout
from vamp.protocol.config import Config, SandboxConfig
from vamp.protocol.flags import Backend
from vamp.protocol.live import Live


@dataclass(frozen=True)
class Setup:
    site: Site
    config: SandboxConfig
    wanted: Backend
    key_variables: frozenset[str]  # those that the configuration names
    show: Callable[[Live], None]

    @classmethod
    def of(cls, site: Site, config: Config, wanted: Backend | None, show: Callable[[Live], None]) -> Self:
        named = config.temporal.api_key_env, *(model.api_key_env for model in config.models.values())
        return cls(site, config.sandbox, wanted or config.sandbox.backend, frozenset(filter(None, named)), show)

    def layout(self, *, writable: bool, network: bool = False) -> Layout:
        return Layout.of(self.site, writable=writable, network=network, config=self.config)
