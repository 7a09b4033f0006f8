"""Listings, made from a session's tree."""

from vamp.protocol import events as e
from vamp.protocol.listings import Approval, Branch, Summary
from vamp.protocol.parts import Spent
from vamp.protocol.tree import Tree

PREVIEW_LENGTH = 80


def one_line(text: str, length: int = PREVIEW_LENGTH) -> str:
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def user_messages(events: list[e.Event]) -> list[tuple[e.Event, e.UserMessage]]:
    return [(event, event.data) for event in events if isinstance(event.data, e.UserMessage)]


def last_answer(path: list[e.Event]) -> str:
    """The model's last words since the user's."""
    said = (event.data for event in reversed(path) if isinstance(event.data, e.AssistantMessage | e.UserMessage))
    last = next(said, None)
    return last.content if isinstance(last, e.AssistantMessage) else ""


def turn_starts(path: list[e.Event]) -> list[e.Event]:
    """The user messages that began a turn, and didn't steer one. A turn has its first message's uuid."""
    starts, in_turn = [], False
    for event in path:
        if isinstance(event.data, e.UserMessage) and not in_turn:
            starts.append(event)
            in_turn = True
        elif isinstance(event.data, e.TurnEnd | e.Jump):
            in_turn = False
    return starts


def latest_turn(path: list[e.Event]) -> list[e.Event]:
    """From the message that began the last turn. The first turn comes with what opened the session."""
    last = max((index for index, event in enumerate(path) if event.type == "user_message"), default=None)
    if last is None:
        return []
    return path[max((index + 1 for index in range(last) if path[index].type == "turn_end"), default=0) :]


class TurnCost:
    """What the running turn's model calls have cost, or the last one's. Give it a branch's events in order."""

    def __init__(self) -> None:
        self.spent, self._running = Spent(), False

    def take(self, data: e.Data) -> None:
        match data:
            case e.UserMessage() if not self._running:
                self.spent, self._running = Spent(), True
            case e.AssistantMessage(usage=usage):
                self.spent = self.spent.plus(usage, steps=1)
            case e.Compaction(usage=usage) | e.Billed(usage=usage) if self._running:
                self.spent = self.spent.plus(usage)
            case e.TurnEnd():
                self._running = False


def approval_of(session: str, request: e.InterruptRequest) -> Approval:
    asked = request.payload
    return Approval(
        id=request.id,
        session=session,
        kind=request.kind,
        tool=asked.tool,
        args=asked.args,
        summary=asked.summary,
        why=asked.why,
        diff=asked.diff,
    )


def summary_of(tree: Tree) -> Summary:
    first, state = tree.events[0], tree.state
    request = state.turn and state.turn.approval
    prompt = next((event.data.content for event in tree.events if isinstance(event.data, e.UserMessage)), "")
    return Summary(
        id=first.session,
        status=state.status,
        cwd=state.options.cwd,
        preview=one_line(prompt),
        created=first.timestamp.isoformat(),
        updated=tree.events[-1].timestamp.isoformat(),
        parent=tree.start.parent,
        approval=approval_of(first.session, request) if request else None,
    )


def branches_of(tree: Tree) -> list[Branch]:
    forked_from = {
        event.branch: tree.by_uuid[event.data.from_head].branch
        for event in tree.events
        if isinstance(event.data, e.Fork) and event.data.from_head in tree.by_uuid
    }
    leaves = [(state.head or "", forked_from.get(number)) for number, state in sorted(tree.states.items())]
    leaves += [(leaf, tree.by_uuid[leaf].branch) for leaf in _undone(tree)]
    return [
        Branch(
            number=number,
            leaf=leaf,
            preview=one_line(messages[-1][1].content) if (messages := user_messages(tree.path_to(leaf))) else "",
            current=number == tree.current,
            parent=parent,
            undone=number not in tree.states,
        )
        for number, (leaf, parent) in enumerate(leaves, 1)
    ]


def _undone(tree: Tree) -> list[str]:
    """The last events of the stories that undos have left, unless a branch or another of them holds as much."""
    leaves = [event.data.from_head for event in tree.events if isinstance(event.data, e.Undo)]
    if not leaves:
        return []
    turns = {leaf: [event.uuid for event in turn_starts(tree.path_to(leaf))] for leaf in leaves}
    held = {event.uuid for number in tree.states for event in turn_starts(tree.path(number))}
    held |= {turn for story in turns.values() for turn in story[:-1]}
    return list({story[-1]: leaf for leaf, story in turns.items() if story[-1] not in held}.values())
