"""Changes the default model in the user's config.yaml, and leaves the rest as the user wrote it."""

import io
import os
from itertools import chain, count
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from vamp.protocol.config import Config
from vamp.settings.config import load_config
from vamp.settings.home import Home, write_private
from vamp.settings.models.catalogue import full_name
from vamp.settings.userfiles import read_text

MAIN_PROFILES = ("coder", "planner")


def configured_default(config: Config, profile: str = "coder") -> str | None:
    named = config.profiles[profile].model if profile in config.profiles else None
    return named or next(iter(config.models), None)


def set_default_model(home: Home, model: str, api_base: str | None) -> None:
    """`model` is a name from `models` or LiteLLM's. Other entries stay, so a switch back finds its settings."""
    config, yaml = load_config(home), YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    text = read_text(home.config) if home.config.exists() else ""
    document = yaml.load(text)
    notes, document = ("", document) if document else (text.replace("{}", ""), CommentedMap())
    if not document.get("models"):
        document["models"] = CommentedMap()
    models = document["models"]
    name = _entry_for(config, model, api_base)
    entry: Any = models.get(name) or CommentedMap(model=model)
    if api_base:
        entry["api_base"] = api_base
    models[name] = entry
    models.move_to_end(name, last=False)
    for profile in MAIN_PROFILES:
        settings = (document.get("profiles") or {}).get(profile) or {}
        if settings.get("model") and settings["model"] == configured_default(config):
            settings["model"] = name
    output = io.StringIO()
    yaml.dump(document, output)
    home.create()
    opening = f"{notes.rstrip()}\n" if notes.strip() else ""  # a file of comments alone loads as nothing
    write_private(Path(os.path.realpath(home.config)), (opening + output.getvalue()).encode(), sync=True)


def _entry_for(config: Config, model: str, api_base: str | None) -> str:
    """Another address gets an entry of its own: the old one's key was meant for the old address."""
    if model in config.models:
        return model
    same = [name for name, each in config.models.items() if full_name(each.model) == model]
    stem = model.replace("/", "-")
    unused = (name for name in chain([stem], (f"{stem}-{n}" for n in count(2))) if name not in config.models)
    return next(chain((name for name in same if api_base in (None, config.models[name].api_base)), unused))
