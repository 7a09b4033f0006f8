import asyncio
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Self

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output, ToolError
from vamp.activities.tools.tool import Arguments, Call, Situation, Tool
from vamp.activities.workspace.files.paths import Workspace
from vamp.protocol.errors import UsageError
from vamp.settings.extensions import Skill, skills
from vamp.settings.mistakes import suggestion
from vamp.settings.userfiles import read_text

MOST_FILES = 50


class LoadSkillArguments(Arguments):
    name: str
    file: str | None = None
    """One of the skill's other files."""


class LoadSkill(Tool[LoadSkillArguments]):
    name = "load_skill"
    description = "Load a skill's instructions. Do so before a task that the skill's description fits."
    arguments = LoadSkillArguments
    effect = "read"

    def __init__(self, listed: Sequence[Skill] = ()) -> None:
        self._listed = listed

    def fitted(self, situation: Situation) -> Self:
        return type(self)(skills(situation.site.home, situation.site.project, situation.notice))

    def offered(self, situation: Situation) -> bool:
        return bool(self._listed)

    def schema(self) -> dict[str, Any]:
        schema = super().schema()
        listing = "\n".join(f"{skill.name}: {skill.description}" for skill in self._listed)
        return schema | {"properties": schema["properties"] | {"name": {"type": "string", "description": listing}}}

    async def intent(self, args: LoadSkillArguments, call: Call) -> Intent:
        return Intent(reads=[_file(_skill(call.workspace, args.name), args.file)] if args.file else [])

    async def run(self, args: LoadSkillArguments, call: Call) -> Output:
        skill = _skill(call.workspace, args.name)
        try:
            return Output(content=await asyncio.to_thread(_content, skill, args.file))
        except UsageError as error:
            raise ToolError(str(error)) from None


def _skill(workspace: Workspace, name: str) -> Skill:
    known = {skill.name: skill for skill in skills(workspace.site.home, workspace.site.project, workspace.notice)}
    if name.lower() not in known:
        raise ToolError(f"There is no skill {name!r}. {suggestion(name, known)}")
    return known[name.lower()]


def _file(skill: Skill, name: str) -> Path:
    folder = skill.path.parent.resolve()
    if "\0" in name or not (path := (folder / name).resolve()).is_relative_to(folder):
        raise ToolError(f"{name!r} is outside the skill's folder.")
    return path


def _content(skill: Skill, file: str | None) -> str:
    if file:
        return read_text(_file(skill, file))
    folder = skill.path.parent
    others = (path for path in folder.rglob("[!.]*") if path.is_file() and path != skill.path)
    names = sorted(str(path.relative_to(folder)) for path in islice(others, MOST_FILES))
    return f"{skill.text}\n\nIts other files, in {folder}: {', '.join(names)}" if names else skill.text


TOOL = LoadSkill()
