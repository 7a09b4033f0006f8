"""What the worker keeps between steps, for all sessions."""

import logging

from vamp.activities.base.log.logs import Logs
from vamp.activities.models.models import Models
from vamp.activities.sandbox.commands import Sandboxes
from vamp.activities.steps.engine import Engine
from vamp.activities.steps.hold import Hold
from vamp.activities.steps.ledger import Ledger
from vamp.activities.steps.running import Running
from vamp.activities.tools.lsp.pool import Pool
from vamp.activities.tools.mcp.tools import McpTools
from vamp.activities.tools.memory.index import Index
from vamp.activities.tools.memory.recall import Recalls
from vamp.activities.workspace.checkpoints.resource import Checkpoints
from vamp.settings.home import Home


class Parts:
    def __init__(self, home: Home, engine: Engine) -> None:
        self.home, self.engine = home, engine
        self.logs = Logs(home, engine.history, engine.review)
        self.running = Running()
        self.hold = Hold(home)
        self.ledger = Ledger(home)
        self.models = Models(home)
        self.sandboxes = Sandboxes(self.models.keys)
        self.checkpoints = Checkpoints(home)
        self.language_servers = Pool()
        self.mcp = McpTools(home)
        self.index, self.recalls = Index(), Recalls()

    async def close(self) -> None:
        """The worker is leaving in good order. Another may follow it, and running commands must outlive both."""
        self.sandboxes.boxes.close()
        for part in (self.checkpoints, self.language_servers, self.mcp.servers, self.index, self.models):
            try:
                await part.close()
            except Exception:
                logging.getLogger(__name__).exception("%s failed to close", type(part).__name__)
