from collections.abc import Sequence

from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.shortcuts import choice


def pick(title: str, choices: Sequence[str]) -> int | None:
    """A list for the arrow keys. Esc backs out."""
    keys = KeyBindings()

    @keys.add("escape", eager=True)
    def back_out(event: KeyPressEvent) -> None:
        event.app.exit(result=None)

    options: list[tuple[int | None, str]] = list(enumerate(choices))
    return choice(title, options=options, key_bindings=keys)
