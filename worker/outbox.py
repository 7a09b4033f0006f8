"""Signals that have not had their effect yet. They are kept on disk, because a workflow can be lost with its inbox."""

from contextlib import suppress

from pydantic import ValidationError

from vamp.protocol import signals as s
from vamp.protocol.tree import Tree
from vamp.settings.home import Home, write_private


def has_settled(signal: s.Signal, tree: Tree) -> bool:
    if not tree.events:  # it has not begun, or has been deleted
        return not (isinstance(signal, s.Message) and signal.drafts[0].type == "session_start")
    if isinstance(signal, s.Message | s.Configure):
        return signal.drafts[-1].uuid in tree.by_uuid
    turn = tree.turn
    if isinstance(signal, s.Answer):
        return not (turn and turn.approval and turn.approval.id == signal.approval)
    if isinstance(signal, s.Stop):
        return not (turn and turn.id == signal.turn)
    return tree.seq != signal.seq if isinstance(signal, s.Wake) else signal.is_stale(tree)


class Outbox:
    def __init__(self, home: Home) -> None:
        self._folder = home.root / "outbox"
        self.pending: dict[str, dict[str, s.Signal]] = {}
        for file in sorted(self._folder.glob("*.json"), key=lambda file: file.stat().st_mtime_ns):
            try:
                signal = s.Envelope.model_validate_json(file.read_bytes()).signal
                self.pending.setdefault(signal.session, {})[signal.id] = signal
            except ValidationError:
                file.unlink()

    def of(self, session: str) -> list[s.Signal]:
        return list(self.pending.get(session, {}).values())

    def add(self, signal: s.Signal) -> None:
        with suppress(OSError):  # on a full disk, a stop must still get through
            write_private(self._folder / f"{signal.id}.json", s.Envelope(signal=signal).model_dump_json().encode())
        self.pending.setdefault(signal.session, {})[signal.id] = signal

    def remove(self, signal: s.Signal) -> None:
        with suppress(KeyError, FileNotFoundError):
            del self.pending[signal.session][signal.id]
            if not self.pending[signal.session]:
                del self.pending[signal.session]
            (self._folder / f"{signal.id}.json").unlink()
