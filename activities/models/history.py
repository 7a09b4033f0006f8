"""Folds of a branch's events that are kept between steps, so that a step pays only for what is new."""

from abc import ABC, abstractmethod
from collections import OrderedDict
from typing import cast

from vamp.activities.steps.session import Session
from vamp.activities.warm import Resource
from vamp.protocol.events import Event
from vamp.settings.home import Home

MOST_FOLDS = 64


class Fold(ABC):
    """Depends on the events alone: a worker that starts afresh arrives at the same."""

    count = 0
    last: Event | None = None

    @abstractmethod
    def add(self, event: Event) -> None: ...


class Folds(Resource):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._recent: OrderedDict[tuple[str, type[Fold]], Fold] = OrderedDict()

    def of[F: Fold](self, session: Session, kind: type[F]) -> F:
        events, fold = session.events, self._recent.pop((session.id, kind), None)
        # An event has one line of ancestors, so a fold holds for every branch that has its last event.
        if fold is None or not 0 < fold.count <= len(events) or events[fold.count - 1] is not fold.last:
            fold = kind()
        for event in events[fold.count :]:
            fold.add(event)
            fold.count, fold.last = fold.count + 1, event
        self._recent[session.id, kind] = fold
        if len(self._recent) > MOST_FOLDS:
            self._recent.popitem(last=False)
        return cast(F, fold)
