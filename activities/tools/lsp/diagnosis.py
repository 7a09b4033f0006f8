"""Gets a server's diagnostics for a file as it is now, never those of an earlier version."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vamp.activities.tools.lsp.documents import Document, identified
from vamp.activities.tools.lsp.problems import ERROR, WARNING, Problem
from vamp.activities.tools.lsp.source import Refused, Unavailable

if TYPE_CHECKING:
    from vamp.activities.tools.lsp.server import Server

REPORT_SECONDS = 30
SETTLE_SECONDS = 0.3
_TSSERVER = "typescript.tsserverRequest"


async def diagnose(server: Server, path: Path, text: str) -> list[Problem]:
    """Errors and warnings, by line."""
    server.documents.put(path, text)
    if _TSSERVER in (server.capabilities.get("executeCommandProvider") or {}).get("commands", []):
        found = await _from_tsserver(server, path)
    else:
        items = None if _takes_requests(server) else await _published(server, path, text)
        if items is None:
            items = (await server.connection.request("textDocument/diagnostic", identified(path)) or {}).get("items")
        found = [_problem(item) for item in items or []]
    return sorted(problem for problem in found if problem.severity <= WARNING)


def _problem(item: dict[str, Any]) -> Problem:
    return Problem(item["range"]["start"]["line"] + 1, item.get("severity") or ERROR, item["message"])


def _takes_requests(server: Server) -> bool:
    return server.capabilities.get("diagnosticProvider") not in (None, False)


async def _published(server: Server, path: Path, text: str) -> list[dict[str, Any]] | None:
    """What the server sends unasked. None if it turns out to take requests instead."""
    documents, silent = server.documents, server.launch.language.silent_if_clean
    document = documents.open[path]
    doubtful = (silent and document.published is None) or (document.edited and not (server.versioned or silent))
    if doubtful or document.generation != documents.generation:
        # A server may say nothing of a change, or be late with an older report. It reports on a newly opened file.
        documents.close(path)
        with suppress(Refused):  # whatever it has to say about the closed file comes before this answer
            await server.connection.request("$/vamp/barrier", {})
        if silent:
            broken = documents.put(path, f"{text}\n)")
            await server.until(lambda: broken.published, REPORT_SECONDS)
        document = documents.put(path, text)
    if document.published is None:
        if not await server.until(lambda: document.published is not None or _takes_requests(server), REPORT_SECONDS):
            raise Unavailable(f"{server.name} made no report on the file in {REPORT_SECONDS} s")
        while not (server.versioned or _takes_requests(server)) and await _revised(server, document):
            pass
    return None if _takes_requests(server) else document.published


async def _revised(server: Server, document: Document) -> bool:
    """A server that names no version may report in stages."""
    last = document.published
    return await server.until(lambda: document.published is not last, SETTLE_SECONDS)


async def _from_tsserver(server: Server, path: Path) -> list[Problem]:
    """TypeScript's server publishes in stages with no mark of the last, so this asks the compiler behind it."""
    problems = []
    for kind in ("syntactic", "semantic"):
        arguments = [f"{kind}DiagnosticsSync", {"file": path.as_uri()}]
        answer = await server.connection.request(
            "workspace/executeCommand", {"command": _TSSERVER, "arguments": arguments}
        )
        problems += [
            Problem(each["start"]["line"], ERROR if each["category"] == "error" else WARNING, each["text"])
            for each in answer["body"]
        ]
    return problems
