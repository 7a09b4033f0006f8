"""Loads config.yaml: the user's, with the project's laid over it as far as trust allows."""

import os
import re
from pathlib import Path
from typing import Any

from vamp.protocol.config import Config
from vamp.settings.home import Home
from vamp.settings.mistakes import SECRET, Keys, suggestion
from vamp.settings.trust import belongs_to, is_trusted, project_file
from vamp.settings.userfiles import Stamp, mistake, read_text, read_yaml, stamp

PROMPT_SUFFIXES = (".md", ".txt")
# Without trust a project may only lower these.
LOWERABLE = {"limits": ("max_steps", "budget_usd"), "sandbox": ("timeout", "network_enabled", "cpus", "pids")}

Settings = dict[str, Any]
Sources = dict[Path, Stamp]

_loaded: dict[tuple[Path, Path | None, bool], tuple[Sources, Config]] = {}


def load_config(home: Home, project: Path | None = None, path: Path | None = None) -> Config:
    """The user's file, or `path` in its place, under the project's. A profile's `prompt` comes back as text.

    Cached until a file changes, so don't change what it returns.
    """
    mine, theirs = path or home.config, project_file(home, project, "config.yaml")
    trusted = bool(project and theirs and is_trusted(home, project))
    if (known := _loaded.get((mine, theirs, trusted))) and all(stamp(file) == was for file, was in known[0].items()):
        return known[1]

    sources = {file: stamp(file) for file in (mine, theirs) if file}
    settings = _read(mine, {}, sources) if path or os.path.lexists(mine) else {}
    if theirs:
        over = _read(theirs, settings.get("models", {}), sources, project)
        settings = _overlay(settings, over if trusted else _narrowing(Config.model_validate(settings), over))
    config = Config.model_validate(settings)
    _loaded[mine, theirs, trusted] = sources, config
    return config


def _read(file: Path, inherited: Settings, sources: Sources, project: Path | None = None) -> Settings:
    config = read_yaml(file, Config)
    _cross_check(file, config, [*config.models, *inherited])
    settings = config.model_dump(exclude_unset=True)
    for name, profile in settings.get("profiles", {}).items():
        keys = ("profiles", name, "prompt")
        if prompt := _prompt_file(profile.get("prompt") or "", file, project):
            if project and not (belongs_to(project, prompt) and prompt.suffix.lower() in PROMPT_SUFFIXES):
                raise mistake(file, keys, "should name a .md or .txt file inside the project.")
            if not os.path.isfile(prompt):
                raise mistake(file, keys, f"names a file that does not exist: {prompt}.")
            sources[prompt] = stamp(prompt)
            profile["prompt"] = read_text(prompt).strip()
    return settings


def _prompt_file(prompt: str, file: Path, project: Path | None) -> Path | None:
    """The file that a prompt names: beside the settings, or else from the project's root."""
    if not prompt or "\n" in prompt or "\0" in prompt:
        return None
    places = [folder / os.path.expanduser(prompt) for folder in (file.parent, project) if folder]
    meant_as_file = " " not in prompt and ("/" in prompt or prompt.lower().endswith(PROMPT_SUFFIXES))
    return next(filter(os.path.isfile, places), places[0] if meant_as_file else None)


def _cross_check(file: Path, config: Config, models: list[str]) -> None:
    references: dict[Keys, str | None] = {}
    variables: dict[Keys, str | None] = {("temporal", "api_key_env"): config.temporal.api_key_env}
    for name, profile in config.profiles.items():
        references["profiles", name, "model"] = profile.model
    for name, model in config.models.items():
        references |= {("models", name, "fallbacks", index): each for index, each in enumerate(model.fallbacks)}
        variables["models", name, "api_key_env"] = model.api_key_env
        if "api_key" in model.params:
            raise mistake(file, ("models", name, "params", "api_key"), "would hold a key. Use `api_key_env`.")
        if model.api_base and not re.match(r"(?i)https?://[^/\s]", model.api_base):
            raise mistake(file, ("models", name, "api_base"), "should be an address that starts with http(s)://.")
    for keys, reference in references.items():
        if reference is not None and reference not in models and "/" not in reference:
            problem = f"is neither in `models` nor a provider/model. {suggestion(reference, models)}"
            raise mistake(file, keys, problem.strip())
    for keys, variable in variables.items():
        if variable and not _is_variable_name(variable):
            raise mistake(file, keys, "should be a variable's name, such as OPENAI_API_KEY: no `$`, and never the key.")


def _is_variable_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and (text.isupper() or not re.search(SECRET, text))


def _narrowing(mine: Config, theirs: Settings) -> Settings:
    """What of a project's settings runs no code, sends nothing elsewhere and widens nothing."""
    kept: Settings = {"compaction": theirs.get("compaction", {}), "profiles": {}}
    for section, keys in LOWERABLE.items():
        limits = getattr(mine, section).model_dump()
        kept[section] = {
            key: value
            for key, value in theirs.get(section, {}).items()
            if key in keys and value is not None and (limits[key] is None or value < limits[key])
        }
    for name, profile in theirs.get("profiles", {}).items():
        own, narrowed = mine.profiles.get(name), {}
        if (tools := profile.get("tools")) is not None:
            narrowed["tools"] = [tool for tool in tools if not own or own.tools is None or tool in own.tools]
        if profile.get("prompt") and not (own and own.prompt):
            narrowed["prompt"] = profile["prompt"]
        if narrowed:
            kept["profiles"][name] = narrowed
    return kept


def _overlay(under: Settings, over: Settings) -> Settings:
    merged: Settings = _merge(under, over)
    if models := over.get("models"):
        # Whole entries, so that one provider's key never goes to another's address. The first is the default.
        merged["models"] = models | {name: each for name, each in under.get("models", {}).items() if name not in models}
    return merged


def _merge(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merge(under.get(key), value) for key, value in over.items()}
    return over
