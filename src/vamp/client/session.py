"""One session, as a client holds it."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self, Unpack, cast

from vamp.client.follower import Follower
from vamp.client.service import Service
from vamp.client.turn import Result, Turn
from vamp.protocol import requests as r
from vamp.protocol.errors import UsageError
from vamp.protocol.flags import Flags, Mode
from vamp.protocol.jobs import ListJobs
from vamp.protocol.listings import Approval, Tool
from vamp.protocol.offers import ListOffers, Offer
from vamp.settings.service.cluster import on_cluster

if TYPE_CHECKING:
    from vamp.protocol.config import Config
    from vamp.protocol.events import Compaction, Event
    from vamp.protocol.live import Update
    from vamp.protocol.replies import Description, Forked
    from vamp.protocol.tree import Tree

EACH_TURN = ("max_steps", "until")


class Sent(NamedTuple):
    id: str  # the uuid of the message's event
    seq: int  # all that it brings about comes after this event
    notices: list[str]


class Session:
    """With no `id` it is new, and exists only here until its first message. Flags travel with the next one."""

    def __init__(self, service: Service, flags: Flags | None = None, id: str | None = None) -> None:
        self.service, self.flags = service, _checked(flags or Flags()).copy()
        self.id, self.started = (r.new_id(), False) if id is None else (id, True)
        self.host: str | None = None  # where it runs, if on another machine
        self.cwd = service.cwd
        self.notices: list[str] = []  # from opening it
        self.images: list[str] = []  # go with the next message
        self._sent: Sent | None = None
        self._follower: Follower | None = None
        self._last_read: tuple[int, Tree] | None = None
        self._fetched: list[Event] = []  # from its host

    def open(self, *, move: bool = False) -> Self:
        """Finds it, and has its turn go on. With `move`, one whose folder is gone goes on in the client's."""
        opened = self.service.call(r.Open(session=self.resolve(), move=move))
        self.id, self.host, self.notices = opened.session, opened.host, opened.notices
        return self

    def resolve(self) -> str:
        """A whole id is left to the service, since history may hold a session that has no file."""
        if not on_cluster(self.service.home):  # and so is a prefix, which may be of another host's
            whole = len(self.id) == len(r.new_id()) and os.sep not in self.id
            self.id = self.id.lower() if whole else self.service.stored.find(self.id)
        return self.id

    def fresh(self) -> Session:
        """An empty session with this one's settings."""
        kept = {"model", "effort", "tier", "config", "persona", "sandbox", "add_dirs", "allow_home", "policy", "budget"}
        settings = cast(Flags, self.describe().options.model_dump(include=kept, exclude_none=True))
        session = Session(self.service, settings | self.flags)
        session.cwd, session.host = self.cwd, self.host
        return session

    def send(self, text: str, piped: str = "") -> Sent:
        """Starts a turn, or steers the running one. An `@path` attaches a file, except in `piped`."""
        images, self.images = self.images, []  # one that is refused must not hold up every later message
        return self._begin(r.Send(session=self.id, text=text, piped=piped, images=images))

    def spawn(self, task: str) -> Sent:
        return self._begin(r.Spawn(session=self.id, task=task))

    def shell(self, command: str) -> str:
        return self._with_flags(r.Shell(session=self.id, command=command))

    def configure(self, **flags: Unpack[Flags]) -> None:
        """A value that the service refuses changes nothing."""
        _checked(flags)
        if self.started:
            self._call(r.Configure(session=self.id, flags=self.flags | flags))
            self._flags_arrived()
        else:
            self._call(r.Describe(flags=self.flags | flags))
            self.flags |= flags

    def stop(self) -> bool | None:
        """Whether a turn was running. None if the stop waits for a host that is away."""
        exists = self.started or self.service.home.session_file(self.id).exists()  # a first `!command` runs
        return exists and self._call(r.Stop(session=self.id))

    def approve(self, approval: str, *, always: bool = False) -> Approval:
        return self.answer(approval, True, always=always)

    def deny(self, approval: str, reason: str | None = None) -> Approval:
        return self.answer(approval, False, reason)

    def answer(self, approval: str, approved: bool, reason: str | None = None, always: bool = False) -> Approval:
        return self.service.call(r.Answer(approval=approval, approved=approved, reason=reason, always=always))

    def fork(self, at: int, *, files: bool = False, worktree: bool = False) -> Forked:
        return self._call(r.Fork(session=self.id, at=at, files=files, worktree=worktree))

    def switch(self, branch: int, *, files: bool = False) -> list[str]:
        """Gives notices."""
        return self._call(r.Switch(session=self.id, branch=branch, files=files)).notices

    def compact(self, keep: int | None = None, focus: str = "") -> Compaction:
        return self._call(r.Compact(session=self.id, keep=keep, focus=focus))

    def undo(self, to: int | None = None, *, keep: Sequence[str] = ()) -> str:
        """Goes back before user message `to`, by default the last turn's. The paths in `keep` stay as they are."""
        paths = [os.path.normpath(os.path.join(self.service.cwd, each)) for each in keep]
        return self._call(r.Undo(session=self.id, to=to, keep=paths))

    def preview_undo(self, to: int | None = None) -> list[str]:
        """The files that `undo` would change and that no edit tool had changed: a command's work, or the user's."""
        return self._call(r.PreviewUndo(session=self.id, to=to))

    def redo(self) -> str:
        return self._call(r.Redo(session=self.id))

    def diff(self) -> str:
        return self._call(r.Diff(session=self.id)) if self.started else ""

    def delete(self) -> str:
        return self._call(r.Delete(session=self.id))

    def jobs(self) -> list[str]:
        return self._call(ListJobs(session=self.id))

    def describe(self) -> Description:
        """This and the next two: as it will be for the next message."""
        return self._inquire(r.Describe)

    def tools(self) -> list[Tool]:
        return self._inquire(r.ListTools)

    def config(self) -> Config:
        return self._inquire(r.ShowConfig)

    def offers(self, *, wait: bool = True) -> list[Offer]:
        """MCP servers' prompts and resources. `send` takes them as `/name arguments` and as `@name`."""
        return self._call(ListOffers(session=self.id if self.started else None, flags=self.flags, wait=wait))

    def mode(self) -> Mode:
        return self.flags.get("mode") or (self.tree().state.progress.mode if self.started else "normal")

    def turn(self) -> Turn:
        """That of the last message sent from here, or else the latest."""
        if sent := self._sent:
            return Turn(self.id, self.service.follow(self.id, sent.seq), message=sent.id)
        from vamp.protocol.views import latest_turn

        tree = self.tree()
        news = self.service.follow(self.id, tree.seq) if tree.turn else None
        return Turn(self.id, news, past=latest_turn(tree.path()))

    def events(self) -> Iterator[Event]:
        """The turn's, from its start to its end, as they come."""
        return self.turn().events()

    def result(self) -> Result:
        """Waits for the turn's end, however long an approval takes."""
        return self.turn().result()

    def tree(self) -> Tree:
        """The whole session as it is now. Empty before the first message."""
        from vamp.protocol.tree import Tree

        if self.started and self.host:
            known = self._fetched
            self._fetched = known + self._call(r.ListEvents(session=self.id, after=known[-1].seq if known else 0))
            tree = Tree(self._fetched)
        else:
            tree = self._read() if self.started else Tree()
        if tree.events:
            self.cwd = tree.state.options.cwd
        return tree

    def own_tree(self) -> Tree:
        """One that the caller may add events to."""
        tree, self._last_read = self.tree(), None
        return tree

    def watch(self, receive: Callable[[Update], None], after: int = 0) -> None:
        """Has a thread hand `receive` each update, through all turns, from the moment that the session exists."""
        self.unwatch()
        self._follower = Follower(self.service.follow(self.id, after), receive)
        if self.started:
            self._follower.start()

    def unwatch(self) -> None:
        if self._follower:
            self._follower.close()
        self._follower = None

    def _read(self) -> Tree:
        file = self.service.home.session_file(self.id)
        size = file.stat().st_size if file.exists() else -1
        if self._last_read is None or self._last_read[0] != size:  # the file only grows
            self._last_read = size, self.service.stored.tree(self.id)
        return self._last_read[1]

    def _call[Reply](self, request: r.Request[Reply]) -> Reply:
        request.cwd, request.host = "" if self.started else self.cwd, self.host
        return self.service.call(request)

    def _inquire[Reply](self, kind: type[r.Inquiry[Reply]]) -> Reply:
        return self._call(kind(session=self.id if self.started else None, flags=self.flags))

    def _begin(self, request: r.Opening[r.Accepted]) -> Sent:
        accepted = self._with_flags(request)
        self.id, self._sent = accepted.session, (sent := Sent(request.id, accepted.seq, accepted.notices))
        return sent

    def _with_flags[Reply](self, request: r.Opening[Reply]) -> Reply:
        request.new, request.flags = not self.started, self.flags
        reply = self._call(request)
        self.started = True
        self._flags_arrived()
        return reply

    def _flags_arrived(self) -> None:
        """The session has them now. Sent again, they would undo what happens next, such as a plan's approval."""
        self.flags = cast(Flags, {name: value for name, value in self.flags.items() if name in EACH_TURN})
        if self._follower:
            self._follower.start()


def _checked(flags: Flags) -> Flags:
    """The service would skip a misspelt one, and run with no budget, say."""
    if unknown := flags.keys() - Flags.__optional_keys__:
        raise UsageError(f"There is no flag {min(unknown)!r}. These exist: {', '.join(Flags.__annotations__)}.")
    return flags
