from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_core import to_json

from vamp.worker.cluster.member import LARGEST_CARD, MOST_IDLE_ON_CARD, what_fits


@settings(max_examples=30)
@given(diffs=st.lists(st.integers(0, LARGEST_CARD + 1000), max_size=4), idle=st.integers(0, 150))
def test_a_card_fits_a_payload_and_cuts_no_approval(diffs, idle):
    rows = [{"status": "waiting", "approval": {"diff": "+" * size}} for size in diffs]
    rows += [{"status": "idle", "approval": None}] * idle
    rows = [row | {"id": id, "updated": f"{id:03}"} for id, row in enumerate(rows)]
    kept = what_fits(rows)
    assert sum(len(to_json(row)) for row in kept) <= LARGEST_CARD
    assert all(row["approval"] in (None, rows[row["id"]]["approval"]) for row in kept)
    if sum(diffs) < LARGEST_CARD // 2:
        newest_idle = rows[len(diffs) :][-MOST_IDLE_ON_CARD:]
        assert sorted(kept, key=lambda row: row["id"]) == rows[: len(diffs)] + newest_idle
