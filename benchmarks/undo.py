"""Random file and git commands, then undo: the bytes, modes and refs must be what they were.

uv run python -m benchmarks.undo --sequences 500 --seed 0
"""

import argparse
import asyncio
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.activities.workspace.checkpoints.sequences import check_sequence
from tests.support.hosts import new_session
from vamp.settings.home import Home


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sequences", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options, commands, failures = parser.parse_args(), 0, 0
    for seed in range(options.seed, options.seed + options.sequences):
        with TemporaryDirectory() as scratch:
            (workspace := Path(scratch, "workspace").resolve()).mkdir()
            session = await new_session(Home(Path(scratch, "home")), workspace, dict(os.environ))
            try:
                commands += await check_sequence(session, seed)
            except AssertionError as error:
                failures += 1
                print(f"Seed {seed} failed at line {error.__traceback__.tb_next.tb_lineno}. {error}\n")
            await session.host.close()
    print(f"{options.sequences} sequences, {commands} commands, {failures} that undo got wrong")
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    asyncio.run(main())
