import os

import pytest

from tests.activities.sandbox.support import need_docker
from vamp.activities.sandbox.choice import os_fault
from vamp.activities.sandbox.commands import discard_sandboxes


@pytest.fixture
async def backend(request, session, tmp_path):
    """Puts the session on a back end, for a user whose home is the test's own."""
    if request.param == "docker":
        need_docker()
    elif request.param == "os" and (fault := await os_fault(session)):
        pytest.skip(fault)
    (home := tmp_path.resolve() / "user").mkdir()
    session.env |= {"HOME": str(home)} | {name: os.environ[name] for name in {"VAMP_SANDBOX_BASE"} & {*os.environ}}
    session.options.sandbox = request.param
    yield request.param
    await discard_sandboxes(session)
    await session.warm.close()
