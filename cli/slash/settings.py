"""Commands that show or change how the session runs."""

import io
from typing import cast, get_args

from rich.table import Table
from rich.text import Text

from vamp.cli.render.text import clean, line
from vamp.cli.render.usage import cache_use, dollars, tokens, turn_usage
from vamp.cli.slash.registry import View, command, one_of
from vamp.client import Session
from vamp.protocol import events as e
from vamp.protocol.errors import UsageError
from vamp.protocol.flags import Effort, Mode, Policy
from vamp.protocol.parts import Spent
from vamp.protocol.views import TurnCost

MOST_MODELS = 50
MAKERS = ("anthropic/", "openai/", "gemini/", "dashscope/", "deepseek/", "mistral/", "xai/")
MODES, POLICIES = get_args(Mode), get_args(Policy)


def pairs(rows: dict[str, object]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(overflow="fold")
    table.add_column(overflow="fold")
    for name, value in rows.items():
        if value is not None:
            table.add_row(Text(line(name), "cyan"), Text(clean(str(value))))
    return table


@command("mode", "[normal|plan|POLICY]", one_of(*MODES, *POLICIES))
def mode(session: Session, view: View, argument: str) -> None:
    """Switch between normal and plan mode, or set what asks: default, ask, yes or unattended."""
    now = session.mode()
    wanted = argument.lower().removeprefix("--") or ("normal" if now == "plan" else "plan")
    if wanted in POLICIES:
        session.configure(policy=cast(Policy, wanted))
        view.print(Text(f"Approvals: {wanted}.", "cyan"))
    elif wanted in MODES:
        recorded = session.started and session.tree().state.progress.mode != wanted
        session.configure(mode=cast(Mode, wanted))
        if not recorded:
            view.print(Text(f"Mode: {wanted}.", "cyan"))
    else:
        raise UsageError(f"There is no mode {argument!r}. Choose from: {', '.join([*MODES, *POLICIES])}.")


def _model_names(session: Session, typed: str) -> list[str]:
    """The configured ones, then the catalogue's, with a model's maker before its resellers."""
    from vamp.settings.models.catalogue import catalogue

    listed = [name for name, entry in catalogue().items() if typed and entry.chat and typed.lower() in name.lower()]
    listed.sort(key=lambda name: (not name.startswith(typed), not name.startswith(MAKERS), len(name), name))
    return [name for name in session.describe().models if name.startswith(typed)] + listed[:MOST_MODELS]


@command("model", "[NAME]", _model_names)
def model(session: Session, view: View, argument: str) -> None:
    """Switch to a configured model, or to any provider/model."""
    if not argument:
        described = session.describe()
        view.print(Text(f"Model: {line(described.model)}. /model PROVIDER/MODEL takes any that `vamp models` lists."))
        names = described.models
        if len(names) < 2 or (index := view.pick("Which model?", [line(name) for name in names])) is None:
            return
        argument = names[index]
    session.configure(model=argument)
    view.print(Text(f"Model: {line(argument)}.", "cyan"))


@command("effort", "[LEVEL]", one_of(*get_args(Effort)))
def effort(session: Session, view: View, argument: str) -> None:
    """Set how much the model reasons."""
    if not (wanted := argument.lower()):
        described = session.describe()
        levels = ["default", *described.efforts]
        view.print(Text(f"Effort: {described.options.effort or 'default'}."))
        if len(levels) < 2 or (index := view.pick("Which effort?", levels)) is None:
            return
        wanted = levels[index]
    if wanted not in get_args(Effort):
        raise UsageError(f"There is no effort {argument!r}. Choose from: {', '.join(get_args(Effort))}.")
    session.configure(effort=cast(Effort, wanted))
    described = session.describe()
    unmet = [notice for notice in described.notices if f"`{wanted}`" in notice]
    view.print(Text(line(" ".join([f"Effort: {wanted}.", *unmet])), "cyan"))


@command("cost")
def cost(session: Session, view: View, argument: str) -> None:
    """Show tokens and cost, what the cache saved, and how full the context is."""
    described, last, context = session.describe(), TurnCost(), 0
    for event in session.tree().path():
        last.take(event.data)
        if isinstance(event.data, e.AssistantMessage):
            context = event.data.usage.input_tokens + event.data.usage.output_tokens
        elif isinstance(event.data, e.Compaction):
            context = event.data.tokens_after
    spent, window, budget = described.spent, described.context_window, described.options.budget
    rows: dict[str, object] = {
        "Last turn": turn_usage(last.spent),
        "Session": turn_usage(spent),
        "Cost": dollars(0 if spent == Spent() else spent.cost) + (f" of {dollars(budget)}" if budget else ""),
        "Cache": cache_use([event.data for event in session.tree().events], spent.saved),
        "Context": f"{tokens(context)} tokens" + (f" of {tokens(window)} ({context / window:.0%})" if window else ""),
    }
    view.print(pairs(rows))


@command("tools")
def tools(session: Session, view: View, argument: str) -> None:
    """List the tools that the model has."""
    sentences = {each["name"]: each["description"].split(". ")[0] for each in session.tools()}
    view.print(pairs({name: line(sentence.rstrip("."), 90) for name, sentence in sentences.items()}))


@command("config")
def config(session: Session, view: View, argument: str) -> None:
    """Show the configuration in force."""
    from ruamel.yaml import YAML

    YAML().dump(session.config().model_dump(exclude_none=True), text := io.StringIO())
    file = session.flags.get("config") or session.service.home.config
    view.print(Text(clean(f"# Your file: {file}\n{text.getvalue()}").rstrip()))
