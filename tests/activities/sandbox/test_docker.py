import os

import pytest

from tests.activities.sandbox.support import DOCKER, begin, configure, output, run
from tests.support.calls import use
from tests.support.hosts import next_worker
from vamp.activities.base.results import ToolError
from vamp.activities.sandbox import images
from vamp.activities.sandbox.engine import engine, engine_address
from vamp.activities.tools.builtin.execute_command import TOOL as EXECUTE
from vamp.protocol.errors import VampError
from vamp.settings.trust import contents, trust

pytestmark = [DOCKER, pytest.mark.usefixtures("backend")]


@pytest.fixture
def client(backend):
    with engine(engine_address(os.environ)) as client:
        yield client


def containers(client, session):
    return client.containers(all=True, filters={"label": f"vamp.session={session.id}"})


async def test_one_limited_container_stays_warm_across_workers(session, client):
    assert await output(session, "pwd") == "/workspace"
    await output(session, "python --version && node --version && git --version && rg -V && fd -V && cc --version")
    (before,) = containers(client, session)
    await next_worker(session)
    assert await output(session, "grep CapEff /proc/self/status") == "CapEff:\t0000000000000000"
    assert [each["Id"] for each in containers(client, session)] == [before["Id"]]

    settings = client.inspect_container(before)["HostConfig"]
    limits = [settings[name] for name in ("NanoCpus", "Memory", "PidsLimit", "NetworkMode")]
    assert limits == [min(2, client.info()["NCPU"]) * 10**9, 2 << 30, 256, "none"]
    await session.host.sandboxes.discard(session.site)
    assert not containers(client, session)


async def test_passing_a_limit_ends_that_command_only(session, workspace):
    configure(session, memory="100m", pids=48)
    neighbour = await begin(
        session, "echo; python -c 'import os, time\nwhile not os.path.exists(\"go\"): time.sleep(.02)'"
    )
    greedy = await use(session, EXECUTE, command="python -c 'b\"x\" * 500_000_000'")
    assert greedy.failed and "out of memory" in greedy.content

    forks = "python -c 'import os, time\nwhile os.fork(): pass\ntime.sleep(600)'"
    assert (await run(session, forks)).ending == "processes"
    assert (await run(session, "for i in $(seq 100); do sleep 600 & done; wait")).ending == "processes"
    assert int(await output(session, "ps -e | wc -l")) < 20
    (workspace / "go").touch()
    assert (await neighbour).succeeded


async def test_a_projects_dockerfile_counts_once_trusted_and_is_rebuilt(session, workspace, client):
    session.options.sandbox = "auto"
    (workspace / ".vamp").mkdir()
    (workspace / ".vamp/Dockerfile").write_text("FROM vamp-sandbox:latest\nCOPY note /note\n")
    assert not images.names_an_image(session.sandbox.setup)
    try:
        for note in ("first", "second"):
            (workspace / ".vamp/note").write_text(note)
            trust(session.home, workspace, contents(session.home, workspace))
            assert (await session.sandbox.choice()).name == "docker"
            with session.log.feed.follow() as updates:
                assert await output(session, "cat /note") == note
            assert "Building the sandbox image" in updates.get_nowait().text
    finally:
        await session.host.sandboxes.discard(session.site)
        client.remove_image(images.image_of(session.sandbox.setup).tag, force=True)


async def test_an_image_that_cannot_serve_says_why(session, client):
    dockerfile = session.home.root / "Dockerfile"
    dockerfile.write_text("FROM vamp-sandbox:latest\nRUN echo the cause; false\n")
    with pytest.raises(VampError, match=r"(?s)Could not get the image.*the cause"):
        await run(session, "true")
    dockerfile.write_text("FROM scratch\nENV EMPTY=1\n")
    with pytest.raises(VampError, match="has no bash"):
        await run(session, "true")
    client.remove_image(images.image_of(session.sandbox.setup).tag, force=True)


async def test_a_named_image_makes_auto_pick_docker(session, client):
    await output(session, "true")
    client.tag(images.OWN_IMAGE, "vamp-named", session.id)
    try:
        configure(session, image=f"vamp-named:{session.id}")
        session.options.sandbox = "auto"
        await output(session, "true")
        assert f"vamp-named:{session.id}" in [each["Image"] for each in containers(client, session)]
    finally:
        client.remove_image(f"vamp-named:{session.id}", force=True)


async def test_an_engine_that_goes_away_ends_that_command_only(session, client, tmp_path):
    (link := tmp_path / "e").symlink_to(socket := engine_address(os.environ).removeprefix("unix://"))
    session.env["DOCKER_HOST"] = f"unix://{link}"
    task = await begin(session, "echo before; sleep 600")
    link.unlink()
    with engine(session.env["DOCKER_HOST"]) as workers:
        workers.close()
    client.remove_container(containers(client, session)[0], force=True)
    assert ((await task).ending, (await task).output) == ("unknown", "before\n")
    with pytest.raises(ToolError, match=r"did not run\. Cannot reach Docker"):
        await use(session, EXECUTE, command="true")
    link.symlink_to(socket)
    assert await output(session, "echo back") == "back"


async def test_a_container_is_found_again_though_the_first_ping_is_lost(session, monkeypatch):
    await output(session, "true")
    await next_worker(session)
    write, to_lose = os.write, [b"ping\n"]
    monkeypatch.setattr(os, "write", lambda to, data: len(to_lose.pop()) if data in to_lose else write(to, data))
    (box,) = session.host.sandboxes.boxes.of(session.site)
    assert await box.alive()
    assert not to_lose


async def test_tools_that_a_profile_adds_are_found_and_the_images_path_keeps_its_order(session, client):
    (session.home.root / "Dockerfile").write_text(
        "FROM vamp-sandbox:latest\nENV PATH=/venv/bin:$PATH KEPT=image\n"
        "RUN echo 'echo noise; export PATH=/conda/bin:$PATH KEPT=profile ADDED=profile' >/etc/profile.d/conda.sh\n"
        "RUN chmod 755 /root; echo '[ -z \"$PS1\" ] && return; PATH=/nvm/bin:$PATH' >/root/.bashrc\n"
    )
    try:
        path, *others = (await output(session, "echo $PATH $KEPT $ADDED $HOME")).split()
        assert {"/conda/bin", "/nvm/bin"} <= set(path.partition("/venv/bin")[0].split(":"))
        assert path.index("/venv/bin") < path.index("/usr/bin") and others == ["image", "profile", "/home/vamp"]
    finally:
        await session.host.sandboxes.discard(session.site)
        client.remove_image(images.image_of(session.sandbox.setup).tag, force=True)
