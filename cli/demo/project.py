"""The small repository with a bug, and what the scripted model does about it."""

import json
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from vamp.scripted import Received, Reply
from vamp.settings.home import Home, write_private

TASK = "The cart tests fail. Find out why, and fix it."
KEY_NAME = "VAMP_DEMO_KEY"
RUNS = "runs.log"  # a line for each time that the tests ran
FILES = {
    "cart.py": '''\
def total(prices, percent_off=0):
    """What the customer pays, in cents."""
    subtotal = sum(prices)
    return subtotal - percent_off
''',
    "test_cart.py": f'''\
import time

from cart import total

with open("{RUNS}", "a") as log:
    log.write("ran\\n")

CASES = [([], 0, 0), ([250, 750], 0, 1000), ([250, 750], 10, 900), ([999], 100, 0)]
failed = 0
for prices, percent_off, expected in CASES:
    got = total(prices, percent_off)
    failed += got != expected
    print("ok  " if got == expected else "FAIL", f"total({{prices}}, {{percent_off}}) is {{got}}", flush=True)
    time.sleep(0 if failed else 0.5)
print(f"{{len(CASES) - failed}} passed, {{failed}} failed")
raise SystemExit(bool(failed))
''',
}
_TEST = "execute_command", {"command": "python3 -B test_cart.py"}
_FIX = {"path": "cart.py", "search": "subtotal - percent_off", "replace": "subtotal * (100 - percent_off) // 100"}
_STEPS = [
    ("I'll read the code and run the tests.", [("read_file", {"path": "cart.py"}), _TEST]),
    ("`total` takes the percentage off as if it were cents.", [("apply_search_replace", _FIX)]),
    ("", [_TEST]),
    ("Fixed: the discount is now a share of the subtotal, and **all 4 tests pass**.", []),
]


def create(folder: Path) -> Path:
    folder.mkdir()
    for name, content in FILES.items():
        (folder / name).write_text(content)
    if git := shutil.which("git"):
        subprocess.run([git, "init", "-q", str(folder)], env={}, capture_output=True)
    return folder


def configure(home: Home, url: str) -> None:
    """Edits ask first, so that there is an approval to see."""
    model = {"model": "openai/scripted-demo", "api_base": url, "api_key_env": KEY_NAME}
    models = {"scripted-demo": model | {"capabilities": {"context_window": 128_000}}}
    write_private(home.config, json.dumps({"models": models}).encode())
    write_private(home.root / "permissions.json", json.dumps({"rules": {"apply_search_replace": "ask"}}).encode())


def script(request: Received) -> Reply:
    text, calls = _STEPS[min(request.step, len(_STEPS) - 1)]
    return Reply(_word_by_word(text), calls)


def _word_by_word(text: str) -> Iterator[str]:
    for number, word in enumerate(text.split()):
        time.sleep(0.05)
        yield f" {word}" if number else word
