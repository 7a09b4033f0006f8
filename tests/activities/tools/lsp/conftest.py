import pytest

from tests.activities.tools.lsp.samples import SAMPLES
from vamp.settings.programs.language_servers import find_server, language_named


@pytest.fixture
async def project(session, workspace, monkeypatch):
    """Gives a function that writes a language's sample. Its real server gets all the time that it needs."""
    monkeypatch.setattr("vamp.activities.tools.lsp.edits.LAST_SECONDS", 120)
    fault = await session.host.sandboxes.chooser.fault("os", session.sandbox.setup)

    def write(name):
        if fault:
            pytest.skip(fault)
        if not find_server(language_named(name), session.env["PATH"]):
            pytest.skip(f"No server for {name}: run `vamp lsp install {name}`")
        for file, text in SAMPLES[name].files.items():
            (workspace / file).write_text(text)
        return SAMPLES[name]

    return write


@pytest.fixture
def no_servers(monkeypatch):
    monkeypatch.setattr("vamp.activities.tools.lsp.launch.find_server", lambda *_: None)
