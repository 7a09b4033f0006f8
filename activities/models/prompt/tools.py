"""What the model is told of its tools."""

from vamp.activities.models.inputs import Json, ToolSpec
from vamp.protocol.base import stable_id
from vamp.protocol.events import Reminder


class KnownTools:
    """A tool's definition stays as it was first sent. The rest of its story is told in words."""

    def __init__(self, definitions: list[Json]) -> None:
        self.schemas = {tool["name"]: tool["parameters"] for tool in definitions}
        self.descriptions = {tool["name"]: tool["description"] for tool in definitions}  # of those on offer

    def add(self, reminder: Reminder) -> None:
        self.schemas |= {tool["name"]: tool["parameters"] for tool in reminder.tools}
        for name, told, description in (key.partition("\n") for key in reminder.keys):
            if told:
                self.descriptions[name] = description
            else:
                self.descriptions.pop(name, None)

    def hold_for(self, tools: list[ToolSpec]) -> bool:
        """A tool that takes other arguments than it did needs a new prefix."""
        return all(self.schemas.get(tool.name, tool.schema) == tool.schema for tool in tools)

    def news(self, tools: list[ToolSpec]) -> Reminder | None:
        changed = [tool for tool in tools if self.descriptions.get(tool.name) != tool.description]
        gone = sorted(self.descriptions.keys() - {tool.name for tool in tools})
        if not (changed or gone):
            return None
        added = [tool for tool in changed if tool.name not in self.schemas]
        lines = [
            f"New tools: {', '.join(tool.name for tool in added)}." if added else "",
            *(f"You can use {tool.name}, as follows: {tool.description}" for tool in changed if tool not in added),
            f"These tools are no longer available: {', '.join(gone)}." if gone else "",
        ]
        keys = [*(f"{tool.name}\n{tool.description}" for tool in changed), *gone]
        content = "\n\n".join(filter(None, lines))
        return Reminder(content=content, source="tools", keys=keys, tools=list(map(definition, added)))


def definition(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "parameters": tool.schema}


def server_sections(tools: list[ToolSpec]) -> dict[str, str]:
    """Each server's instructions, once."""
    served: dict[str, str] = {}
    for tool in tools:
        if tool.instructions:
            served.setdefault(tool.instructions, tool.name)
    return {
        f"server-{stable_id(text)[:8]}": f"The server behind {name} says of its tools:\n<server>\n{text}\n</server>"
        for text, name in served.items()
    }
