import os
import signal

from tests.activities.tools.lsp import odd
from tests.support.driver import data_of
from tests.support.waiting import wait_for
from vamp.scripted import call


def test_a_turn_navigates_and_hears_of_the_error_that_it_made(vamp, model, project):
    project("go")
    model.play(
        call("go_to_definition", path="main.go", line=3, symbol="greet"),
        call("diagnostics", path="main.go"),
        call("apply_search_replace", path="main.go", search='greet("x")', replace="greet(missing)"),
        "Done.",
        "It can stay.",
    )
    events = vamp.turn("Go")
    found, clean, edited = (result["content"] for result in data_of(events, "tool_result"))
    assert (found, clean) == ("lib.go:4: func greet(name string) string { return name }", "No errors or warnings.")
    assert "error" not in edited
    told = "Your earlier edits introduced errors:\nmain.go:3: error: undefined: missing"
    assert [each["shown"] for each in data_of(events, "reminder") if each["source"] == "problems"] == [told]
    assert data_of(events, "assistant_message")[-1]["content"] == "It can stay."
    assert vamp("lsp", "check").stdout.split() == ["go", "ok", "gopls", "runs", "in", "the", "sandbox"]


def test_list_check_and_install_name_what_is_wrong(vamp, workspace, tmp_path, project):
    project("go")
    program = odd.install(tmp_path / "tools", workspace, vamp.env)
    program.write_text("#!/bin/sh\necho 'error: no runtime' >&2\n")
    rows = {row["language"]: row["command"] for row in vamp.json("lsp", "list")}
    assert len(rows) == 17 and rows["scala"] == [str(program)]
    assert "metals exited: error: no runtime" in vamp("lsp", "check", "Scala", status=1).stdout
    assert "knows no server for 'cobol'" in vamp("lsp", "install", "cobol", status=2).stderr
    assert "rustup component add" in vamp("lsp", "install", "rs", status=2).stderr


def test_no_server_outlives_a_killed_worker_or_the_service(own_vamp, model, workspace, tmp_path, project):
    project("go")
    program = odd.install(tmp_path / "tools", workspace, own_vamp.env)
    model.play(call("hover", **odd.at("spawn")), "Done.")
    for end in (
        lambda: os.kill(own_vamp.service["pids"]["worker"], signal.SIGKILL),
        lambda: own_vamp("service", "stop"),
    ):
        assert data_of(own_vamp.turn("Go"), "tool_result")[0]["content"].startswith("spawn")
        assert odd.processes(program)
        end()
        wait_for(lambda: not odd.processes(program), "the server's end")
