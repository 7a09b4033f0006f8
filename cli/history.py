"""What the up arrow recalls. It comes from the sessions themselves, so deleting one forgets its prompts."""

from contextlib import suppress

from vamp.cli.chat import Chat
from vamp.cli.listings import own_sessions
from vamp.cli.render.text import clean
from vamp.records.sessions import parse_events

MOST_SESSIONS = 20
LONGEST_PROMPT = 10_000


def past_prompts(chat: Chat) -> list[str]:
    """Those of this folder's latest sessions, newest first, each once."""
    from vamp.protocol.views import user_messages

    home, prompts = chat.service.home, []
    for row in [row for row in own_sessions(home) if row["cwd"] == chat.cwd][:MOST_SESSIONS]:
        with suppress(OSError), open(home.session_file(row["id"]), "rb") as file:
            events = parse_events(b"".join(each for each in file if b'"user_message"' in each[:200]))
            prompts += [message.content for _, message in reversed(user_messages(events))]
    return list(dict.fromkeys(clean(each) for each in prompts if len(each) <= LONGEST_PROMPT))
