"""A step that searches 10,000 memories with the local embedding model, against a step that runs `true`."""

import asyncio
from itertools import cycle, product

from benchmarks.lsp import EMPTY, own_service, report, step_seconds
from vamp.activities.tools.memory.local import embed_locally
from vamp.activities.tools.memory.ranking import unit
from vamp.records.memories import Memories
from vamp.scripted import call
from vamp.settings.programs.embedding_model import MODEL

MEMORIES = 10_000
PARTS = ["billing", "search", "login", "checkout", "mail", "upload", "report", "admin", "chat", "export"]
FACTS = [
    "is deployed by hand on Fridays",
    "keeps its data in PostgreSQL",
    "has flaky integration tests",
    "retries a failed request three times",
    "is being rewritten in Go",
]


def main() -> None:
    sentences = [f"The {part} service {fact}" for part, fact in product(PARTS, FACTS)]
    # Embedding all 10,000 would take most of a minute, and a search costs the same whatever the vectors hold.
    vectors = unit(asyncio.run(embed_locally(sentences)))
    with own_service() as vamp:
        memories = Memories(vamp.home, vamp.cwd)
        without = step_seconds(vamp, EMPTY)
        saved = memories.save_all((f"{text} (case {n}).", []) for n, text in zip(range(MEMORIES), cycle(sentences)))
        stored = {memory.number: vector.tobytes() for memory, vector in zip(saved, cycle(vectors))}
        memories.put_vectors(f"{MODEL} {vectors.shape[1]}", stored)
        print(f"An empty step, with no memories: {without * 1000:.1f} ms")
        for what, query in (("a fifth", "when is billing deployed"), ("all", "when is the billing service deployed")):
            seconds = step_seconds(vamp, call("memory_search", query=query), "billing service is deployed")
            report(
                f"memory_search in {MEMORIES:,} memories, with a word that about {what} of them have", seconds, without
            )
        print(f"An empty step, with these memories: {step_seconds(vamp, EMPTY) * 1000:.1f} ms")


if __name__ == "__main__":
    main()
