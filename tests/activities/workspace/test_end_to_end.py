from tests.activities.workspace.support import contents, put, repository
from tests.support.driver import data_of
from vamp.scripted import call


def test_undo_spares_what_the_user_saved_during_an_approval(vamp, model, workspace):
    repository(
        workspace, files := {"app.py": "x = 1\r\ny = 2\r\n", "old.txt": "old", "notes": "1", ".gitignore": "*.log"}
    )
    model.play(
        call("apply_search_replace", path="app.py", search="x = 1\ny", replace="x = 3\nz"),
        call("execute_command", command="echo made > made.txt"),
        call("delete_file", path="old.txt"),
        call("write_file", path="run.log", content="ignored"),
        "Done.",
    )
    session = vamp.detach("Change @app.py")
    assert "-old" in vamp.wait_for(session, "interrupt_request")["payload"]["diff"]
    vamp("approvals")
    put(workspace, {"notes": "the user's"})
    vamp("approve", session)
    vamp.wait_for(session, "turn_end")
    assert [each["status"] for each in data_of(vamp.events(session), "tool_result")] == ["success"] * 4
    assert "2\\ty = 2" in str(model.requests[0].body["messages"])
    after, diff = contents(workspace), vamp("diff", session).stdout
    assert after["app.py"] == "x = 3\r\nz = 2\r\n"
    assert "+made" in diff and "notes" not in diff
    vamp("undo", session)
    assert contents(workspace) == files | {"notes": "the user's"}
    vamp("redo", session)
    assert contents(workspace) == after
