# ruff: noqa: E501
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.activities.workspace.support import contents, put
from vamp.activities.base.results import ToolError
from vamp.activities.workspace.files.replacing import replace


@pytest.mark.parametrize(
    ("before", "search", "new", "after"),
    [
        ("a\r\nb\nc\nd\ne", "a\nb\nc\nd", "a\nb\nC\nd", "a\r\nb\nC\nd\ne"),
        ("a\nb\r\nc\n", "a\nb\nc\n", "a\nb\nb2\nc\n", "a\nb\r\nb2\r\nc\n"),
        ("a\r\nb\nc\r\n", "a\nb", "a", "a\r\nc\r\n"),
        ("a\r\nb\nc\r\n", "a\nb", "a\nb\nb2", "a\r\nb\nb2\nc\r\n"),
        ("a\r\nb = '\r'\n", "a\nb = '\n'", "A\nb = '\n'", "A\r\nb = '\r'\n"),
    ],
)
def test_lines_keep_their_ends(before, search, new, after):
    assert replace(before, search, new).body == after


@given(st.lists(st.sampled_from(["\n", "\r\n"]), min_size=2, max_size=8), st.data())
def test_a_line_that_stays_keeps_its_end(ends, data):
    lines = [f"<{number}>" for number in range(len(ends))]
    kept = data.draw(st.lists(st.sampled_from(lines), unique=True, min_size=1).map(sorted))
    new = [each for line in kept for each in (line, *data.draw(st.lists(st.just("new"), max_size=2)))]
    after = replace("".join(map(str.__add__, lines, ends, strict=True)), "\n".join(lines), "\n".join(new)).body
    assert after.splitlines() == new
    assert all(line + end in after for line, end in zip(lines, ends, strict=True) if line in kept)


async def test_a_rewrite_keeps_each_line_s_end(tool, workspace):
    put(workspace, {"f": "a\r\nb\nc\r\n"})
    await tool("write_file", path="f", content="a\nb\nc\nd\n", overwrite=True)
    assert contents(workspace) == {"f": "a\r\nb\nc\r\nd\r\n"}


@pytest.mark.parametrize(
    ("before", "search", "new", "after", "said"),
    [
        ("\tif a:\n\t\tb\n", "    if a:\n        b", "    if a:\n        if c:\n            b", "\tif a:\n\t\tif c:\n\t\t\tb\n", "1 tab, not 4 spaces"),
        ("    if a:\n        b\n", "if a:\n    b\n", "if a:\n    b\nc\n", "    if a:\n        b\n    c\n", "8 spaces, not 4"),
        ("if a:\n    b\n", "if a:\n  b", "if a:\n  if c:\n    b", "if a:\n    if c:\n        b\n", "4 spaces, not 2"),
        ("f {\n\tb\n}\n", "    b\n", "    if c {\n        b\n    }\n", "f {\n\tif c {\n\t\tb\n\t}\n}\n", "1 tab"),
        ("f:\n  b\n", "\tb", "\tif c:\n\t\tb", "f:\n  if c:\n    b\n", "2 spaces, not 1 tab"),
        ("f:\n  b\n", "      b", "      b\n    c", "f:\n  b\nc\n", "2 spaces, not 6"),
        ("x = “it’s” + 1\n", "\"it's\" + 1", "\"it's\" + 2", "x = “it’s” + 2\n", "U+201C LEFT DOUBLE QUOTATION MARK at column 5"),
        ("5\u00a0km – a\r\nb\r\n", "5 km - a\nb", "6 km - a\nb", "6\u00a0km – a\r\nb\r\n", "NO-BREAK SPACE"),
        ("a\t= 1  \n  \nb\n", "a = 1\n\nb", "a = 1\n\nc", "a\t= 1  \n  \nc\n", "a tab"),
        ("  a\n  it’s\n  b\n", "  it's\n", "", "  a\n  b\n", "U+2019"),
    ],
)  # fmt: skip
def test_a_lookalike_lands_with_the_file_s_own_characters(before, search, new, after, said):
    done = replace(before, search, new)
    assert done.body == after and said in done.forgiven


@pytest.mark.parametrize(
    ("before", "search", "cause"),
    [
        ("\ta\n\ta\n", "  a", "nearly at lines 1, 2.*1 tab, not 2 spaces"),
        ("if a:\n    b\nc\n", "if a:\n  b\n  c", "would be a guess"),
        ("x = tоtal + 1\n", "total + 1", "U\\+043E CYRILLIC SMALL LETTER O at column 6, not 'o'"),
        ("a\nb\u200b = 1\n", "a\nb = 1", "line 2 has U\\+200B"),
        ("foobar\n", " bar", "not found"),
        ("a b\n", "ab", "not found"),
        ("a\tb\n", " ", "not found"),
        ("", "a\nb", "not found"),
    ],
)
def test_otherwise_the_difference_is_named(before, search, cause):
    with pytest.raises(ToolError, match=cause):
        replace(before, search, "  new")


SCRAPS = st.lists(st.sampled_from([" ", "  ", "\t", "\n", "\r\n", "a", "b", "'", "’", "\u00a0"]), max_size=10).map(
    "".join
)


@given(SCRAPS, SCRAPS.filter(bool), SCRAPS, st.sampled_from([(" ", "\t"), ("'", "’"), ("\n", " \n  "), ("a", "b")]))
def test_only_the_quoted_words_change(around, search, new, swap):
    def words(text):
        return "".join(text.replace("’", "'").split())

    try:
        after = replace(f"{around}<{search.replace(*swap)}>{around}", f"<{search}>", f"<{new}>").body
    except ToolError:
        return
    assert after.startswith(around + "<") and after.endswith(">" + around)
    assert words(after) == words(f"{around}<{new}>{around}")


async def test_edits_are_made_in_order_and_all_or_none(tool, workspace):
    put(workspace, {"f": "a\nit’s\nc\n"})
    edits = [
        {"search": "a", "replace": "b"},
        {"search": "b\nit's", "replace": "B\nit's"},
        {"search": "c\n", "replace": ""},
    ]
    with pytest.raises(ToolError, match="Edit 4 of 4 failed, so none"):
        await tool("apply_search_replace", path="f", edits=[*edits, {"search": "c", "replace": "d"}])
    output = await tool("apply_search_replace", path="f", edits=json.dumps(edits), search="", replace="")
    assert contents(workspace) == {"f": "B\nit’s\n"}
    assert "was not exact" in output.content and output.details.diff.count("+++") == 1
    await tool("apply_search_replace", path="f", search="B\n", replace="")
    assert contents(workspace) == {"f": "it’s\n"}
    with pytest.raises(ToolError, match="or `edits`"):
        await tool("apply_search_replace", path="f", search="it")


async def test_only_a_list_is_read_out_of_a_string(tool, workspace):
    await tool("write_file", path="f", content='["a"]')
    assert '["a"]' in (await tool("read_many_files", paths='["f"]')).content
    await tool("apply_search_replace", path="f", edits=['{"search": "a", "replace": "b"}'])
    assert contents(workspace) == {"f": '["b"]'}
