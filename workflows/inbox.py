from collections.abc import Callable, Iterable

from vamp.protocol.signals import Signal


class Inbox:
    """Signals that have not been acted on, oldest first."""

    def __init__(self, signals: Iterable[Signal]) -> None:
        self.signals = {signal.id: signal for signal in signals}

    def __bool__(self) -> bool:
        return bool(self.signals)

    def put(self, signal: Signal) -> None:
        self.signals.setdefault(signal.id, signal)

    def remove(self, signal: Signal) -> None:
        self.signals.pop(signal.id, None)

    def oldest(self) -> Signal | None:
        return next(iter(self.signals.values()), None)

    def all[S](self, kind: type[S]) -> list[S]:
        return [signal for signal in self.signals.values() if isinstance(signal, kind)]

    def first[S](self, kind: type[S], where: Callable[[S], bool] = lambda _: True) -> S | None:
        return next(filter(where, self.all(kind)), None)
