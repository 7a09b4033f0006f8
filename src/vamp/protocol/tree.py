"""A whole session in memory: its events, its branches and their states."""

from collections.abc import Sequence

from vamp.protocol import events as e
from vamp.protocol.parts import Spent
from vamp.protocol.state import State, Turn, last_turn_end


class Tree:
    def __init__(self, events: Sequence[e.Event] = ()) -> None:
        self.events: list[e.Event] = []
        self.by_uuid: dict[str, e.Event] = {}
        self.states: dict[int, State] = {}
        self.spent = Spent()  # on all branches, and by finished sub-agents: an undo refunds nothing
        self._paths: dict[int, list[e.Event]] = {}
        over_at = last_turn_end(events)
        for event in events:
            self.add(event, over_at=over_at)

    @property
    def start(self) -> e.SessionStart:
        start = self.events[0].data
        assert isinstance(start, e.SessionStart)
        return start

    @property
    def seq(self) -> int:
        return self.events[-1].seq if self.events else 0

    @property
    def current(self) -> int:
        return self.events[-1].branch

    @property
    def state(self) -> State:
        return self.states[self.current]

    @property
    def turn(self) -> Turn | None:
        return self.state.turn if self.events else None

    def add(self, event: e.Event, *, over_at: int = 0) -> None:
        self.events.append(event)
        self.by_uuid[event.uuid] = event
        match event.data:
            case e.SessionStart(options=options) | e.Fork(options=options):
                self.states[event.branch] = State(options=options)
            case e.AssistantMessage(usage=usage):
                self.spent = self.spent.plus(usage, steps=1)
            case e.Compaction(usage=usage) | e.Billed(usage=usage):
                self.spent = self.spent.plus(usage)
            case e.ToolResult(details=details) if details.spent:
                self.spent = self.spent.plus(details.spent, details.spent.steps)
        if event.branch not in self.states:
            self.states[event.branch] = State(options=self.start.options)
        self.states[event.branch].apply(event, over_at=over_at)
        if isinstance(event.data, e.Jump):
            self._paths.pop(event.branch, None)
        elif event.branch in self._paths:
            self._paths[event.branch].append(event)

    def path(self, branch: int | None = None) -> list[e.Event]:
        """A branch's story, oldest first, with what it shares with its ancestors. Don't change the list."""
        if not self.events:
            return []
        branch = branch or self.current
        if branch not in self._paths:
            self._paths[branch] = self.path_to(self.states[branch].head)
        return self._paths[branch]

    def path_to(self, leaf: str | None) -> list[e.Event]:
        path = []
        event = self.by_uuid.get(leaf or "")
        while event:
            path.append(event)
            event = self._parent(event)
        return path[::-1]

    def after(self, seq: int) -> list[e.Event]:
        first = len(self.events)
        while first and self.events[first - 1].seq > seq:
            first -= 1
        return self.events[first:]

    def _parent(self, event: e.Event) -> e.Event | None:
        if event.parent is None or event.parent in self.by_uuid:
            return self.by_uuid.get(event.parent or "")
        # The parent's line is damaged beyond repair: the story goes on across the hole.
        earlier = (each for each in reversed(self.events) if each.seq < event.seq and each.branch <= event.branch)
        return next(earlier, None)
