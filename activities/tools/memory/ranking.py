"""The arithmetic of hybrid search. It imports numpy, so import it only when there are memories to rank."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

VECTOR_WEIGHT, KEYWORD_WEIGHT = 0.7, 0.3

Floats = NDArray[np.float32]


def unit(vectors: Sequence[Sequence[float]]) -> Floats:
    rows = np.asarray(vectors, np.float32)
    scaled: Floats = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return scaled


def min_max(scores: Floats) -> Floats:
    """Where all scores are the same, each is the best, unless it is no score at all."""
    low, high = scores.min(), scores.max()
    return ((scores - low) / (high - low) if high > low else scores > 0).astype(np.float32)


def hybrid(similarity: Floats, keyword: Floats) -> Floats:
    return (VECTOR_WEIGHT * min_max(similarity) + KEYWORD_WEIGHT * min_max(keyword)).astype(np.float32)


class Vectors:
    """One model's unit vectors of a project's memories, and of a few sentences that have nothing to do with them."""

    def __init__(self, stored: dict[int, bytes], unrelated: Floats) -> None:
        self._numbers = list(stored)
        self._rows = {number: row for row, number in enumerate(stored)}
        self._matrix = np.frombuffer(b"".join(stored.values()), np.float32).reshape(-1, unrelated.shape[1])
        self._unrelated = unrelated

    def rank(self, query: Floats, matches: dict[int, float], closeness: float, most: int) -> list[int]:
        """The best memories among those that are this close to the query, or half as close and share a word.

        Normalized scores cannot tell that nothing fits, and each model has its own range of cosines. So closeness
        runs from 0, as far as unrelated text, to 1, the query itself.
        """
        if not self._numbers:
            return []
        similarity = np.einsum("ij,j->i", self._matrix, query)  # `@` would wake a pool of threads, for no gain
        keyword = np.zeros_like(similarity)
        for number in matches.keys() & self._rows.keys():
            keyword[self._rows[number]] = matches[number]
        floor = float((self._unrelated @ query).mean())
        needed = floor + (1 - floor) * np.where(keyword > 0, closeness / 2, closeness)
        rows = np.flatnonzero(similarity >= needed)
        best = rows[np.argsort(-hybrid(similarity, keyword)[rows], kind="stable")[:most]]
        return [self._numbers[row] for row in best]
