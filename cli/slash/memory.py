from rich.text import Text

from vamp.cli.render.memories import NONE_FOUND, NONE_SAVED, lines
from vamp.cli.render.text import clean
from vamp.cli.slash.registry import View, command, one_of
from vamp.client import Session
from vamp.client.memories import ProjectMemories
from vamp.protocol.errors import UsageError


@command("memory", "[search TEXT|add TEXT|delete ID]", one_of("list", "search", "add", "delete"))
def memory(session: Session, view: View, argument: str) -> None:
    """List, search, add or delete this project's memories."""
    view.print(Text(clean(answer(ProjectMemories(session.service, session.cwd), argument))))


def answer(memories: ProjectMemories, argument: str) -> str:
    match argument.split(maxsplit=1):
        case [] | ["list"]:
            return lines(memories.newest()) or NONE_SAVED
        case ["search", query]:
            found, note = memories.search(query)
            return f"{lines(found) or NONE_FOUND}\n{note}".rstrip()
        case ["add", text]:
            return f"Saved {memories.save(text)}"
        case ["delete", ids]:
            return lines(memories.forget(ids.split()), "Deleted ")
    raise UsageError("Use /memory, /memory search TEXT, /memory add TEXT or /memory delete ID.")
