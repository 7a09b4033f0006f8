from functools import partial

import pytest

from tests.cli.tui.scenes import scene
from vamp.settings.home import Home


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def show(home):
    return partial(scene, home)


@pytest.fixture
def quiet(monkeypatch):
    """Sets how long a pause in typing must be, so that no test depends on how fast it runs."""
    return partial(monkeypatch.setattr, "vamp.cli.tui.approval.QUIET_SECONDS")
