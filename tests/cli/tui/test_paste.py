from hypothesis import given
from hypothesis import strategies as st

from vamp.cli.tui.driver import ALT_ENTER, PASTE_END, PASTE_START, STAND_IN, InputFilter


@given(st.text("a\r\n\x1b[201中"), st.integers(1, 9))
def test_a_paste_is_one_whatever_it_holds_and_however_it_is_cut(text, size):
    input, rest = InputFilter(), f"{text}{PASTE_END}z"
    pieces = [f"\x1b\r{PASTE_START}", *(rest[start : start + size] for start in range(0, len(rest), size))]
    assert "".join(map(input.feed, pieces)) == f"{ALT_ENTER}{PASTE_START}{STAND_IN}{PASTE_END}z"
    assert list(input.pastes) == [text]
