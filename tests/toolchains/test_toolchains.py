"""The quick ones. `python -m benchmarks.toolchains` tries all."""

import pytest

from tests.toolchains.cases import CASES
from tests.toolchains.trial import missing, try_case


@pytest.mark.parametrize("name", ["uv", "npm"])
def test_only_a_new_dependency_asks(vamp, name):
    if absent := missing(CASES[name]):
        pytest.skip(f"needs {absent[0]}")
    asked = try_case(vamp, CASES[name])
    assert (asked["test"], asked["add"], asked["use"]) == (0, 1, 0)
