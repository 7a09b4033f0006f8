import json
import zlib

import pytest
import yaml

from vamp.activities.tools.memory import local
from vamp.records.memories import Memories
from vamp.scripted import Raw
from vamp.settings.programs.embedding_model import is_downloaded

NOTES = {
    "deploy": "Releases go out with `make ship`, which pushes the image to staging first.",
    "database": "The app stores its data in PostgreSQL 16; migrations are written with Alembic.",
    "style": "The user prefers tabs over spaces and short functions.",
    "tests": "Run the unit tests with `pytest -q`; the integration suite needs Redis.",
}


@pytest.fixture
def memories(session):
    return Memories(session.home, session.site.project)


@pytest.fixture
def saved(memories):
    return {name: memories.save(content) for name, content in NOTES.items()}


@pytest.fixture
async def local_model(monkeypatch):
    """The real one. Tests wait for it to load, however busy the machine."""
    if not is_downloaded():
        pytest.skip("The local embedding model is not downloaded: run `vamp memory install`")
    monkeypatch.setattr("vamp.activities.tools.memory.recall.RECALL_SECONDS", 120)
    await local.embed_locally(["ready"])


@pytest.fixture
def remote_model(session, model, monkeypatch):
    """Gives a function that configures an embedding model, served on loopback behind LiteLLM."""
    monkeypatch.setattr("vamp.activities.tools.memory.recall.RECALL_SECONDS", 120)
    monkeypatch.setattr("vamp.activities.tools.builtin.memory_search.SEARCH_SECONDS", 120)
    model.script = embeddings

    def configure(name="small"):
        entry = {"model": f"openai/{name}", "api_base": model.url, "api_key_env": "SCRIPTED_KEY"}
        settings = {"models": {"vectors": entry}, "memory": {"embedding_model": "vectors"}}
        session.home.config.write_text(yaml.safe_dump(settings))
        vars(session).pop("config", None)

    configure()
    return configure


def embeddings(request):
    """Counts of words, in which `rollout` means `releases`. All cosines are high, as with some real models."""
    size = {"small": 256, "large": 512}[request.body["model"]]
    data = []
    for index, text in enumerate(request.body["input"]):
        vector = [0.0] * size
        for word in (words := text.lower().replace("rollout", "releases").split()):
            vector[1 + zlib.crc32(word.encode()) % (size - 1)] += len(words) ** -0.5
        vector[0] = 2.0
        data.append({"object": "embedding", "index": index, "embedding": vector})
    usage = {"prompt_tokens": 1, "total_tokens": 1}
    body = {"object": "list", "data": data, "model": request.body["model"], "usage": usage}
    return Raw(json.dumps(body).encode(), headers={"content-type": "application/json"})
