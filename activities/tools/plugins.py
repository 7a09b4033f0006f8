"""Makes a tool of each folder in plugins/."""

import asyncio
import json
import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output, ToolError
from vamp.activities.base.site import Site
from vamp.activities.sandbox.commands import Command
from vamp.activities.tools import builtin
from vamp.activities.tools.programs import PRELUDE, Seconds
from vamp.activities.tools.tool import Call, Tool
from vamp.protocol.base import Model
from vamp.protocol.config import Section
from vamp.protocol.errors import UsageError
from vamp.settings.mistakes import error_at
from vamp.settings.trust import settings_files
from vamp.settings.userfiles import mistake, read_json

# Standard output is the result. Standard error joins it only if the program fails.
SCRIPT = '{{ errors=$({program} 2>&1 >&3); }} 3>&1 || {{ status=$?; printf "\\n%s" "$errors"; exit $status; }}'


class Manifest(Section):
    name: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$")]
    description: str
    parameters: dict[str, Any] = {}
    timeout: Seconds = 120
    version: str | None = None


class AnyArguments(Model):
    model_config = ConfigDict(extra="allow")


class Plugin(Tool[AnyArguments]):
    arguments = AnyArguments
    effect = "write"  # it runs outside the sandbox, so plan mode could not keep it from writing
    repeatable = True

    def __init__(self, manifest: Manifest, program: Path) -> None:
        self.name, self.description = manifest.name, manifest.description
        self._manifest, self._program = manifest, program

    def schema(self) -> dict[str, Any]:
        return {"type": "object", "properties": {}} | self._manifest.parameters

    async def intent(self, args: AnyArguments, call: Call) -> Intent:
        await asyncio.to_thread(self._check, args.model_dump())
        return Intent(risk="it is a plugin, which runs outside the sandbox")

    async def run(self, args: AnyArguments, call: Call) -> Output:
        script = PRELUDE + SCRIPT.format(program=shlex.quote(str(self._program)))
        timeout = self._manifest.timeout
        command = Command(script, timeout=timeout, unsandboxed=True, stdin=json.dumps(args.model_dump()) + "\n")
        result = await call.sandbox.run(call.operation, command)
        content = result.output.strip()
        if not result.succeeded:
            content = f"The plugin {result.how_it_failed(timeout)}.\n{content}".strip()
        return Output(content=content or "(no output)", failed=not result.succeeded, truncated=result.truncated)

    def _check(self, args: dict[str, Any]) -> None:
        from jsonschema import Draft202012Validator, SchemaError, exceptions
        from referencing import Registry
        from referencing.exceptions import Unresolvable

        with self._program.open("rb") as file:
            first = file.readline(256)
        if first.startswith((b"\xef\xbb\xbf#!", b"#!")) and (first.endswith(b"\r\n") or first[0] != ord("#")):
            raise ToolError(f"{self._program} cannot start: save it with LF line ends and no byte order mark.")
        try:
            Draft202012Validator.check_schema(self.schema())
            validator = Draft202012Validator(self.schema(), registry=Registry())  # an empty one fetches nothing
            fault = exceptions.best_match(validator.iter_errors(args))
        except (SchemaError, Unresolvable) as error:
            problem = str(error).partition("\n")[0]
            raise ToolError(f"The `parameters` in {self._program.parent}/plugin.json are wrong: {problem}") from None
        if fault:
            raise ToolError(f"Invalid arguments at {fault.json_path}: {fault.message[:500]}")


def plugin_tools(site: Site, notice: Callable[[str], None]) -> list[Tool[Any]]:
    """The user's and the trusted project's, which win. A broken one costs a notice."""
    found: dict[str, Tool[Any]] = {}
    for root in settings_files(site.home, site.project, "plugins"):
        for folder in sorted(root.glob("[!._]*/")):
            try:
                plugin = _load(folder)
                found[plugin.name] = plugin
            except UsageError as error:
                notice(f"A plugin is left out. {error}")
    return list(found.values())


def _load(folder: Path) -> Plugin:
    manifest = read_json(file := folder / "plugin.json", Manifest)
    if manifest.name in builtin.NAMES or "__" in manifest.name:
        raise mistake(file, ["name"], "is a built-in tool's, or has the `__` of an MCP tool's. Choose another.")
    schema = manifest.parameters
    if schema and schema.get("type", "object" if "properties" in schema else None) != "object":
        raise mistake(file, ["parameters"], 'should be a JSON Schema: {"type": "object", "properties": {...}}.')
    programs = [path for path in sorted(folder.glob("run*")) if path.is_file() and os.access(path, os.X_OK)]
    if not programs:
        raise error_at(folder, None, "it has no executable file named run*. Add one, or `chmod +x` it.")
    return Plugin(manifest, programs[0])
