"""A worker's parts, for tests of one effect."""

from uuid import uuid7

from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.steps.host import Host
from vamp.activities.steps.session import Session
from vamp.protocol.events import Draft, SessionStart
from vamp.protocol.options import Options


class NoWorkflows:
    async def history(self, session):
        return []

    def review(self, log):
        pass

    def environment(self, session):
        return {}


def new_host(home):
    return Host(home, NoWorkflows())


async def new_session(home, workspace, env, **options):
    log = SessionLog(home, str(uuid7()))
    start = SessionStart(model="main", options=Options(cwd=str(workspace), **options))
    await log.append(1, Draft.of(str(uuid7()), start))
    return Session(new_host(home), log, log.tree.state, env)


async def next_worker(session):
    await session.host.close()
    session.host = new_host(session.host.home)
