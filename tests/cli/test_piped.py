import pytest

from vamp.cli.plain.piped import MOST_BYTES, decode
from vamp.protocol.errors import UsageError

TEXT = "Die Größe der Straße ändert sich für alle Gäste.\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_is_read_as_it_was_saved(encoding):
    assert decode(TEXT.encode(encoding)) == TEXT


@pytest.mark.parametrize(
    ("content", "cause"),
    [(bytes(range(256)) * 8, "not text"), (b"a" * (MOST_BYTES + 1), "16 MB")],
    ids=["binary", "big"],
)
def test_what_is_not_a_prompt_is_refused(content, cause):
    with pytest.raises(UsageError, match=cause):
        decode(content)
