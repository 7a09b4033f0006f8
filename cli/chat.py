"""One session, as an interface holds it. Its methods block, and it imports nothing slow until it must."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from vamp.cli.remote import call_aloud
from vamp.cli.service import Service, new_id, new_request
from vamp.records.sessions import find_session, read_tree
from vamp.settings.service.cluster import on_cluster

if TYPE_CHECKING:
    from vamp.cli.follower import Follower
    from vamp.protocol.events import Event
    from vamp.protocol.requests import Description
    from vamp.protocol.tree import Tree

Line = dict[str, Any]
EACH_TURN = ("max_steps", "until")


class Sent(NamedTuple):
    id: str  # the uuid of the message's event
    seq: int  # all that it brings about comes after this event
    notices: list[str]


class Chat:
    """A new one exists only here until its first message. Flags travel with the next request that takes them."""

    def __init__(self, flags: dict[str, Any] | None = None, service: Service | None = None) -> None:
        self.service = service or Service()
        self.session = new_id()
        self.started = False
        self.host: str | None = None  # where it runs, if on another machine
        self.cwd: str = new_request("")["cwd"]
        self.flags = dict(flags or {})
        self.notices: list[str] = []  # from opening it
        self.images: list[str] = []  # go with the next message
        self._follower: Follower | None = None
        self._last_read: tuple[int, Tree] | None = None
        self._fetched: list[Event] = []  # from its host

    @classmethod
    def resume(
        cls, prefix: str, flags: dict[str, Any] | None = None, service: Service | None = None, *, move: bool = True
    ) -> Chat:
        """With `move`, a session whose folder is gone goes on in the current one."""
        chat = cls(flags, service)
        chat.session, chat.started = resolve(chat.service, prefix), True
        opened = call_aloud(chat.service, "open", session=chat.session, move=move)
        chat.session, chat.host, chat.notices = opened["session"], opened.get("host"), opened["notices"]
        return chat

    def fresh(self) -> Chat:
        """An empty session with this one's settings."""
        kept = {"model", "config", "persona", "sandbox", "add_dirs", "policy", "budget"}
        chat = Chat(self.describe().options.model_dump(include=kept, exclude_none=True) | self.flags, self.service)
        chat.cwd, chat.host = self.cwd, self.host
        return chat

    def call(self, op: str, **fields: Any) -> Any:
        return self.service.call(op, session=self.session, **self._where(), **fields)

    def send(self, text: str, piped: str = "") -> Sent:
        images, self.images = self.images, []  # one that is refused must not hold up every later message
        return self._begin("send", text=text, piped=piped, images=images)

    def spawn(self, task: str) -> Sent:
        return self._begin("spawn", task=task)

    def shell(self, command: str) -> str:
        return str(self._with_flags("shell", command=command, new=not self.started))

    def configure(self, **flags: Any) -> None:
        """A value that the service refuses changes nothing."""
        if self.started:
            self.call("configure", flags=self.flags | flags)
            self._flags_arrived()
        else:
            self.service.call("describe", flags=self.flags | flags, **self._where())
            self.flags |= flags

    def inspect(self, op: str) -> Any:
        """`describe`, `tools` or `config`, as they will be for the next message."""
        return self.service.call(op, session=self.session if self.started else None, flags=self.flags, **self._where())

    def describe(self) -> Description:
        described = self.inspect("describe")
        from vamp.protocol.requests import Description

        return Description.model_validate(described)

    def stop(self) -> bool:
        """Whether a turn was running."""
        exists = self.started or self.service.home.session_file(self.session).exists()  # a first `!command` runs
        return exists and bool(self.call("stop"))

    def answer(self, approval: str, approved: bool, reason: str | None = None, always: bool = False) -> None:
        self.service.call("answer", approval=approval, approved=approved, reason=reason, always=always)

    def tree(self) -> Tree:
        """The session as its file has it now. Empty before the first message."""
        from vamp.protocol.tree import Tree

        if self.started and self.host:
            from vamp.protocol.events import Event

            known = self._fetched
            news = self.call("events", after=known[-1].seq if known else 0)
            self._fetched = [*known, *map(Event.model_validate, news)]
            tree = Tree(self._fetched)
        else:
            tree = self._read() if self.started else Tree()
        if tree.events:
            self.cwd = tree.state.options.cwd
        return tree

    def path(self) -> list[Event]:
        """The current branch's events."""
        return self.tree().path() if self.started else []

    def own_tree(self) -> Tree:
        """One that the caller may add events to."""
        tree, self._last_read = self.tree(), None
        return tree

    def _read(self) -> Tree:
        file = self.service.home.session_file(self.session)
        size = file.stat().st_size if file.exists() else -1
        if self._last_read is None or self._last_read[0] != size:  # the file only grows
            self._last_read = size, read_tree(self.service.home, self.session)
        return self._last_read[1]

    def mode(self) -> str:
        return self.flags.get("mode") or (self.tree().state.progress.mode if self.started else "normal")

    def watch(self, receive: Callable[[Line], None], after: int = 0) -> None:
        """Has a thread hand `receive` each line of `Follower`, from the moment that the session exists."""
        from vamp.cli.follower import Follower

        self.unwatch()
        self._follower = Follower(self.service.home, self.session, after, receive)
        if self.started:
            self._follower.start()

    def unwatch(self) -> None:
        if self._follower:
            self._follower.close()
        self._follower = None

    def _where(self) -> dict[str, str]:
        return ({} if self.started else {"cwd": self.cwd}) | ({"host": self.host} if self.host else {})

    def _begin(self, op: str, **fields: Any) -> Sent:
        request = new_id()
        accepted = self._with_flags(op, id=request, new=not self.started, **fields)
        return Sent(request, accepted["seq"], accepted["notices"])

    def _with_flags(self, op: str, **fields: Any) -> Any:
        result = self.call(op, flags=self.flags, **fields)
        self.started = True
        self._flags_arrived()
        return result

    def _flags_arrived(self) -> None:
        """The session has them now. Sent again, they would undo what happens next, such as a plan's approval."""
        self.flags = {name: value for name, value in self.flags.items() if name in EACH_TURN}
        if self._follower:
            self._follower.start()


def resolve(service: Service, prefix: str) -> str:
    """A whole id goes to the service as it is, since history may hold a session that has no file."""
    if on_cluster(service.home):  # and so does a prefix, which may be of another host's
        return prefix
    return (
        prefix.lower() if len(prefix) == len(new_id()) and os.sep not in prefix else find_session(service.home, prefix)
    )
