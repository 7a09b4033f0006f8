"""A whole task, as a user does it. CI also runs this on the installed package, named by VAMP_UNDER_TEST."""

import subprocess
import sys

import pytest

from tests.doubles import FORMATS
from tests.support.driver import assert_whole, data_of, run
from vamp.scripted import call

TEST = f"{sys.executable} -B -m unittest -q"


@pytest.fixture(params=FORMATS)
def model(request):
    with request.param() as double:
        yield double


def test_the_agent_fixes_a_failing_test_and_asks_before_it_deletes(vamp, model, workspace):
    vamp.configure(models={"main": model.entry()})
    (workspace / "total.py").write_text("def total(prices):\n    return sum(prices[1:])\n")
    (workspace / "test_total.py").write_text(
        "import unittest, total\n"
        "class Total(unittest.TestCase):\n"
        "    def test_total(self): self.assertEqual(total.total([1, 2]), 3)\n"
    )
    (workspace / "build").mkdir()
    (workspace / "AGENTS.md").write_text("Prices are whole cents.\n")
    subprocess.run(["git", "init", "-q", "-b", "trunk"], cwd=workspace, check=True)
    fix = call("apply_search_replace", path="total.py", search="prices[1:]", replace="prices")
    model.play(run(TEST), call("read_file", path="total.py"), fix, run(TEST), run("rm -rf build"), "Fixed.")

    client = vamp.popen("run", "fix the failing test")
    hint = next(line for line in iter(client.stderr.readline, "") if "vamp approve" in line)
    [approval] = vamp.json("approvals")
    assert approval["id"] in hint
    assert (workspace / "build").exists()
    vamp("approve", approval["id"])
    assert (client.communicate()[0].strip(), client.returncode) == ("Fixed.", 0)

    assert not (workspace / "build").exists()
    assert "Prices are whole cents." in model.requests[0].text
    assert (model.refusals, model.losses) == ([], [])
    events = vamp.events(approval["session"])
    assert_whole(events)
    assert [result["status"] for result in data_of(events, "tool_result")] == ["error", *["success"] * 4]
    assert [event["type"] for event in events[-6:]] == [
        *(
            "assistant_message",
            "interrupt_request",
            "interrupt_response",
            "tool_result",
            "assistant_message",
            "turn_end",
        )
    ]
    assert {(event["cwd"], event["gitBranch"]) for event in events} == {(str(workspace), "trunk")}
