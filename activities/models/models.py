"""The way into this package."""

from vamp.activities.models.access import Access
from vamp.activities.models.call import Caller
from vamp.activities.models.compaction import compact
from vamp.activities.models.conversation import Conversation
from vamp.activities.models.embedding import embed
from vamp.activities.models.history import Folds
from vamp.activities.models.inputs import Bill, Dialogue, Env, Situation, ToolSpec
from vamp.activities.models.prompt.preamble import Told, preamble
from vamp.activities.models.reply import renew, reply
from vamp.protocol import events as e
from vamp.protocol.config import Config
from vamp.protocol.parts import Cache
from vamp.settings.home import Home


class Models:
    """One a worker. What it keeps between steps only saves time."""

    def __init__(self, home: Home) -> None:
        self._home, self._access, self._folds = home, Access(home.root), Folds()
        self.keys = self._access.keys

    def preamble(self, dialogue: Dialogue, situation: Situation, tools: list[ToolSpec]) -> list[e.Data]:
        """What to record before the next reply is asked for. It is how the model learns of its tools, too."""
        told = self._folds.of(dialogue.session, dialogue.events, Told)
        return preamble(told, self._home, situation, tools, dialogue.feed.notice_once)

    async def reply(self, dialogue: Dialogue, fallback: int = 0) -> e.AssistantMessage:
        """From model number `fallback` of the chain. The caller records it. Raises `ModelError`."""
        return await reply(Caller(dialogue, self._access), self._conversation(dialogue), fallback)

    async def renew(self, dialogue: Dialogue, cache: Cache) -> e.Billed:
        """Keeps the latest reply's prompt in its provider's cache. The caller records it. Raises `ModelError`."""
        return await renew(Caller(dialogue, self._access), self._conversation(dialogue), cache)

    async def compact(
        self, dialogue: Dialogue, keep: int | None = None, focus: str = "", fallback: int = 0, *, forced: bool = False
    ) -> e.Compaction | None:
        """`forced` means that the context is too long as it is. None: the budget ran out."""
        return await compact(
            Caller(dialogue, self._access), self._conversation(dialogue), keep, focus, fallback, forced
        )

    async def embed(
        self, config: Config, env: Env, name: str, texts: list[str], bill: Bill | None = None
    ) -> list[list[float]]:
        """One vector a text, in order. `name` is from `models`, or LiteLLM's. Raises `ModelError`."""
        return await embed(self._access, config, env, name, texts, bill)

    async def close(self) -> None:
        await self._access.close()

    def _conversation(self, dialogue: Dialogue) -> Conversation:
        return self._folds.of(dialogue.session, dialogue.events, Conversation)
