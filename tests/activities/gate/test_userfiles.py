import os
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.activities.gate.files import put
from vamp.protocol.config import Config
from vamp.protocol.errors import UsageError
from vamp.settings.extensions import FrontMatter
from vamp.settings.userfiles import read_json, read_markdown, read_yaml

KEY = "sk-proj-9fK2mQ7xT4vB8nL1cD5h"


def failure(read, path):
    with pytest.raises(UsageError) as raised:
        read(path, Config)
    assert str(raised.value).isprintable()
    return str(raised.value).removeprefix(str(path))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_files_read_the_same_however_they_are_saved(tmp_path, encoding, newline):
    def saved(name, text):
        (tmp_path / name).write_text(text, encoding=encoding, newline=newline)
        return tmp_path / name

    assert read_yaml(saved("a.yaml", "\nworktree:\n  setup: café\n"), Config).worktree.setup == "café"
    assert read_json(saved("a.json", '{\n\t"worktree": {"setup": "café"}\n}'), Config).worktree.setup == "café"
    about, text = read_markdown(saved("a.md", "---\nname: café\n---\none\ntwo\n"), FrontMatter)
    assert (about.name, text) == ("café", "one\ntwo")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("models:\n  a:\n    modle: x", ", line 3: `models.a.modle` is not a known key. Did you mean `model`?"),
        ("\nSandbox: {}", ", line 2: `Sandbox` is not a known key. Did you mean `sandbox`?"),
        ("temporal:\n  tls:\n    crt: a", ", line 3: `temporal.tls.crt` is not a known key. Did you mean `cert`?"),
        ("sandbox:\n  backend: dokcer", ", line 2: `sandbox.backend` has an unknown value. Did you mean `docker`?"),
        ("limits:\n  max_steps: 0", ", line 2: `limits.max_steps` should be greater than 0."),
        ("models:\n  a: {}", ", line 2: `models.a.model` is missing."),
        ("limits: {}\n\nlimits: {}", ", line 3: `limits` appears twice, first on line 1."),
        ("limits:\n\tmax_steps: 1", ", line 2: not valid YAML: indent with spaces, not tabs."),
        ("- a", ", line 1: the file should hold keys and values."),
        ("a: 1\nb: \x1b[2J", ", line 2: a control character is not allowed."),
        ("a: 2024-13-45", ": a date, number or tagged value cannot be read. Put it in quotes."),
        ("a: &a [*a]", ": the file has more than 100,000 values."),
        ("- " * 2000, ": the values are nested too deeply."),
        ("#" * 2**21, ": the file is larger than 1 MB."),
    ],
    ids=lambda text: text[:24],
)
def test_a_yaml_mistake_is_one_line(tmp_path, text, message):
    assert failure(read_yaml, put(tmp_path / "a.yaml", text)) == message


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ('{\n\t"limits": {\n\t\t"max_step": 1}}', ["line 3", "Did you mean `max_steps`?"]),
        ('{"limits": {},\n"limits": {}}', ["line 2", "`limits` appears twice"]),
        ('{"limits": {},}', ["line 1", "comma"]),
        ("{\n// note\n}", ["line 2", "JSON has no comments"]),
        ("\n", ["the file is empty"]),
        ("[" * 200_000, ["nested too deeply"]),
    ],
    ids=range(6),
)
def test_a_json_mistake_is_one_line(tmp_path, text, parts):
    message = failure(read_json, put(tmp_path / "a.json", text))
    assert all(part in message for part in parts), message


@pytest.mark.parametrize(
    "text",
    [
        "api_key: {}",
        "models: {{a: {{model: b, api_key:{}}}}}",
        "limits: {}",
        "sandbox: {{backend: {}}}",
        "a: *{}",
        "a: '{}",
    ],
)
def test_a_secret_is_never_echoed(tmp_path, text):
    assert KEY[-12:] not in failure(read_yaml, put(tmp_path / "a.yaml", text.format(KEY)))


def test_what_is_not_a_text_file_is_named(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "latin").write_bytes(b"a: 1\n# caf\xe9\n")
    assert "not a regular file" in failure(read_yaml, tmp_path / "pipe")
    assert "line 2: the text is not Unicode" in failure(read_yaml, tmp_path / "latin")
    assert "No such file" in failure(read_yaml, tmp_path / "missing")


@pytest.mark.parametrize("text", ["", "# only a comment\n", "sandbox:\n  # timeout: 5\n"])
def test_an_empty_file_or_section_means_the_defaults(tmp_path, text):
    assert read_yaml(put(tmp_path / "a.yaml", text), Config) == Config()


def test_a_change_is_seen_at_once(tmp_path):
    for steps in range(1, 10):
        path = put(tmp_path / "a.json", {"limits": {"max_steps": steps}})
        assert read_json(path, Config).limits.max_steps == steps


@pytest.mark.parametrize(
    ("head", "description"),
    [
        ("description: Use when: it breaks\nargument-hint: [a] [b]", "Use when: it breaks"),
        ("Description: 'quoted'", "quoted"),
        ("description: >-\n  two\n  lines", "two lines"),
        ("description: two\n  lines", "two lines"),
    ],
)
def test_front_matter_as_people_write_it(tmp_path, head, description):
    about, text = read_markdown(put(tmp_path / "a.md", f"---\n{head}\n---\nBody\n---\nMore"), FrontMatter)
    assert (about.description, text) == (description, "Body\n---\nMore")


PIECES = [
    *"{}[]:,-?&*!|>'\"#\n\t ",
    "limits",
    "models",
    ": ",
    "1",
    "<<",
    "!!int ",
    "!!set ",
    "!!binary ",
    "---\n",
    "\\ud800",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_read_or_refused_in_words(tmp_path_factory, text):
    path = put(tmp_path_factory.getbasetemp() / "any-text", text)
    for read in (read_json, read_yaml):
        with suppress(UsageError):
            assert isinstance(read(path, Config), Config)
