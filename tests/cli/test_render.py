import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from vamp.cli.plain.greeting import numbered
from vamp.cli.render import tools
from vamp.cli.render.answers import Answer, parse_answer
from vamp.cli.render.listings import branch_lines
from vamp.cli.render.markdown import Prose, last_lines
from vamp.cli.render.text import clean, exact, line
from vamp.cli.render.underway import Underway
from vamp.cli.render.usage import turn_usage
from vamp.protocol import events as e
from vamp.protocol import live
from vamp.protocol.parts import Question, Spent, Usage
from vamp.protocol.views import TurnCost

PIECES = ["\x1b", "[", "]", "31m", "52;c;", "\x07", "\x9b", "\r", "\n", "\u202e", "\ud800", "é", "`", "%1b", "&#27;"]
PIECES += ["<http://a/", ">", "[a](", ")", "|", "\t", "\x08"]
hostile = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


def shown(renderable, width=80):
    console = Console(file=io.StringIO(), width=width, height=24, color_system=None)
    console.print(renderable)
    return console.file.getvalue()


def controls(text):
    return [each for each in text if unicodedata.category(each) in ("Cc", "Cs") and each not in "\n\t"]


@given(hostile)
def test_no_control_character_is_shown(text):
    assert controls(clean(text) + exact(text) + line(text) + shown(Prose(text)) + shown(tools.diff(text))) == []


@given(st.text(st.characters(categories=("L", "N", "P", "S", "Zs"))))
def test_ordinary_text_is_left_alone(text):
    assert clean(text) == exact(text) == text


def test_sequences_are_dropped_whole():
    assert clean("\x1b[31mred\x1b[0m \x1b]0;title\x07a\r\nb") == "red a\nb"


def test_an_address_cannot_smuggle_an_escape_code():
    assert controls(shown(Prose("<http://a/%1b[2J%07>"))) == []


def test_markdown_keeps_angle_brackets_and_shows_addresses():
    text = shown(Prose("Use List<String> and [bold]x[/bold], see [docs](http://example.test/a)"))
    assert "List<String>" in text and "[bold]x[/bold]" in text and "http://example.test/a" in text


def test_an_approval_hides_no_part_of_a_command():
    command = "echo " + "a" * 500 + " \x1b]0;; rm -rf src\x07"
    asked = Question(
        call_id="c", tool="execute_command", args={"command": command, "network": True}, summary="", why=""
    )
    text = shown(tools.approval(e.InterruptRequest(id="1", kind="tool_approval", payload=asked)), width=600)
    assert r"\x1b]0;; rm -rf src\x07" in text and '"network": true' in text


def test_a_removed_line_that_looks_like_a_header_counts():
    assert tools.diff_size("--- a/q.sql\n+++ b/q.sql\n@@ -1,2 +1 @@\n--- comment\n-a\n+++b\n") == "+1 -2"


def test_the_end_of_a_long_reply_stays_inside_its_code_block():
    assert last_lines("Text\n````md\n```\none\ntwo\nthree", 2) == "````md\ntwo\nthree"


def test_a_retried_stream_replaces_its_partial_text():
    underway = Underway("s")
    underway.since = 1
    for update in (live.Text(text="first try"), live.ReplyStarted(model="m"), live.Text(text="second")):
        underway.take(update)
    assert "second" in shown(underway) and "first" not in shown(underway)


def test_what_is_under_way_fits_the_screen():
    underway = Underway("s")
    underway.since, underway.text = 1, "word " * 5000
    assert len(shown(underway, width=30).splitlines()) < 24


def test_usage_names_cached_tokens_and_both_costs():
    turn = Spent(input_tokens=12_300, cached_tokens=8000, output_tokens=450, cost=0.0123, steps=3)
    expected = "3 steps: 12.3k in (8.0k cached), 450 out, $0.0123 · session: 24.6k in (16.0k cached), 900 out, $0.0246"
    assert turn_usage(turn, turn.plus(turn)) == expected


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("Y\n", Answer(True)),
        ("always", Answer(True, always=True)),
        ("no, use git clean", Answer(False, "use git clean")),
        ("n", Answer(False)),
        ("", None),
        ("yes but only the logs", None),
        ("a test is missing", None),
        ("now do the rest", None),
    ],
)
def test_only_a_bare_yes_allows(typed, answer):
    assert parse_answer(typed) == answer


def test_branches_are_drawn_as_a_tree_and_picked_by_their_own_numbers():
    parents = {1: None, 2: 1, 3: 1, 4: 2}
    rows = [
        {"number": n, "parent": parent, "preview": f"p{n}", "current": n == 4, "undone": n == 3}
        for n, parent in parents.items()
    ]
    lines = list(branch_lines(rows).values())
    assert lines == ["  1  p1", "  ├─ 2  p2", "* │  └─ 4  p4", "  └─ 3  p3  (undone)"]
    assert numbered(lines)[1] == {"1": 0, "2": 1, "4": 2, "3": 3}


def test_a_turns_cost_includes_what_was_billed_for_no_reply():
    cost, paid = TurnCost(), Usage(input_tokens=10, cost=0.25)
    billed = e.Billed(usage=paid, model="m", reason="cut")
    for data in (e.UserMessage(content="a"), billed, e.TurnEnd(outcome="failed")):
        cost.take(data)
    assert turn_usage(cost.spent) == "0 steps: 10 in, 0 out, $0.2500"
    for data in (e.UserMessage(content="b"), billed, e.AssistantMessage(model="m", usage=paid)):
        cost.take(data)
    assert turn_usage(cost.spent) == "1 step: 20 in, 0 out, $0.5000"
