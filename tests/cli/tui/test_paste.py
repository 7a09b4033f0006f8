from hypothesis import given
from hypothesis import strategies as st

from vamp.cli.tui.driver import InputParser


@given(st.text("a\n\x1b[201"), st.integers(1, 9))
def test_a_paste_is_the_same_however_it_is_cut(text, size):
    parser, rest = InputParser(), f"{text}\x1b[201~"
    pieces = ["\x1b[200~", *(rest[start : start + size] for start in range(0, len(rest), size))]
    assert [event.text for piece in pieces for event in parser.feed(piece)] == [text]
