"""Commands that show or change how the session runs."""

from rich.table import Table
from rich.text import Text

from vamp.cli.chat import Chat
from vamp.cli.render.text import clean, count, line
from vamp.cli.render.usage import dollars, tokens, usage
from vamp.cli.slash.registry import View, command, one_of
from vamp.protocol import events as e
from vamp.protocol.errors import UsageError
from vamp.protocol.parts import Spent

MOST_MODELS = 50
MAKERS = ("anthropic/", "openai/", "gemini/", "dashscope/", "deepseek/", "mistral/", "xai/")
MODES = ("normal", "plan")
POLICIES = ("default", "ask", "yes", "unattended")


def pairs(rows: dict[str, object]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(overflow="fold")
    table.add_column(overflow="fold")
    for name, value in rows.items():
        if value is not None:
            table.add_row(Text(line(name), "cyan"), Text(clean(str(value))))
    return table


@command("mode", "[normal|plan|POLICY]", one_of(*MODES, *POLICIES))
def mode(chat: Chat, view: View, argument: str) -> None:
    """Switch between normal and plan mode, or set what asks: default, ask, yes or unattended."""
    now = chat.mode()
    wanted = argument.lower().removeprefix("--") or ("normal" if now == "plan" else "plan")
    if wanted in POLICIES:
        chat.configure(policy=wanted)
        view.print(Text(f"Approvals: {wanted}.", "cyan"))
    elif wanted in MODES:
        recorded = chat.started and chat.tree().state.progress.mode != wanted
        chat.configure(mode=wanted)
        if not recorded:
            view.print(Text(f"Mode: {wanted}.", "cyan"))
    else:
        raise UsageError(f"There is no mode {argument!r}. Choose from: {', '.join([*MODES, *POLICIES])}.")


def _model_names(chat: Chat, typed: str) -> list[str]:
    """The configured ones, then the catalogue's, with a model's maker before its resellers."""
    from vamp.settings.models.catalogue import catalogue

    listed = [name for name, entry in catalogue().items() if typed and entry.chat and typed.lower() in name.lower()]
    listed.sort(key=lambda name: (not name.startswith(typed), not name.startswith(MAKERS), len(name), name))
    return [name for name in chat.describe().models if name.startswith(typed)] + listed[:MOST_MODELS]


@command("model", "[NAME]", _model_names)
def model(chat: Chat, view: View, argument: str) -> None:
    """Switch to a configured model, or to any provider/model."""
    if not argument:
        described = chat.describe()
        view.print(Text(f"Model: {line(described.model)}. /model PROVIDER/MODEL takes any that `vamp models` lists."))
        names = described.models
        if len(names) < 2 or (index := view.pick("Which model?", [line(name) for name in names])) is None:
            return
        argument = names[index]
    chat.configure(model=argument)
    view.print(Text(f"Model: {line(argument)}.", "cyan"))


@command("cost")
def cost(chat: Chat, view: View, argument: str) -> None:
    """Show tokens and cost, and how full the context is."""
    described, turn, ended, context = chat.describe(), Spent(), True, 0
    for event in chat.path():
        match event.data:
            case e.UserMessage() if ended:
                turn, ended = Spent(), False
            case e.TurnEnd():
                ended = True
            case e.AssistantMessage(usage=used):
                turn, context = turn.plus(used, steps=1), used.input_tokens + used.output_tokens
            case e.Compaction(usage=used, tokens_after=context):
                turn = turn if ended else turn.plus(used)
    spent, window, budget = described.spent, described.context_window, described.options.budget
    rows: dict[str, object] = {
        "Last turn": f"{count(turn.steps, 'step')}: {usage(turn)}",
        "Session": f"{count(spent.steps, 'step')}: {usage(spent)}",
        "Cost": dollars(spent.cost if spent.steps else 0) + (f" of {dollars(budget)}" if budget else ""),
        "Context": f"{tokens(context)} tokens" + (f" of {tokens(window)} ({context / window:.0%})" if window else ""),
    }
    view.print(pairs(rows))


@command("tools")
def tools(chat: Chat, view: View, argument: str) -> None:
    """List the tools that the model has."""
    sentences = {each["name"]: each["description"].split(". ")[0] for each in chat.inspect("tools")}
    view.print(pairs({name: line(sentence.rstrip("."), 90) for name, sentence in sentences.items()}))


@command("config")
def config(chat: Chat, view: View, argument: str) -> None:
    """Show the configuration in force."""
    import yaml

    text = yaml.safe_dump(chat.inspect("config"), sort_keys=False, allow_unicode=True)
    view.print(Text(clean(f"# Your file: {chat.flags.get('config') or chat.service.home.config}\n{text}").rstrip()))
