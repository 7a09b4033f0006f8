import shutil
import subprocess

import pytest
from filelock import FileLock

from vamp.settings.home import cache_dir, private_dir


def npm_install(*packages):
    """A folder with these in its `node_modules`. They are installed once on a machine."""
    if not shutil.which("npm"):
        pytest.skip("npm is not installed")
    folder = private_dir(cache_dir() / "tests" / "+".join(each.rpartition("/")[2] for each in packages))
    with FileLock(folder / "lock"):
        if not (folder / "finished").exists():
            flags = ["--prefix", folder, "--no-audit", "--no-fund", "--ignore-scripts"]
            subprocess.run(["npm", "install", *flags, *packages], check=True, capture_output=True)
            (folder / "finished").touch()
    return folder
