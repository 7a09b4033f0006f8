import os
import re
from typing import Annotated

import typer

from vamp.cli.output import say, tell
from vamp.protocol.errors import UsageError
from vamp.settings.home import Home

app = typer.Typer()


@app.command()
def use(
    model: Annotated[str, typer.Argument(metavar="PROVIDER/MODEL", help="From `vamp models`, or a configured name.")],
    api_base: Annotated[str | None, typer.Option(metavar="URL", help="A local server's or gateway's address.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Take a name that looks like a typo.")] = False,
) -> None:
    """Set the default model."""
    from vamp.settings.config import load_config
    from vamp.settings.models.default import set_default_model

    if not re.fullmatch(r"[!-~]*[!-.0-~]", model):
        raise UsageError("Name a model as PROVIDER/MODEL, such as openai/gpt-5. `vamp models` lists them.")
    if api_base is not None and not re.fullmatch(r"(?i)https?://[^/\s]\S*", api_base):
        raise UsageError("--api-base takes an address such as http://127.0.0.1:8080/v1.")
    home = Home()
    if model not in load_config(home).models:
        model = _checked(model, api_base, force)
    set_default_model(home, model, api_base)
    _report(home)


def _checked(model: str, api_base: str | None, force: bool) -> str:
    from vamp.settings.models import catalogue, families, providers

    model = catalogue.full_name(model)
    provider = providers.provider_of(model)
    known = "/" in model and provider in catalogue.providers()
    if api_base:
        return model if known else f"openai/{model}"
    own_server = "api_base" in providers.provider_settings(provider, os.environ)
    if catalogue.look_up(model) or families.is_newer_than_catalogue(model) or (force and "/" in model):
        return model
    near = catalogue.near_matches(model)
    if known and (own_server or providers.has_open_catalogue(provider) or not near):
        return model
    hint = f"Did you mean {' or '.join(near)}?" if near else "`vamp models` lists providers and their models."
    raise UsageError(f"Unknown model {model}. {hint}" + (" If it is new, add --force." if known else ""))


def _report(home: Home) -> None:
    from vamp.settings.config import load_config
    from vamp.settings.models import catalogue, families, providers

    name, entry = next(iter(load_config(home).models.items()))
    model = catalogue.full_name(entry.model)
    say(f"The default model is {model}{f' at {entry.api_base}' if entry.api_base else ''}, saved in {home.config}.")
    if families.is_newer_than_catalogue(model):
        price = "" if entry.price else f" To count its cost, set models.{name}.price."
        tell(f"It is newer than the catalogue, and is treated as the rest of its family.{price}")
    elif not (catalogue.look_up(model) or entry.capabilities.context_window):
        unlisted = "" if entry.api_base else "`vamp models` doesn't list it, so check the name. "
        tell(f"{unlisted}Its context size is unknown. Set it as models.{name}.capabilities.context_window.")
    if variable := providers.missing_key(model, entry, os.environ):
        tell(f"It needs a key: export {variable}.")
