"""`ripgrep_search` on 100,000 files, against bare `rg`."""

import asyncio
import statistics

from benchmarks.checkpoints import session_with_files, timed, timed_command
from tests.support.calls import new_call
from vamp.activities.tools.builtin.ripgrep_search import TOOL
from vamp.settings.programs.install import ensure_program

FILES = 100_000
ROUNDS = 7
QUERY = "function_54321("  # in one file, so that neither can stop early


async def main() -> None:
    rg = await ensure_program("rg", "ripgrep")
    async with session_with_files(FILES) as session:
        args, call = TOOL.parse({"query": QUERY}), await new_call(session)
        assert "file54321.py:1:" in (await TOOL.run(args, call)).content
        rounds = [
            (timed_command(session.site.workspace, rg, "-nF", QUERY), await timed(TOOL.run(args, call)))
            for _ in range(ROUNDS)
        ]
    bare, ours = map(statistics.median, zip(*rounds, strict=True))
    print(f"rg on {FILES:,} files: {bare * 1000:.0f} ms")
    print(f"ripgrep_search: {ours * 1000:.0f} ms, {ours / bare:.2f}x (target: under 1.2x)")


if __name__ == "__main__":
    asyncio.run(main())
