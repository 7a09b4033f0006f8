"""Reads and edits mcp.json."""

import hashlib
import json
import re
import shlex
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vamp.protocol.errors import UsageError
from vamp.protocol.mcp import McpFile, ServerConfig
from vamp.settings import trust
from vamp.settings.home import Home, private_dir, write_private
from vamp.settings.mistakes import printable
from vamp.settings.userfiles import mistake, read_json, read_text

FILE = "mcp.json"
VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|AUTH|CRED|(^|_)(PAT|DSN)($|_)", re.IGNORECASE)
SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Expanded:
    """A server's settings with the variables filled in. It is for memory only."""

    config: ServerConfig = field(repr=False)
    secrets: dict[str, str] = field(repr=False)

    def hide(self, text: str) -> str:
        for name, value in self.secrets.items():
            text = text.replace(value, f"${{{name}}}")
        return text


@dataclass(frozen=True)
class Entry:
    name: str
    file: Path
    config: ServerConfig

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.name}{self.config.model_dump_json()}".encode()).hexdigest()[:16]

    @property
    def target(self) -> str:
        """For display: a URL's query and password may be a key."""
        url = re.sub(r"(?<=//)[^/]*@|\?.*", "", self.config.url)
        return url or (shlex.join([self.config.command, *self.config.args]) if self.config.command else "")

    def expand(self, env: Mapping[str, str]) -> Expanded:
        secrets = {}

        def value_of(found: re.Match[str]) -> str:
            name, default = found.groups()
            if name not in env and default is None:
                raise self.mistake(f"uses ${{{name}}}, which is not set. Export it, then run vamp from that shell.")
            if SECRET_NAME.search(name) and len(secret := env.get(name, "").strip()) >= SHORTEST_SECRET:
                secrets[name] = secret
            return env.get(name) or default or ""

        def fill(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: fill(each) for key, each in value.items()}
            if isinstance(value, list):
                return [fill(each) for each in value]
            return VARIABLE.sub(value_of, value) if isinstance(value, str) else value

        values = fill(self.config.model_dump())
        if self.config.url and not re.match(r"(?i)https?://[^/\s]", values["url"]):
            raise self.mistake("has a `url` that does not start with http:// or https://.")
        if self.config.command and not values["command"]:
            raise self.mistake("has an empty `command`.")
        values["headers"] = {name: value.strip() for name, value in values["headers"].items()}
        if not all(each.isascii() and each.isprintable() for header in values["headers"].items() for each in header):
            raise self.mistake("has a header with a line break or a character that is not ASCII.")
        return Expanded(ServerConfig.model_validate(values), secrets)

    def mistake(self, problem: str) -> UsageError:
        return mistake(self.file, [_section(_document(self.file)), self.name], problem)


def load_servers(home: Home, project: Path) -> tuple[dict[str, Entry], list[str]]:
    """The servers by name, the project's over the user's, and what was wrong with any file."""
    entries, problems = dict[str, Entry](), list[str]()
    try:
        files = trust.settings_files(home, project, FILE)
    except UsageError as error:
        files, problems = trust.settings_files(home, None, FILE), [str(error)]
    for file in files:
        try:
            entries |= {name: Entry(name, file, each) for name, each in read_json(file, McpFile).servers.items()}
        except UsageError as error:
            problems.append(str(error))
    return dict(sorted(entries.items())), problems


def enabled_servers(home: Home, project: Path) -> dict[str, Entry]:
    """By their handles."""
    entries, _ = load_servers(home, project)
    return {handle_of(name): entry for name, entry in entries.items() if not entry.config.disabled}


def handle_of(name: str) -> str:
    """A name as it is typed after a `/` or an `@`."""
    return re.sub(r"[^\w.-]", "_", name)


def names_in(home: Home, project: Path) -> list[str]:
    """The servers of the project's own file, trusted or not."""
    file = trust.project_file(home, project, FILE)
    return list(read_json(file, McpFile).servers) if file else []


@contextmanager
def editing(home: Home, project: Path | None) -> Generator[tuple[Path, dict[str, Any]]]:
    """Yields the project's file, or else the user's, with its servers as written. Saves them, and keeps all else."""
    from filelock import FileLock

    file = project / trust.FOLDER / FILE if project else home.root / FILE
    with FileLock(private_dir(home.run) / "mcp.lock", mode=0o600):
        before = trust.contents(home, project) if project else {}
        if file.exists():
            read_json(file, McpFile)  # a file with a mistake in it is never written over
        document = _document(file)
        yield file, document.setdefault(_section(document), {})
        text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
        try:
            write_private(file.resolve(), text.encode(errors="backslashreplace"), sync=True)
        except OSError as error:
            raise UsageError(printable(f"Cannot write {file}: {error.strerror}.")) from None
        # The user's own edit needs no `vamp trust`, but it never extends trust to what was there before.
        if project and before in ({}, trust.trusted_contents(home, project)):
            trust.trust(home, project, before | {k: v for k, v in trust.contents(home, project).items() if k == FILE})


def _document(file: Path) -> dict[str, Any]:
    return dict(json.loads(read_text(file).strip() or "{}")) if file.exists() else {}


def _section(document: dict[str, Any]) -> str:
    return "mcpServers" if "mcpServers" in document else "servers"
