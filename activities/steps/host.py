"""All the sessions of one worker."""

from vamp.activities.base.log.logs import Logs
from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.models.models import Models
from vamp.activities.steps.batches.ledger import Ledger
from vamp.activities.steps.engine import Engine
from vamp.activities.steps.running import Running
from vamp.activities.steps.session import Session
from vamp.activities.warm import Resource, Warm
from vamp.protocol.errors import VampError
from vamp.settings.home import Home


class Host(Resource):
    """An effect that reaches beyond its own session finds this in `session.warm`."""

    def __init__(self, home: Home, engine: Engine) -> None:
        super().__init__(home)
        self.engine = engine
        self.logs = Logs(home, engine)
        self.running = Running()
        self.warm = Warm(home, self)
        self.models = Models(home)
        self.ledger = Ledger(home)
        self.errands: dict[str, VampError | None] = {}  # those that have been tried, and why any was refused

    async def close(self) -> None:
        await self.warm.close()
        await self.models.close()

    def session(self, log: SessionLog) -> Session:
        return Session(self.home, log, log.tree.state, self.warm, self.engine.environment(log.session))

    async def open(self, session: str) -> Session:
        return self.session(await self.logs.open(session))
