"""The mask for what leaves the machine: exports and bug reports."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress

from vamp.protocol.errors import VampError
from vamp.settings.config import load_config
from vamp.settings.home import Home
from vamp.settings.secrets.finding import MOST_NAMES, credential_files, keys_in, secrets_of_file, secrets_of_keys
from vamp.settings.secrets.mask import Mask


def mask_for(home: Home, folders: Iterable[str], *spellings: Callable[[str], str]) -> Mask:
    """For this shell's keys and the folders' secrets, as they are and as each of `spellings` escapes them."""
    named = []
    with suppress(VampError):
        named = [model.api_key_env for model in load_config(home).models.values()]
    files = (file for folder in folders for file in credential_files(folder, MOST_NAMES))
    secrets = secrets_of_keys(keys_in(os.environ, named)).union(*map(secrets_of_file, files))

    def spelled(text: bytes, spell: Callable[[str], str]) -> bytes:
        return spell(text.decode(errors="replace")).encode()

    escaped = {(spelled(text, spell), spelled(stars, spell)) for text, stars in secrets for spell in spellings}
    return Mask(secrets | escaped)
