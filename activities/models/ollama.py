"""Ollama has a small context unless it is asked for more, and cuts a longer prompt without a word."""

from vamp.activities.models.assembly import Assembly
from vamp.activities.models.choice import ChosenModel
from vamp.activities.models.failures import failure
from vamp.activities.models.inputs import Json
from vamp.activities.models.library import introduce

PROVIDERS = ("ollama", "ollama_chat")
LEAST_CONTEXT = 32_768
ROOM = 1.5  # for the reply, and for a poor estimate
SHORTEST_JUDGED = 2000  # tokens


def settings_for(model: ChosenModel, estimated_input: int) -> Json:
    # The `ollama` route flattens a conversation into one prompt, and has no real tool calls.
    name = f"ollama_chat/{model.name.partition('/')[2]}"
    introduce(name)
    size = LEAST_CONTEXT
    while size < estimated_input * ROOM:  # each new size loads the model again, so there are few
        size *= 2
    extra = {"truncate": False, "shift": False} | model.config.params.get("extra_body", {})
    return {"model": name, "num_ctx": model.context_window or size, "extra_body": extra}


def check_whole(model: ChosenModel, reply: Assembly, context: int, estimated_text: int) -> None:
    """For a server that is too old to know `truncate`."""
    read = reply.tokens.input if reply.tokens else None
    if read and (read >= context or (estimated_text >= SHORTEST_JUDGED and read < estimated_text / 2)):
        raise failure("too_long", f"{model.name} read only {read:,} of about {estimated_text:,} tokens of the prompt.")
