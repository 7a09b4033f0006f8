import pytest

from tests.cli.terminal import Pane
from tests.support.driver import Vamp, stop_service


@pytest.fixture
def offline(session, workspace, model):
    """The command, on the home of the `session` fixture. Whatever it runs must start no service."""
    driver = Vamp(session.home.root, workspace, model)
    yield driver
    driver.close()
    if driver.service:
        stop_service(driver.home.root)
        pytest.fail("It started the service.")


@pytest.fixture
def terminal(vamp):
    """Starts `vamp` with the given arguments on a terminal."""
    panes = []

    def start(*args, **size):
        panes.append(Pane(vamp, *args, **size))
        return panes[-1]

    yield start
    for pane in panes:
        pane.close()
