import os

import pytest

from tests.activities.sandbox.support import need_docker


@pytest.fixture
async def backend(request, session, tmp_path):
    """Puts the session on a back end, for a user whose home is the test's own."""
    if request.param == "docker":
        need_docker()
    elif request.param == "os" and (fault := await session.host.sandboxes.chooser.fault("os", session.sandbox.setup)):
        pytest.skip(fault)
    (home := tmp_path.resolve() / "user").mkdir()
    session.env |= {"HOME": str(home)} | {name: os.environ[name] for name in {"VAMP_SANDBOX_BASE"} & {*os.environ}}
    session.options.sandbox = request.param
    yield request.param
    await session.host.sandboxes.discard(session.site)
    await session.host.close()
