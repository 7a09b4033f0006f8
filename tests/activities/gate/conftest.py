import pytest

from vamp.settings.home import Home


@pytest.fixture
def home(tmp_path):
    (home := Home(tmp_path / "home")).create()
    return home
