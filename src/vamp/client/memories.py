"""A project's memories. Only a search by meaning needs the service."""

from pathlib import Path

from vamp.client.service import Service
from vamp.protocol.memory import SearchMemories
from vamp.records.memories import Memories, Memory

__all__ = ["Memory", "ProjectMemories"]


class ProjectMemories(Memories):
    def __init__(self, service: Service, cwd: Path | str) -> None:
        super().__init__(service.home, Path(cwd))
        self._service, self._cwd = service, str(cwd)

    def search(self, query: str) -> tuple[list[Memory], str]:
        """Best first, and a note if the search could not go by meaning."""
        if not self.stamp():
            return [], ""
        found = self._service.call(SearchMemories(cwd=self._cwd, query=query))
        why = found["keywords_only"]
        return self.get(found["numbers"]), why and f"Searched by keyword only, because {why}."

    def forget(self, ids: list[str]) -> list[Memory]:
        """One wrong id, and none is deleted."""
        doomed = {memory.number: memory for memory in map(self.find, ids)}
        for number in doomed:
            self.delete(number)
        return list(doomed.values())
