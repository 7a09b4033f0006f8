from docs.generate import key_rows, pages
from vamp.protocol.config import Config


def test_the_reference_pages_match_the_code():
    stale = [path.name for path, text in pages().items() if path.read_text() != text]
    assert not stale, "Run: uv run python docs/generate.py"


def test_every_configuration_key_is_explained():
    assert [key for key, _, meaning in key_rows(Config) if not meaning] == []
