import io
import os
import re

import pytest
from PIL import Image

from tests.activities.workspace.support import git, put
from tests.support.calls import record
from vamp.activities.base.results import MOST_OUTPUT, ToolError
from vamp.activities.workspace.search.attachments import attach
from vamp.protocol.events import UserMessage


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "latin-1"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
async def test_a_file_reads_the_same_however_it_was_saved(tool, workspace, encoding, end):
    put(workspace, {"f": f"name = 'crème brûlée'{end}{end}print(name){end}".encode(encoding)})
    page, _, doubt = (await tool("read_file", path="f")).content.partition("\n[Shown as")
    assert page == "1\tname = 'crème brûlée'\n2\t\n3\tprint(name)"
    assert ("is a guess" in doubt) == (encoding in ("utf-16-be", "latin-1"))
    assert (await tool("read_file", path="f", start=2, end=2)).content.partition("\n[Shown as")[0] == "2\t"


async def test_pages_cover_a_file_exactly(tool, workspace):
    put(workspace, {"f": "".join(f"{'x' * (number % 90)}\n" for number in range(1, 3001))})
    rows, start = [], 1
    while (output := await tool("read_file", path="f", start=start)).truncated:
        *page, note = output.content.split("\n")
        rows, start = rows + page, int(re.search(r"start=(\d+)", note)[1])
        assert len(output.content) < MOST_OUTPUT
    assert rows + output.content.split("\n") == [f"{number}\t{'x' * (number % 90)}" for number in range(1, 3001)]
    assert "fewer than 3001 lines" in (await tool("read_file", path="f", start=3001)).content


async def test_huge_binary_and_special_files(tool, workspace):
    put(workspace, {"log": "line\n" * 300_000, "wide": "x" * 100_000, "a.zip": bytes(range(256)) * 4, "empty": ""})
    os.truncate(workspace / "log", 2 << 30)
    os.mkfifo(workspace / "pipe")
    assert (await tool("read_file", path="log", start=250_000)).content.endswith("start=252000]")
    assert "Line 1 is cut" in (await tool("read_file", path="wide")).content
    assert (await tool("read_file", path="a.zip")).content == "a.zip is a binary file (application/zip) of 1,024 bytes."
    assert "empty" in (await tool("read_file", path="empty")).content
    for path, cause in [("pipe", "not a regular file"), (".", "folder"), ("gone", "No such file.*file_search")]:
        with pytest.raises(ToolError, match=cause):
            await tool("read_file", path=path)
    with pytest.raises(ToolError, match="too large"):
        await tool("apply_search_replace", path="log", search="a", replace="b")


async def test_many_files_share_a_page(tool, workspace):
    put(workspace, {"big": "some words\n" * 9000, "small": "all of it", "big2": "more words\n" * 9000})
    output = await tool("read_many_files", paths=["big", "gone", "small", "big2"])
    assert MOST_OUTPUT * 0.9 < len(output.content) < MOST_OUTPUT
    assert all(part in output.content for part in ("1\tall of it", "No such file", "1\tmore words", "start="))
    assert len(output.details.seen) == 3


async def test_an_image_is_scaled(tool, session, workspace):
    Image.new("P", (4000, 1000)).save(workspace / "shot.PNG", "gif")
    (image,) = (await tool("read_file", path="shot.PNG")).details.images
    stored = Image.open(io.BytesIO(session.site.blobs.get(image.blob)))
    assert (stored.size, stored.get_format_mimetype()) == ((1568, 392), image.media_type)
    put(workspace, {"fake.png": "text"})
    with pytest.raises(ToolError, match="not an image"):
        await tool("read_file", path="fake.png")


PROJECT = {
    ".gitignore": "build/\n*.gen.py\n",
    ".env": "needle=secret\n",
    "build/out.py": "needle\n",
    "src/a.gen.py": "needle\n",
    "src/app.py": "x\r\nNeedle()\r\n",
    "src/deep/er/util.ts": "needle\n",
}


