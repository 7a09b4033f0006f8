"""What the model must be told before its next reply. It is recorded, so that the prompt only ever grows."""

import os
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote_from_bytes, unquote_to_bytes

from vamp.activities.models.history import Fold
from vamp.activities.models.inputs import Situation, ToolSpec
from vamp.activities.models.prompt.instructions import folders_on_the_way, instructions_in, standing_folders
from vamp.activities.models.prompt.system import change_of, sections_of, system_prompt
from vamp.activities.models.prompt.tools import KnownTools, definition, server_sections
from vamp.protocol import events as e
from vamp.protocol.base import stable_id
from vamp.settings.extensions import persona
from vamp.settings.home import Home

SOURCE = "instructions"
NO_FILE = "none"


class Told(Fold):
    """A prompt's basis ends with its keys: `version:folder` for instructions, `section=version` for the rest."""

    def __init__(self) -> None:
        self.basis = ""
        self.versions: dict[Path, str] = {}
        self.sections: dict[str, str] = {}
        self.tools = KnownTools([])
        self.touched: set[str] = set()  # paths that the agent has worked on, and whose folders are yet to be looked at
        self._calls: dict[str, list[object]] = {}

    def add(self, event: e.Event) -> None:
        match event.data:
            case e.SystemPrompt(basis=basis, tools=tools):
                self.basis, *keys = basis.split(" ")
                self.versions, self.sections, self.tools = _versions(keys), _sections(keys), KnownTools(tools)
            case e.Reminder(source="prompt", keys=keys):
                self.sections |= _sections(keys)
            case e.Reminder(source="tools") as reminder:
                self.tools.add(reminder)
            case e.Reminder(source=source, keys=keys) if source == SOURCE:
                self.versions |= _versions(keys)
            case e.Compaction():
                self.basis = ""
            case e.UserMessage(attachments=attachments):
                self.touched.update(file.path for file in attachments)
            case e.AssistantMessage(tool_calls=calls):
                self._calls = {call.id: [call.args.get("path"), call.args.get("cwd")] for call in calls}
            case e.ToolResult(status="success") as result:
                paths = (*self._calls.get(result.tool_call_id, ()), *result.details.seen)
                self.touched.update(path for path in paths if isinstance(path, str))


def preamble(
    told: Told, home: Home, situation: Situation, tools: list[ToolSpec], notice: Callable[[str], None]
) -> list[e.Data]:
    """Empty when there is nothing new."""
    workspace = situation.workspace
    standing = standing_folders(home.root, workspace)
    worked_in = folders_on_the_way(situation, [*told.touched, *map(str, told.versions.keys() - standing.keys())])
    folders = standing | {folder: worked_in[folder] for folder in sorted(worked_in) if folder not in standing}
    texts = {
        folder: text for folder, root in folders.items() if (text := instructions_in(folder, root, workspace, notice))
    }
    sections = sections_of(situation) | server_sections(tools)
    basis = stable_id("prefix", situation.persona)
    if basis != told.basis or not told.tools.hold_for(tools):
        keys = [*(_key(folder, text) for folder, text in texts.items()), *map(_section_key, sections.items())]
        if situation.persona:
            sections["role"] = persona(home, situation.project, situation.persona)
        content = system_prompt(sections, situation.sub_agent, list(texts.values()))
        return [e.SystemPrompt(content=content, basis=" ".join([basis, *keys]), tools=list(map(definition, tools)))]
    news: list[e.Data] = [
        _reminder(folder, texts.get(folder), known=folder in told.versions)
        for folder in texts | told.versions
        if _version(texts.get(folder)) != told.versions.get(folder, NO_FILE)
    ]
    if not news:  # until then, the caller may have failed to record them
        told.touched.clear()
    return [*news, *filter(None, [_changes(sections, told), told.tools.news(tools)])]


def _changes(sections: dict[str, str], told: Told) -> e.Reminder | None:
    changed = [each for each in sections.items() if _section_key(each) != f"{each[0]}={told.sections.get(each[0])}"]
    content = "\n\n".join(change_of(name, text) for name, text in changed)
    return e.Reminder(content=content, source="prompt", keys=list(map(_section_key, changed))) if changed else None


def _section_key(section: tuple[str, str]) -> str:
    name, text = section
    return f"{name}={'' if name.startswith('server') else _version(text)}"  # a server's name says which text it is


def _sections(keys: list[str]) -> dict[str, str]:
    return dict(key.split("=") for key in keys if "=" in key)


def _reminder(folder: Path, text: str | None, known: bool) -> e.Reminder:
    if text is None:
        content = f"The instructions file of {os.fsencode(folder).decode(errors='replace')} is gone, and its rules too."
    elif known:
        content = f"These instructions have changed. Follow this version:\n\n{text}"
    else:
        content = f"Follow these instructions for work in their folder:\n\n{text}"
    return e.Reminder(content=content, source=SOURCE, keys=[_key(folder, text)])


def _version(text: str | None) -> str:
    return stable_id(text)[:13] if text else NO_FILE


def _key(folder: Path, text: str | None) -> str:
    return f"{_version(text)}:{quote_from_bytes(bytes(folder))}"


def _versions(keys: list[str]) -> dict[Path, str]:
    pairs = (key.partition(":") for key in keys if ":" in key)
    return {Path(os.fsdecode(unquote_to_bytes(folder))): version for version, _, folder in pairs}
