"""Folds of a branch's events that are kept between steps, so that a step pays only for what is new."""

from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Sequence
from typing import cast

from vamp.protocol.events import Event

MOST_FOLDS = 64


class Fold(ABC):
    """Depends on the events alone: a worker that starts afresh arrives at the same."""

    count = 0
    last: Event | None = None

    @abstractmethod
    def add(self, event: Event) -> None: ...


class Folds:
    def __init__(self) -> None:
        self._recent: OrderedDict[tuple[str, type[Fold]], Fold] = OrderedDict()

    def of[F: Fold](self, session: str, events: Sequence[Event], kind: type[F]) -> F:
        fold = self._recent.pop((session, kind), None)
        # An event has one line of ancestors, so a fold holds for every branch that has its last event.
        if fold is None or not 0 < fold.count <= len(events) or events[fold.count - 1] is not fold.last:
            fold = kind()
        for event in events[fold.count :]:
            fold.add(event)
            fold.count, fold.last = fold.count + 1, event
        self._recent[session, kind] = fold
        if len(self._recent) > MOST_FOLDS:
            self._recent.popitem(last=False)
        return cast(F, fold)