@pytest.mark.parametrize("in_repository", [False, True])
async def test_listings_and_searches_respect_ignore_files(tool, workspace, in_repository):
    put(workspace, PROJECT)
    (workspace / "nothing").mkdir()
    if in_repository:
        git(workspace, "init", "-q")
        put(workspace.parent, {".gitignore": "*\n"})
    tree = ".env\n.gitignore\nnothing/ (empty)\nsrc/ (2 files)\n  app.py\n  deep/ (1 file)"
    assert (await tool("list_dir")).content == tree
    for query in ("APP", "*.py", "src/**/*.py", "apq.py"):
        assert (await tool("file_search", query=query)).content.rpartition("names:\n")[2] == "src/app.py"
    assert (
        await tool("ripgrep_search", query="needle")
    ).content == "src/app.py:2:Needle()\nsrc/deep/er/util.ts:1:needle"
    for pattern in ("*.py", "src/*.{py,rs}", "!*.ts"):
        assert (await tool("ripgrep_search", query="needle", file_pattern=pattern)).content == "src/app.py:2:Needle()"


async def test_search_options(tool, workspace):
    put(workspace, PROJECT | {"many": "-hit\n" * 50, os.fsdecode(b"odd\xff:1"): b"caf\xe9 rare\n"})
    assert (await tool("ripgrep_search", query=r"\(\)$", is_regex=True)).content == "src/app.py:2:Needle()"
    assert (await tool("ripgrep_search", query="needle", path=".env")).content == ".env:1:needle=secret"
    assert (await tool("ripgrep_search", query="secret", file_pattern=".env")).content.startswith("No matches.")
    assert (await tool("ripgrep_search", query="rare")).content == "odd?:1:1:caf\ufffd rare"
    capped = await tool("ripgrep_search", query="-hit", max_matches=3)
    assert capped.truncated and capped.content.count("many:") == 3
    with pytest.raises(ToolError, match="unclosed group"):
        await tool("ripgrep_search", query="(", is_regex=True)


async def test_a_home_inside_the_workspace_stays_hidden(tool, session, workspace):
    session.options.cwd = str(workspace.parent)
    put(session.home.root, {"private": "needle"})
    assert "home" not in (await tool("list_dir")).content
    assert (await tool("ripgrep_search", query="needle")).content.startswith("No matches.")
    assert (await tool("file_search", query="private")).content.startswith("No file matches.")
    with pytest.raises(ToolError, match="vamp's own state"):
        await tool("read_file", path="home/private")


async def test_mentions(tool, session, workspace):
    put(workspace, PROJECT | {"my notes.md": "hello"})
    Image.new("RGB", (9, 9)).save(outside := workspace.parent / "shot.jpg")
    text = f'See @src/app.py, (@src/deep) @"my notes.md" @{outside} @.env @property me@src'
    attachments, images = await attach(session.workspace, text, [str(outside), "gone.png"])
    assert [each.path for each in attachments] == ["src/app.py", "src/deep", "my notes.md", ".env", "gone.png"]
    assert attachments[0].content == "1\tx\n2\tNeedle()"
    assert "util.ts" in attachments[1].content
    assert all(each.content.startswith("[Not attached") for each in attachments[3:])
    assert [image.name for image in images] == [str(outside)]
    await record(session, UserMessage(content=text, attachments=attachments))
    put(workspace, {"my notes.md": "saved since"})
    with pytest.raises(ToolError, match="Read it again"):
        await tool("write_file", path="my notes.md", content="", overwrite=True)


async def test_todos(tool, session):
    todo = {"id": 1, "description": "Test", "status": "in_progress"}
    await tool("write_update_todos", todos=[todo])
    assert [each.model_dump() for each in session.log.tree.state.progress.todos] == [todo | {"id": "1"}]
    with pytest.raises(ToolError, match="Repeated: 1"):
        await tool("write_update_todos", todos=[todo, todo])
