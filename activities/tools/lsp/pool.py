"""The warm servers: one for each language and workspace."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, cast

from vamp.activities.sandbox.commands import Sandbox
from vamp.activities.tools.lsp.launch import Launch, identity, plan_launch, trusted
from vamp.activities.tools.lsp.review import Review
from vamp.activities.tools.lsp.source import Crashed, Unavailable
from vamp.activities.workspace.files.paths import Workspace
from vamp.settings.programs.languages import Language, language_of

if TYPE_CHECKING:
    from vamp.activities.tools.lsp.server import Server

IDLE_SECONDS = 600
START_SECONDS = 60
CALL_SECONDS = 90
RETRY_SECONDS = 60  # how long a server that would not start is left alone
MOST_SERVERS = 8


class Slot:
    """One server's life, as a task: a caller who is cancelled takes nothing down."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.lock = asyncio.Lock()  # a call sets the server's open files, and relies on them until it ends
        self.used = time.monotonic()
        self.server: Server | None = None
        self.failure = ""  # why it did not start
        self.reviews: dict[str, Review] = {}  # by session, for the length of a turn
        self.started = asyncio.Event()
        self._retiring = False
        self._life = asyncio.create_task(self._live())

    @property
    def running(self) -> Server | None:
        return self.server if self.server and not (self._retiring or self.server.connection.ended.is_set()) else None

    @property
    def spent(self) -> bool:
        if self.failure:
            return time.monotonic() - self.used > RETRY_SECONDS
        return self.started.is_set() and not self.running

    async def retire(self) -> None:
        if not self._retiring:
            self._retiring = True
            self._life.cancel()
        await asyncio.wait([self._life])
        self.started.set()

    async def _live(self) -> None:
        server: Server | None = None
        try:
            module = await asyncio.to_thread(import_module, "vamp.activities.tools.lsp.server")
            server = cast("Server", module.Server(self.launch))
            async with asyncio.timeout(START_SECONDS):
                await server.start()
            self.server, self.used = server, time.monotonic()
            self.started.set()
            while (left := self.used + IDLE_SECONDS - time.monotonic()) > 0 or self.lock.locked():
                await server.until(lambda: False, max(left, 1))
        except Exception as error:
            if not self.server:
                silence = f"{self.launch.name} did not start in {START_SECONDS} s"
                self.failure, self.used = str(error) or silence, time.monotonic()
        finally:
            self._retiring = True
            self.started.set()
            for review in self.reviews.values():
                if review.check:
                    review.check.cancel()
            if server:
                await server.connection.close()


class Pool:
    def __init__(self) -> None:
        self.slots: dict[object, Slot] = {}
        self.changing = asyncio.Lock()

    async def drop(self, key: object) -> None:
        if slot := self.slots.pop(key, None):
            await slot.retire()

    async def close(self) -> None:
        await asyncio.gather(*map(self.drop, list(self.slots)))

    def reviews(self, session: str) -> dict[Slot, Review]:
        return {slot: slot.reviews[session] for slot in self.slots.values() if session in slot.reviews}

    async def make_room(self) -> None:
        idle = [key for key, slot in self.slots.items() if slot.started.is_set() and not slot.lock.locked()]
        idle.sort(key=lambda key: (bool(self.slots[key].running), self.slots[key].used))
        for key in idle[: max(len(self.slots) + 1 - MOST_SERVERS, 0)]:
            await self.drop(key)


@dataclass(frozen=True)
class Languages:
    """The language servers, as one session uses them."""

    pool: Pool
    workspace: Workspace
    sandbox: Sandbox
    era: Callable[[], object]  # stays the same while the session does nothing but read

    @property
    def session(self) -> str:
        return self.workspace.site.session

    @property
    def reviews(self) -> dict[Slot, Review]:
        return self.pool.reviews(self.session)

    def warm(self, path: Path) -> Slot | None:
        if not self.pool.slots or not (language := language_of(path)) or not self.workspace.is_inside(path):
            return None
        slot = self.pool.slots.get(identity(self.sandbox.setup, language, self.workspace.root_of(path)))
        return slot if slot and slot.running else None

    async def call[T](self, path: Path, work: Callable[[Server], Awaitable[T]]) -> T:
        """Runs `work` on the file's server, which is up to date with the disk. One that crashes gets a second try."""
        if not (language := language_of(path)):
            raise Unavailable(f"vamp knows no language server for {path.suffix or path.name} files")
        root = self.workspace.root_of(path)
        try:
            return await self._call(await self.ready(language, root), work)
        except Crashed:
            return await self._call(await self.ready(language, root), work)

    async def ready(self, language: Language, root: Path, *, afresh: bool = False) -> Slot:
        pool, key = self.pool, identity(self.sandbox.setup, language, root)
        async with pool.changing:
            slot = pool.slots.get(key)
            if afresh or slot is None or slot.spent or not (slot.launch.confined or await trusted(self.workspace.site)):
                await pool.drop(key)
                launch = await plan_launch(self.workspace, self.sandbox, language, root)
                await pool.make_room()
                slot = pool.slots[key] = Slot(launch)
        await slot.started.wait()
        if slot.failure:
            raise Unavailable(slot.failure)
        return slot

    async def _call[T](self, slot: Slot, work: Callable[[Server], Awaitable[T]]) -> T:
        async with slot.lock:
            if not (server := slot.running):
                raise Crashed(f"{slot.launch.name} has stopped")
            try:
                async with asyncio.timeout(CALL_SECONDS):
                    await server.documents.refresh(self.workspace, self.era())
                    return await work(server)
            except TimeoutError:
                if not server.busy:  # it hangs, and the next call gets another
                    await slot.retire()
                raise Unavailable(f"{server.name} gave no answer in {CALL_SECONDS} s") from None
            finally:
                slot.used = time.monotonic()
