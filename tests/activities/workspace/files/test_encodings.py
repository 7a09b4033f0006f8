import pytest

from tests.activities.workspace.support import git, put
from vamp.activities.base.results import ToolError

NATIVE = {
    "euc-jp": ("これは日本語の文章です。設定を読み込みます。", "新しい行を追加"),
    "shift_jis": ("これは日本語の文章です。設定を読み込みます。", "表示ソフト"),
    "koi8-r": ("Это обычный русский текст в файле настроек", "Новая строка"),
    "big5": ("這是一個繁體中文的設定檔案，請勿修改。", "新增許多功能"),
    "iso-8859-2": ("Příliš žluťoučký kůň", "čeština"),
    "iso-2022-jp": ("これは日本語の文章です。", "新しい行"),
}
HEADS = {
    "cookie": "#!/usr/bin/env python\r\n# -*- coding: {} -*-\n",
    "emacs": "/* -*- mode: c; coding: {}-unix -*- */\n",
    "vim": "// vim: set fileencoding={} :\n",
    "xml": "<?xml version='1.0' encoding='{}'?>\n",
    "html": '<!doctype html>\n<head>\n<META charset="{}">\n',
    "old html": '<html><meta http-equiv="Content-Type" content="text/html; charset={}">\n',
    "css": '@charset "{}";\n',
    "gitattributes": "",
    "editorconfig": "",
}


def declare(workspace, how, encoding):
    if how == "gitattributes":
        git(workspace, "init", "-q")
        put(
            workspace, {".gitattributes": f"* text working-tree-encoding=cp437\nd/* working-tree-encoding={encoding}\n"}
        )
    if how == "editorconfig":
        put(workspace, {".editorconfig": f"[*]\ncharset = utf-8\n[d/**]\ncharset = {encoding}\n"})
    return HEADS[how].format(encoding)


@pytest.mark.parametrize("how", HEADS)
async def test_a_declared_encoding_is_written(tool, workspace, how):
    for encoding, (old, new) in NATIVE.items():
        head = declare(workspace, how, encoding)
        for before in (old, "plain"):
            put(workspace, {"d/f": f"{head}{before}\nend\n".encode(encoding)})
            output = await tool("apply_search_replace", path="d/f", search="\nend", replace=f"\n{new}")
            assert (workspace / "d/f").read_bytes() == f"{head}{before}\n{new}\n".encode(encoding)
            assert f"+{new}\n" in output.details.diff
            assert (await tool("read_file", path="d/f")).content.endswith(new)
        await tool("write_file", path=f"d/{encoding}", content=head + new)
        assert (workspace / "d" / encoding).read_bytes() == (head + new).encode(encoding)


@pytest.mark.parametrize("encoding", NATIVE)
@pytest.mark.parametrize("settings", ["", "[*]\ncharset = utf-8\n", "not a setting"])
async def test_a_guess_is_never_written(tool, workspace, encoding, settings):
    old, new = NATIVE[encoding]
    if encoding == "iso-2022-jp" and "utf-8" in settings:
        return  # it is valid UTF-8, as declared
    put(workspace, {"f": (before := f"a = 1 {old}\nend\n".encode(encoding)), ".editorconfig": settings})
    line, _, note = (await tool("read_file", path="f")).content.removeprefix("1\t").split("\n")
    assert "is a guess" in note
    with pytest.raises(ToolError, match="encoding is uncertain"):
        await tool("apply_search_replace", path="f", search="end", replace=new)
    with pytest.raises(ToolError, match="encoding is uncertain"):
        await tool("write_file", path="f", content=new, overwrite=True)
    await tool("apply_search_replace", path="f", search=line, replace=line.replace("a = 1", "a = 2"))
    assert (workspace / "f").read_bytes() == before.replace(b"a = 1", b"a = 2")


@pytest.mark.parametrize(
    ("content", "cause"),
    [("# coding: latin-1\né end".encode(), "reads as UTF-8"), (b"a\n" * 600_000 + b"\xe9 end", "not UTF-8")],
    ids=["disputed", "late"],
)
async def test_other_doubts(tool, workspace, content, cause):
    put(workspace, {"f": content})
    with pytest.raises(ToolError, match=cause):
        await tool("apply_search_replace", path="f", search="end", replace="ü")


@pytest.mark.parametrize(
    "head", ["# Vibe coding: a guide", "# coding: rot13", "<?xml encoding='utf-16'?>", "coding=big5"]
)
async def test_what_only_looks_like_a_declaration(tool, workspace, head):
    await tool("write_file", path="f", content=f"{head}\né")
    assert (workspace / "f").read_text() == f"{head}\né"


async def test_a_changed_declaration_converts_the_file(tool, workspace):
    put(workspace, {"f": b"# coding: latin-1\n'\xe9'\n", "g": b"x\n'\xe8'\n"})
    await tool("apply_search_replace", path="f", search="latin-1", replace="utf-8")
    await tool("apply_search_replace", path="g", search="x", replace="# coding: iso-8859-2")
    assert (workspace / "f").read_text() == "# coding: utf-8\n'é'\n"
    assert (workspace / "g").read_bytes() == b"# coding: iso-8859-2\n'\xe8'\n"


@pytest.mark.parametrize(
    ("how", "name", "expected"),
    [
        ("editorconfig", "utf-8-bom", b"\xef\xbb\xbfa"),
        ("editorconfig", "utf-16be", b"\xfe\xff\0a"),
        ("gitattributes", "UTF-16", b"\xff\xfea\0"),
        ("gitattributes", "UTF-16LE", b"a\0"),
        ("gitattributes", "UTF-16LE-BOM", b"\xff\xfea\0"),
    ],
)
async def test_a_new_file_gets_the_declared_mark(tool, workspace, how, name, expected):
    declare(workspace, how, name)
    await tool("write_file", path="d/f", content="a")
    assert (workspace / "d/f").read_bytes() == expected
    put(workspace, {"d/ascii": "ab"})
    await tool("apply_search_replace", path="d/ascii", search="b", replace="c")
    assert (workspace / "d/ascii").read_bytes() == b"ac"
