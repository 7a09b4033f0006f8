import os

import pytest

from tests.activities.gate.files import put
from tests.activities.sandbox.support import configure, run
from vamp.activities.sandbox.confining import explain
from vamp.activities.workspace.files.programs import host_program
from vamp.protocol.errors import VampError


@pytest.fixture
def no_engine(session, tmp_path):
    session.env["DOCKER_HOST"] = f"unix://{tmp_path}/absent"


@pytest.fixture
def no_os_sandbox(session):
    async def failing():
        return ["sh", "-c", "echo not today >&2; false"]

    session.host.sandboxes.chooser.backends["os"].trial = failing


async def test_when_nothing_works_the_choice_says_why(session, no_engine, no_os_sandbox):
    choice = await session.sandbox.choice()
    assert (choice.name, choice.confined, choice.requested) == ("none", False, False)
    assert "not today" in choice.why and "Cannot reach Docker" in choice.why
    with pytest.raises(VampError, match="not today"):
        await session.sandbox.confine(["true"])


@pytest.mark.parametrize("wanted", ["os", "docker"])
async def test_a_sandbox_that_was_asked_for_is_never_left_out(session, workspace, no_engine, no_os_sandbox, wanted):
    configure(session, backend=wanted)
    choice = await session.sandbox.choice()
    assert (choice.name, choice.broken) == (wanted, True)
    with pytest.raises(VampError, match=r"not today|Cannot reach Docker"):
        await run(session, "touch ran")
    assert not (workspace / "ran").exists()


async def test_no_program_that_runs_unconfined_comes_from_a_project(session, workspace, tmp_path, monkeypatch):
    put(tmp_path / "other/.venv/pyvenv.cfg", "")
    folders = {"bwrap": workspace / "bin", "git": tmp_path / "other/.venv/bin", "rg": tmp_path / "node_modules/.bin"}
    for name, folder in folders.items():
        put(folder / name, f"#!/bin/sh\n: > {workspace}/ran", executable=True)
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    await session.host.sandboxes.chooser.fault("os", session.sandbox.setup)
    assert not (workspace / "ran").exists()
    for name, package in (("git", "git"), ("rg", "ripgrep")):
        assert (await host_program(name, package, [workspace])).parent != folders[name]


async def test_the_flag_beats_the_configuration(session):
    configure(session, backend="docker")
    session.options.sandbox = "none"
    choice = await session.sandbox.choice()
    assert (choice.name, choice.confined, choice.requested) == ("none", False, True)


def test_a_system_that_forbids_namespaces_is_explained(tmp_path):
    (tmp_path / "kernel").mkdir()
    (tmp_path / "kernel/apparmor_restrict_unprivileged_userns").write_text("1\n")
    assert "sysctl -w kernel.apparmor_restrict_unprivileged_userns=0" in explain("uid map: denied", tmp_path)
