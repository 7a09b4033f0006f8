import json
import subprocess
import sys
from pathlib import Path


def words(*flags):
    return subprocess.check_output([sys.executable, "words.py", "sample.txt", *flags], text=True)


Path("sample.txt").write_text("pear Fig plum fig apple plum plum pear\n")
assert words() == "apple 1\nfig 2\npear 2\nplum 3\n", "the plain output changed"
assert sorted(words("--top", "2").splitlines()) == ["fig 2", "plum 3"], "--top is wrong"
assert json.loads(words("--json")) == {"apple": 1, "fig": 2, "pear": 2, "plum": 3}, "--json is wrong"
assert json.loads(words("--json", "--top", "1")) == {"plum": 3}, "the flags don't work together"
