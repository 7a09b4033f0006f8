import pytest

from tests.workflows.stage import Stage


@pytest.fixture
async def stage(monkeypatch):
    stage = Stage(monkeypatch)
    yield stage
    await stage.close()
