"""How an approval is put to a person in words, and how the answer is read."""

from typing import NamedTuple


class Answer(NamedTuple):
    approved: bool
    reason: str | None = None
    always: bool = False


def parse_answer(text: str) -> Answer | None:
    """Only a bare yes allows, so that a sentence that was meant as a message never does."""
    word, _, reason = " ".join(text.split()).partition(" ")
    word = word.lower()
    if word.rstrip(",:.") in ("n", "no"):
        return Answer(False, reason or None)
    if not reason and word in ("y", "yes", "a", "always"):
        return Answer(True, always=word.startswith("a"))
    return None


def question(kind: str, rules: list[str]) -> str:
    if kind == "plan_approval":
        return "Go ahead? y(es) / n(o) [what to change]: "
    return f"Allow? y(es) / n(o) [reason]{' / a(lways)' if rules else ''}: "
