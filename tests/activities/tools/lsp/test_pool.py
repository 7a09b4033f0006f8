import asyncio

import pytest

from tests.activities.tools.lsp import odd
from tests.activities.tools.lsp.editing import change
from tests.support.calls import use
from tests.support.waiting import wait_for
from vamp.activities.base.results import ToolError
from vamp.activities.sandbox.commands import Sandbox
from vamp.activities.tools.builtin.go_to_definition import TOOL as DEFINITION
from vamp.activities.tools.builtin.hover import TOOL as HOVER
from vamp.activities.tools.lsp import pool
from vamp.activities.tools.lsp.edits import has_unseen, last_problems, new_problems
from vamp.protocol.errors import VampError
from vamp.settings.trust import trust


@pytest.fixture
async def program(session, workspace, tmp_path):
    if fault := await session.host.sandboxes.chooser.fault("os", session.sandbox.setup):
        pytest.skip(fault)
    return odd.install(tmp_path / "tools", workspace, session.env)


async def hover(session, word):
    return (await use(session, HOVER, **odd.at(word))).content


async def gone(program):
    await asyncio.to_thread(wait_for, lambda: not odd.processes(program), "the server's end")


async def test_calls_at_the_same_time_share_one_server_through_its_noise(session, program):
    answers = await asyncio.gather(*(hover(session, word) for word in ("plain", "noise", "plain")))
    assert len({answer.split()[1] for answer in answers}) == 1


async def test_a_crash_costs_one_error_and_the_server_comes_back(session, program):
    before = await hover(session, "plain")
    with pytest.raises(ToolError, match="metals exited: error: out of cheese"):
        await hover(session, "crash")
    assert await hover(session, "plain") != before


async def test_a_killed_server_is_replaced_unnoticed(session, program):
    before = await hover(session, "plain")
    max(odd.processes(program), key=lambda process: len(process.parents())).kill()
    assert await hover(session, "plain") != before


async def test_a_server_that_hangs_is_replaced(session, program, monkeypatch):
    before = await hover(session, "plain")
    with monkeypatch.context() as patch, pytest.raises(ToolError, match="no answer"):
        patch.setattr(pool, "CALL_SECONDS", 0.2)
        await hover(session, "hang")
    assert await hover(session, "plain") != before


@pytest.mark.parametrize(
    ("script", "why"), [("echo 'error: no runtime' >&2", "error: no runtime"), ("sleep 600", "did not start")]
)
async def test_the_index_stands_in_for_a_server_that_does_not_start(
    session, workspace, program, monkeypatch, script, why
):
    monkeypatch.setattr(pool, "START_SECONDS", 0.2 if "sleep" in script else 90)
    program.write_text(f"#!/bin/sh\n{script}\n")
    (workspace / "lib.scala").write_text("def plain = 1\n")
    found, note = (await use(session, DEFINITION, **odd.at("plain"))).content.splitlines()
    assert found == "lib.scala:1: def plain = 1"
    assert "symbol index" in note and why in note
    await gone(program)


async def test_an_idle_server_retires_with_all_that_it_started(session, program, monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.5)
    assert (await hover(session, "spawn")).startswith("spawn")
    await gone(program)
    assert (await hover(session, "plain")).startswith("plain")


async def test_a_stop_during_the_start_leaves_the_pool_usable(session, program):
    call = asyncio.create_task(hover(session, "plain"))
    while not session.host.language_servers.slots:
        await asyncio.sleep(0)
    call.cancel()
    assert (await hover(session, "spawn")).startswith("spawn")
    await session.host.close()
    assert odd.processes(program) == []


async def test_an_edit_starts_no_server_and_the_turn_outwaits_none(session, workspace, program, monkeypatch):
    file, servers, notices = workspace / "odd.scala", session.host.language_servers, []
    await change(session, file, file.read_text() + "\none")
    assert not has_unseen(servers, session.id) and odd.processes(program) == []
    await hover(session, "plain")
    monkeypatch.setattr("vamp.activities.tools.lsp.edits.LAST_SECONDS", 0.2)
    monkeypatch.setattr("vamp.activities.tools.lsp.diagnosis.REPORT_SECONDS", 600)
    monkeypatch.setattr(session, "notice", notices.append)
    await change(session, file, file.read_text() + "\ntwo")
    assert new_problems(session.languages) == "" and has_unseen(servers, session.id)
    assert await last_problems(session.languages) == "" and not has_unseen(servers, session.id)
    assert notices == ["metals did not finish checking the edits in 0.2 s."]
    assert (await hover(session, "plain")).startswith("plain")


async def test_a_server_is_confined_unless_the_project_is_trusted_and_the_sandbox_off(session, program):
    session.env["OPENAI_API_KEY"] = "sk-made-up-for-this-test"
    session.options.sandbox = "none"
    assert [await hover(session, word) for word in ("write", "key")] == ["read-only", "no key"]
    await session.host.close()
    trust(session.home, session.site.project, {})
    assert (await hover(session, "write")).startswith("write")
    assert await hover(session, "key") == "no key"


async def test_with_no_sandbox_a_server_needs_trust(session, program, monkeypatch):
    async def no_sandbox(*_):
        raise VampError("No namespaces.")

    monkeypatch.setattr(Sandbox, "confine", no_sandbox)
    with pytest.raises(ToolError, match="vamp trust"):
        await hover(session, "plain")
    assert odd.processes(program) == []
    trust(session.home, session.site.project, {})
    assert (await hover(session, "plain")).startswith("plain")


async def test_no_text_is_quoted_from_outside_the_workspace_or_from_credentials(session, workspace, program):
    outside = workspace.parent / "outside.scala"
    for file in (outside, workspace / ".env"):
        file.write_text("private\n")
    (workspace / "link.scala").symlink_to(outside)
    found = (await use(session, DEFINITION, **odd.at("plain"))).content.splitlines()
    assert found == [f"{outside}:1", "link.scala:1", ".env:1"]
