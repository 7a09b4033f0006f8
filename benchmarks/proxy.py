"""A download through a sandbox's proxy, against the same one made directly. All hosts are on this machine."""

import asyncio
import subprocess
import tempfile
import uuid
from pathlib import Path
from statistics import median

from tests.activities.sandbox.servers import web_server
from vamp.activities.base.hosts import Grant
from vamp.activities.base.site import Site
from vamp.activities.sandbox.commands import Command, Sandbox, Sandboxes
from vamp.activities.sandbox.network.authority import Authority
from vamp.activities.sandbox.setup import Setup
from vamp.protocol.config import Config
from vamp.settings.home import Home

ADDRESS = "127.0.0.2"  # which commands reach through the proxy, unlike localhost
ROUNDS = 9
BIG, SMALL = "bytes/200000000", "bytes/50000?[1-200]"


async def compare(sandbox: Sandbox, title: str, url: str) -> None:
    script = f"curl -sf --cacert ca.pem -w '%{{stderr}}%{{time_total}}\\n' '{url}' > /dev/null"
    site, direct, proxied = sandbox.setup.site, [], []
    for _ in range(ROUNDS):
        done = subprocess.run(script, shell=True, cwd=site.workspace, env=site.env, capture_output=True, check=True)
        direct.append(sum(map(float, done.stderr.split())))
        result = await sandbox.run(site.operation(str(uuid.uuid4())), Command(script, grant=Grant(hosts=(ADDRESS,))))
        assert result.succeeded, result
        proxied.append(sum(map(float, result.output.split())))
    one, other = median(direct), median(proxied)
    print(f"{title}: {one * 1000:.0f} ms directly, {other * 1000:.0f} ms through the proxy, {other / one:.2f}x")


async def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        (workspace := Path(name, "workspace")).mkdir()
        env = {"PATH": "/usr/bin:/bin", "HOME": str(Path(name, "user"))}
        site = Site(Home(Path(name, "home")), str(uuid.uuid4()), workspace, workspace, (), None, env)
        sandbox, authority = Sandbox(Sandboxes(), Setup.of(site, Config(), "os", print)), Authority(Path(name))
        (workspace / "ca.pem").write_bytes(authority.certificate)
        print("The target is at most 1.2x.")
        try:
            with web_server(ADDRESS, tls=authority.posing_as(ADDRESS)) as secure, web_server(ADDRESS) as plain:
                await compare(sandbox, "200 MB, https", f"https://{ADDRESS}:{secure.port}/{BIG}")
                await compare(sandbox, "200 MB, http", f"http://{ADDRESS}:{plain.port}/{BIG}")
                await compare(sandbox, "200 files of 50 kB, https", f"https://{ADDRESS}:{secure.port}/{SMALL}")
        finally:
            await sandbox.shared.discard(site)


if __name__ == "__main__":
    asyncio.run(main())
