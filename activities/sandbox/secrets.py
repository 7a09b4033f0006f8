"""Keeps track of the secrets that a session's results must not hold."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from vamp.activities.base.site import Site
from vamp.activities.sandbox.paths import is_secret
from vamp.activities.sandbox.setup import Setup
from vamp.settings.repository import git_entry
from vamp.settings.secrets.finding import MOST_NAMES, credential_files, keys_in, secrets_of_file, secrets_of_keys
from vamp.settings.secrets.mask import Mask, Secret
from vamp.settings.secrets.names import is_credential_file
from vamp.settings.userfiles import Stamp, stamp


class Secrets:
    """What it has seen stays withheld, so that moving a file uncovers nothing."""

    def __init__(self, keys: Collection[str]) -> None:
        self._keys = keys  # those that models were called with, wherever they came from
        self._searches: dict[tuple[str, str], tuple[str, asyncio.Future[list[str]]]] = {}
        self._stamps: dict[tuple[str, str], Stamp] = {}
        self._found: dict[str, dict[str, frozenset[Secret]]] = defaultdict(dict)  # by folder, then by file

    async def mask(self, setup: Setup, turn: str, shown: Sequence[str] = ()) -> Mask:
        """For all keys, and all files but those named in `shown`, which the gate has let the call read."""
        names = [name for name in map(os.path.basename, shown) if name.startswith(".") or is_credential_file(name)]
        site = setup.site
        withheld = [secrets_of_keys([*self._keys, *keys_in(site.env, setup.key_variables)])]
        for folder in _folders(site):
            found = self._found[folder]
            for file in {*await self._search(site.session, turn, folder), *credential_files(folder, 0), *found}:
                if (version := stamp(file)) != self._stamps.get((folder, file)) or file not in found:
                    secrets = await asyncio.to_thread(_read, site, file)
                    found[file], self._stamps[folder, file] = found.get(file, frozenset()) | secrets, version
                if not any(fnmatchcase(os.path.basename(file), name) for name in names):
                    withheld.append(found[file])
        return _mask(frozenset(withheld))

    def _search(self, id: str, turn: str, folder: str) -> asyncio.Future[list[str]]:
        """Once a turn."""
        key = id, folder
        if key not in self._searches or self._searches[key][0] != turn:
            self._searches[key] = turn, asyncio.create_task(asyncio.to_thread(credential_files, folder, MOST_NAMES))
        return asyncio.shield(self._searches[key][1])


def _folders(site: Site) -> set[str]:
    """The session's, and the rest of the checkout, which commands can read."""
    entry = git_entry(site.project)
    checkout = entry.parent if entry and entry.parent != site.user_home else site.project
    return {str(each) for each in (*site.folders, checkout)}


def _read(site: Site, file: str) -> frozenset[Secret]:
    return frozenset() if is_secret(site, Path(file).resolve()) else secrets_of_file(file)


@lru_cache(64)
def _mask(files: frozenset[frozenset[Secret]]) -> Mask:
    return Mask(frozenset().union(*files))
