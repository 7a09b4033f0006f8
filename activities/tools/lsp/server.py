"""One running language server. It imports pygls, which is slow: import it off the event loop."""

import asyncio
import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from vamp.activities.tools.lsp.connection import Connection
from vamp.activities.tools.lsp.documents import Documents, path_of
from vamp.activities.tools.lsp.launch import Launch

_CAPABILITIES = {
    "textDocument": {
        "synchronization": {"didSave": True},
        "definition": {"linkSupport": True},
        "references": {},
        "rename": {},
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "publishDiagnostics": {"versionSupport": True},
        "diagnostic": {"dynamicRegistration": True},
    },
    "workspace": {"configuration": True, "didChangeWatchedFiles": {"dynamicRegistration": True}},
    "window": {"workDoneProgress": True},
    "experimental": {"serverStatusNotification": True},
}
_STATUS = ("window/logMessage", "language/status", "experimental/serverStatus")
_STARTING = "vamp/starting"
_NEEDLESS = (
    "client/unregisterCapability",
    "window/showMessageRequest",
    "window/workDoneProgress/create",
    "workspace/diagnostic/refresh",
)


class Server:
    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.name = launch.name
        self.connection = Connection(launch.name)
        self.documents = Documents(launch.root, launch.language, self.connection.notify)
        self.capabilities: dict[str, Any] = {}
        self.versioned = False  # whether it says which version of a file its diagnostics are for
        self.busy: set[str | int] = {_STARTING} if launch.language.ready else set()  # tokens of work in progress
        self.patient = True  # False once waiting for the work in progress has proved vain
        handlers: dict[str, Callable[[Any], Any]] = dict.fromkeys(_NEEDLESS, lambda _: None) | {
            **dict.fromkeys(_STATUS, self._on_status),
            "$/progress": self._on_progress,
            "client/registerCapability": self._on_registration,
            "textDocument/publishDiagnostics": self._on_diagnostics,
            "workspace/configuration": lambda params: [self._setting(item) for item in params["items"]],
        }
        for method, handler in handlers.items():
            self.connection.feature(method)(_plain(handler))

    async def start(self) -> None:
        launch = self.launch
        await self.connection.start(launch.command, launch.root, launch.env)
        greeting = {
            "processId": None,  # ours means nothing inside a sandbox, and servers leave when it seems to be gone
            "clientInfo": {"name": "vamp"},
            "rootUri": launch.root.as_uri(),
            "workspaceFolders": [{"uri": launch.root.as_uri(), "name": launch.root.name}],
            "capabilities": _CAPABILITIES,
            "initializationOptions": launch.options,
        }
        self.capabilities = (await self.connection.request("initialize", greeting) or {}).get("capabilities", {})
        self.connection.notify("initialized", {})
        self.connection.notify("workspace/didChangeConfiguration", {"settings": launch.settings})

    async def until(self, condition: Callable[[], object], seconds: float) -> bool:
        """Whether `condition` came true in time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    if self.connection.ended.is_set():
                        raise self.connection.crash()
                    self.connection.news.clear()
                    await self.connection.news.wait()
        return bool(condition())

    def _setting(self, item: dict[str, Any]) -> Any:
        value: Any = self.launch.settings
        for key in filter(None, (item.get("section") or "").split(".")):
            value = value.get(key, {})
        return value

    def _on_progress(self, params: dict[str, Any]) -> None:
        if params["value"].get("kind") == "begin" and self.launch.language.indexes:
            self.busy.add(params["token"])
        elif params["value"].get("kind") == "end":
            self._finish(params["token"])

    def _on_status(self, params: dict[str, Any]) -> None:
        if _STARTING in self.busy and re.search(self.launch.language.ready, json.dumps(params)):
            self._finish(_STARTING)

    def _finish(self, token: str | int) -> None:
        self.busy.discard(token)
        self.patient |= not self.busy
        self.connection.news.set()

    def _on_registration(self, params: dict[str, Any]) -> None:
        if any(each["method"] == "textDocument/diagnostic" for each in params["registrations"]):
            self.capabilities["diagnosticProvider"] = True
            self.connection.news.set()

    def _on_diagnostics(self, params: dict[str, Any]) -> None:
        version, path = params.get("version"), path_of(params["uri"])
        self.versioned |= version is not None
        document = self.documents.open.get(path)
        # A report with no version, from a server that gives them, clears a file that was closed or has become clean.
        current = self.launch.language.silent_if_clean or not self.versioned
        if document and (current if version is None else version == document.version):
            document.published = params["diagnostics"]
            self.connection.news.set()


def _plain(handler: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """pygls sets attributes on a handler, which a method doesn't take."""
    return lambda params: handler(params)
