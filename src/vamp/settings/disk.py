"""Whether the home has room."""

import os

from vamp.settings.home import Home

LEAST_FREE_BYTES = 5_000_000  # SQLite's journal alone takes four
LEAST_FREE_FILES = 20
DISK_FULL = "The disk that holds VAMP_HOME is full. Work goes on as soon as there is room. `vamp gc` may free some."


def is_full(home: Home) -> bool:
    try:
        disk = os.statvfs(home.root)
    except OSError:
        return False
    # Root may use what a file system reserves. One that doesn't count its blocks or files gives a total of 0.
    blocks, files = (disk.f_bavail, disk.f_favail) if os.geteuid() else (disk.f_bfree, disk.f_ffree)
    no_bytes, no_files = blocks * disk.f_frsize < LEAST_FREE_BYTES, files < LEAST_FREE_FILES
    return bool((disk.f_blocks and no_bytes) or (disk.f_files and no_files))
