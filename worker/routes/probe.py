"""The request that tries a model."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from vamp.activities.base.journal import Operation
from vamp.activities.base.log.feed import Feed
from vamp.activities.models.access import Access
from vamp.activities.models.probe import probe
from vamp.activities.steps.model import dialogue_of
from vamp.protocol.probe import Probe, Report
from vamp.protocol.requests import new_id
from vamp.records.blobs import Blobs
from vamp.settings.home import Home
from vamp.worker.routes.about import foreseen
from vamp.worker.routes.table import Connection, route


@route
async def probe_model(request: Probe, connection: Connection) -> Report:
    dialogue, id = dialogue_of(await foreseen(request, connection)), new_id()
    with TemporaryDirectory(prefix="vamp-probe-") as folder:
        blobs, journal = Blobs(Home(Path(folder)), id), Operation(Path(folder), id)
        apart = replace(dialogue, session=id, blobs=blobs, journal=journal, feed=Feed())
        access = Access(connection.sessions.home.root)  # its own, so that no remembered key stands in for today's
        try:
            return await probe(access, apart)
        finally:
            await access.close()
