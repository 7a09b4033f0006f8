import os
from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from vamp.cli.arguments import Json
from vamp.cli.output import say, say_json, tell
from vamp.protocol.errors import UsageError

if TYPE_CHECKING:
    from vamp.settings.models.catalogue import Entry

app = typer.Typer()


@app.command()
def models(
    provider: Annotated[str | None, typer.Argument(metavar="[PROVIDER]", help="Or text to find in all names.")] = None,
    filter: Annotated[str, typer.Argument(metavar="[FILTER]", help="Text that the name contains.")] = "",
    json: Json = False,
) -> None:
    """Browse providers and their models, with prices and context sizes."""
    from vamp.settings.mistakes import suggestion
    from vamp.settings.models.catalogue import catalogue, providers

    entries = sorted(entry for entry in catalogue().values() if entry.chat)
    if provider is None and not json:
        counts = Counter(entry.provider for entry in entries)
        names = sorted({*counts, *(name for name, chats in providers().items() if chats)})
        names.sort(key=lambda name: _key(name).startswith("set"))  # a long list leaves its end on the screen
        _table(["PROVIDER", "MODELS", "KEY"], [[name, str(counts[name] or "-"), _key(name)] for name in names])
        tell("`vamp models PROVIDER [FILTER]` lists models, and `vamp use PROVIDER/MODEL` picks one.")
        return
    word = (provider or "").lower()
    entries = [
        entry
        for entry in entries
        if (entry.provider == word if word in providers() else word in entry.name.lower())
        and filter.lower() in entry.name.lower()
    ]
    if not entries and word not in providers() and not filter:
        near = suggestion(word, sorted(providers()))
        hint = near if near.endswith("?") else "`vamp models` lists the providers."
        raise UsageError(f"No provider or model matches {provider!r}. {hint}")
    if json:
        say_json([entry._asdict() | {"key": _key(entry.provider)} for entry in entries])
    elif entries:
        _table(["MODEL", "CONTEXT", "$/M IN", "$/M OUT", "TOOLS", "IMAGES", "FLEX", "KEY"], list(map(_row, entries)))
    else:
        tell("The catalogue has no such model. `vamp use` also takes a model that it doesn't list.")


def _row(entry: Entry) -> list[str]:
    window = f"{entry.context_window:,}" if entry.context_window else "?"
    prices = ["?" if price is None else f"{price:.2f}" for price in (entry.input_price, entry.output_price)]
    abilities = ["yes" if able else "no" for able in (entry.tools, entry.vision, entry.flex)]
    return [entry.name, window, *prices, *abilities, _key(entry.provider)]


def _key(provider: str) -> str:
    from vamp.settings.models import providers

    if name := providers.key_name_in(provider, os.environ):
        return f"set ({name})"
    if providers.needs_key(provider):
        return f"not set ({providers.key_names(provider)[0]})"
    return "its own sign-in" if providers.signs_in_itself(provider) else "not needed"


def _table(heads: list[str], rows: list[list[str]]) -> None:
    """Names and keys go to the left, and what is between them to the right."""
    widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
    lines = (
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:-1], widths[1:-1], strict=True), row[-1]])
        for row in [heads, *rows]
    )
    say("\n".join(lines))
