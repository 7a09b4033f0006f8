"""Real toolchains in the default sandbox: how often each step asks. Run it as an ordinary user.

It installs each tool from its usual registry into a new home folder. Arguments pick some by name.
"""

import sys
import tempfile
from pathlib import Path

from tests.support.driver import Vamp, stop_service
from tests.toolchains.cases import CASES
from tests.toolchains.trial import missing, try_case
from vamp.scripted import ScriptedModel


def main() -> None:
    names, failed = sys.argv[1:] or list(CASES), False
    if unknown := set(names) - set(CASES):
        sys.exit(f"No toolchain is called {unknown.pop()!r}. There are: {', '.join(CASES)}.")
    with tempfile.TemporaryDirectory(dir=Path.home(), ignore_cleanup_errors=True) as folder, ScriptedModel() as model:
        vamp = Vamp(Path(folder, "home"), Path(folder), model)
        try:
            for name in names:
                if absent := missing(CASES[name]):
                    print(f"{name}: left out, for want of {absent[0]}", flush=True)
                    continue
                try:
                    asked = try_case(vamp, CASES[name])
                except AssertionError as error:
                    print(f"{name}: FAILED. {error}", flush=True)
                    failed = True
                else:
                    print(
                        f"{name}: asked", ", ".join(f"{count} to {step}" for step, count in asked.items()), flush=True
                    )
        finally:
            stop_service(vamp.home.root)
    sys.exit(failed)


if __name__ == "__main__":
    main()
