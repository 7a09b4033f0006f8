"""`vamp run` reads a plain line without Typer, and must read it as Typer would."""

import inspect

import typer
from hypothesis import example, given
from hypothesis import strategies as st

from vamp.cli.commands.run import app
from vamp.cli.flags import session_flags
from vamp.cli.parameters import read_plain
from vamp.cli.run import run

COMMAND = typer.main.get_command(app)
DECLARED = {**inspect.signature(session_flags).parameters, **inspect.signature(run).parameters}
ANNOTATIONS = {name: parameter.annotation for name, parameter in DECLARED.items()}
SPELLINGS = [spelling for parameter in COMMAND.params for spelling in parameter.opts if spelling.startswith("-")]
TEXTS = ["fix it", "", "os", "OS", "3", ".", "-", "--", "-yd", "--model=a", "--help", "--nothing", "None"]


@given(st.lists(st.sampled_from(SPELLINGS) | st.sampled_from(TEXTS), max_size=5))
@example(["-m", "a", "fix it", "--model", "b"])
@example(["--until", "--yes", "fix it"])
def test_a_plain_line_means_what_typer_takes_it_for(words):
    if (values := read_plain(words, ANNOTATIONS)) is not None:
        theirs = COMMAND.make_context("run", list(words)).params
        changed = {name: value for name, value in theirs.items() if name in DECLARED and value not in (None, False, ())}
        assert {"prompt": ""} | values == changed


def test_the_usual_line_is_plain_and_one_that_needs_checking_is_not():
    words = ["fix it", "-y", "--sandbox", "os", "--until", "pytest -q"]
    assert read_plain(words, ANNOTATIONS) == {"prompt": "fix it", "yes": True, "sandbox": "os", "until": "pytest -q"}
    for rest in (["--sandbox", "moon"], ["--max-steps", "3"], ["--config", "x"], ["--model"], ["twice"], ["--help"]):
        assert read_plain(["fix it", *rest], ANNOTATIONS) is None


def test_run_sends_its_message_without_a_slow_import(vamp):
    vamp("service", "start")
    vamp.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = {line.split()[-1] for line in vamp("run", "hello", "--detach").stderr.splitlines()}
    assert "vamp.cli.run" in imported
    assert not imported & {"typer", "rich", "pydantic", "inspect", "asyncio"}
