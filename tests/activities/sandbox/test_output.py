import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from vamp.activities.sandbox.output import Printed
from vamp.activities.sandbox.spool import Ticket
from vamp.settings.secrets.mask import Mask


@given(st.lists(st.binary(max_size=9), min_size=4, max_size=4), st.integers(0, 40), st.integers(0, 40))
def test_offsets_count_the_bytes_that_were_dropped(parts, start, end):
    first, dropped, old, new = parts
    with tempfile.TemporaryDirectory() as folder:
        for kind, content in {"out": first, "old": old, "new": new, "dropped": b"%d\n" % len(dropped)}.items():
            Path(folder, f"a.{kind}").write_bytes(content)
        printed, whole = Printed(Ticket(Path(folder), "a"), Mask()), [*first, *[None] * len(dropped), *old, *new]
        assert printed.size == len(whole)
        assert printed.between(start, end) == bytes(byte for byte in whole[start:end] if byte is not None)
