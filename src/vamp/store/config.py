"""Loads config.yaml."""

from pathlib import Path

import yaml

from vamp.protocol.config import Config
from vamp.store.home import Home


def load_config(home: Home, project: Path | None = None, path: Path | None = None) -> Config:
    """The user's file, or `path` in its place, with the project's laid over it."""
    file = path or home.config
    return Config.model_validate((yaml.safe_load(file.read_bytes()) or {}) if path or file.exists() else {})
