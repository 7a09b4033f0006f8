import pytest

from tests.support.calls import use
from vamp.activities.tools.registry import builtin_tools


@pytest.fixture
def tool(session):
    """Runs a built-in tool by its name."""
    tools = {each.name: each for each in builtin_tools()}
    return lambda name, /, **args: use(session, tools[name], **args)
