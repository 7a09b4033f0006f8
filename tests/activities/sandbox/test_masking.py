import pytest

from tests.activities.gate.files import put
from tests.support.calls import use
from vamp.activities.base.results import Output
from vamp.activities.steps.masking import masked
from vamp.activities.tools.builtin import read_file, ripgrep_search
from vamp.activities.workspace.files.reading import PAGE

SECRET = "made-up-value-of-some-length-1"


@pytest.mark.parametrize(
    ("tool", "args", "width"),
    [(ripgrep_search, {"query": "start"}, ripgrep_search.MOST_WIDTH), (read_file, {}, PAGE - len("1\t"))],
)
async def test_a_long_line_that_is_cut_inside_a_secret_shows_none_of_it(session, workspace, tool, args, width):
    put(workspace / ".env", f"KEY={SECRET}\n")
    put(workspace / "out.log", "start".ljust(width - len(SECRET) + 1, ".") + f"{SECRET} and more\n")
    output = await use(session, tool.TOOL, path="out.log", **args)
    assert SECRET[:-1] in output.content and SECRET not in output.content
    content = masked(output, await session.sandbox.mask()).content
    assert "made-up" not in content and f".{'*' * (len(SECRET) - 1)}" in content


async def test_a_line_that_only_starts_as_a_secret_does_is_left(session, workspace):
    put(workspace / ".env", f"KEY={SECRET}\nDB_PASSWORD=postgres\n")
    text = "DB_PASSWORD=\n[db]\nhand made\n[other]"
    assert masked(Output(content=text), await session.sandbox.mask()).content == text


async def test_a_password_in_a_variables_url_is_a_secret(session):
    session.env |= {"DATABASE_URL": f"postgres://me:{SECRET}@db.example/app", "CACHE": "redis://:postgres@localhost"}
    content = masked(Output(content=f"postgres refused {SECRET}"), await session.sandbox.mask()).content
    assert content.startswith(f"postgres refused {'*' * len(SECRET)}")
