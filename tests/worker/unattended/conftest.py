import pytest

from tests.support.driver import Vamp, stop_service
from tests.worker.unattended.support import git


@pytest.fixture(scope="session")
def fragile_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("fragile")
    yield home
    stop_service(home)


@pytest.fixture
def vamp(fragile_home, workspace, model):
    """The tests here share one service, which any of them may kill."""
    driver = Vamp(fragile_home, workspace, model)
    yield driver
    driver.close()


@pytest.fixture
def repository(workspace):
    (workspace / "answer.txt").write_text("wrong\n")
    git(workspace, "init", "-q", "-b", "main")
    git(workspace, "add", ".")
    git(workspace, "commit", "-qm", "Start")
    return workspace
