"""What clients ask of the service, about memories. They list, add and delete in the store themselves."""

from vamp.protocol.requests import Describe


class SearchMemories(Describe):
    """Gives `{memories: [[the fields of a Memory]], keywords_only: why, or ""}`."""

    op = "search_memories"
    query: str
