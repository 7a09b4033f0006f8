import os

import pytest
from hypothesis import settings

from tests.support.driver import Vamp, stop_service, user_env
from tests.support.hosts import new_session
from vamp.protocol.listings import UNFINISHED
from vamp.records.sessions import list_sessions
from vamp.scripted import ScriptedModel
from vamp.settings.home import Home

# Tests start vamp thousands of times, and each start would compile its source anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def workspace(tmp_path):
    (folder := tmp_path.resolve() / "workspace").mkdir()
    return folder


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    yield home
    stop_service(home)


@pytest.fixture
def vamp(shared_home, workspace, model):
    """The command, on a service that tests share. Leave no settings file in its home but config.yaml."""
    driver = Vamp(shared_home, workspace, model)
    yield driver
    for summary in list_sessions(driver.home):  # one that went on would talk to the next test's model
        if summary["status"] in UNFINISHED and not summary["parent"]:
            driver("stop", summary["id"], cwd=shared_home)
    driver.close()


@pytest.fixture
def own_vamp(tmp_path, workspace, model):
    """The command, with a home and a service of its own to kill. A start costs seconds: use it sparingly."""
    driver = Vamp(tmp_path / "home", workspace, model)
    yield driver
    try:
        driver.close()
    finally:
        stop_service(driver.home.root)


@pytest.fixture
async def session(tmp_path, workspace, monkeypatch):
    """What an activity gets, for tests of one effect. `session.options` may be changed."""
    home = Home(tmp_path / "home")
    home.create()
    env = user_env(home.root)
    monkeypatch.setitem(os.environ, "XDG_DATA_HOME", env["XDG_DATA_HOME"])
    made = await new_session(home, workspace, env)
    yield made
    await made.host.close()
