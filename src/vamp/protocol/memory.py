"""What clients ask of the service, about memories. They list, add and delete in the store themselves."""

from typing import TypedDict

from vamp.protocol.requests import Inquiry


class Matches(TypedDict):
    numbers: list[int]  # of the memories, best first
    keywords_only: str  # why the search could not go by meaning, if it couldn't


class SearchMemories(Inquiry[Matches]):
    op = "search_memories"
    query: str
