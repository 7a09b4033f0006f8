import pytest

from tests.activities.workspace.support import git, put, repository
from vamp.activities.base.results import MOST_OUTPUT

PROJECT = {
    ".gitignore": "build/\nnode_modules/\ndist\n*.env\n",
    "build/out.js": "needle\n",
    "build/release.sh": "needle\n",
    "node_modules/vitest/dist/index.js": "needle\n",
    "src/a.py": "1\n2\nneedle\n4\n5\n6\nneedle\n",
    "src/deep/b.py": "needle\n",
}


@pytest.fixture
def files(tool, workspace):
    repository(workspace, PROJECT)
    put(workspace.parent, {"outside": "needle\n"})
    put(workspace, {"build/prod.env": "needle\n"})
    (workspace / "build/link").symlink_to(workspace.parent / "outside")
    git(workspace, "add", "-f", "build/release.sh", "build/link", "build/prod.env")

    async def found(**args):
        return (await tool("ripgrep_search", query="needle", files_only=True, **args)).content.split("\n")

    return found


async def test_a_tracked_file_is_never_ignored(tool, files):
    assert await files() == ["build/release.sh", "src/a.py", "src/deep/b.py"]
    assert await files(file_pattern="*.{sh,rs}") == await files(file_pattern="!*.py") == ["build/release.sh"]
    assert await files(file_pattern="src/*") == ["src/a.py"]
    assert (await tool("file_search", query="release")).content == "build/release.sh"
    assert "release.sh" in (await tool("list_dir")).content


async def test_an_ignored_place_is_searched_when_asked_for(tool, files):
    vitest = ["node_modules/vitest/dist/index.js"]
    assert await files(path="node_modules/vitest") == await files(file_pattern="node_modules/**/*.js") == vitest
    assert (await tool("file_search", query="index", path="node_modules")).content == vitest[0]
    assert await files(ignored=True) == sorted(PROJECT.keys() - {".gitignore"})
    (nothing,) = await files(file_pattern="*.js")
    assert nothing.startswith("No matches.") and "such as build/, node_modules/ (set `ignored`" in nothing


async def test_context(tool, workspace, files):
    async def lines(**args):
        return (await tool("ripgrep_search", query="needle", path="src/a.py", context=1, **args)).content.split("\n")

    expected = ["src/a.py-2-2", "src/a.py:3:needle", "src/a.py-4-4", "--", "src/a.py-6-6", "src/a.py:7:needle"]
    assert await lines() == await lines(max_matches=2) == expected
    assert "more than 1 matches" in (await lines(max_matches=1))[-1]
    put(workspace, {"src/a.py": f"needle\n{'x' * 290}\n" * 500})
    output = await tool("ripgrep_search", query="needle", context=1, max_matches=1000)
    assert output.truncated and len(output.content) < MOST_OUTPUT
