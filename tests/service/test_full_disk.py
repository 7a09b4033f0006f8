import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ALONE = ["unshare", "--user", "--map-root-user", "--mount"]


def test_every_client_says_that_the_disk_is_full_and_all_goes_on_when_there_is_room(tmp_path, workspace):
    if not shutil.which("unshare") or subprocess.run([*ALONE, "mount", "-t", "tmpfs", "tmpfs", tmp_path]).returncode:
        pytest.skip("needs a user namespace in which to mount a tmpfs")
    command = [*ALONE, sys.executable, "-m", "tests.service.on_a_full_disk", tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
