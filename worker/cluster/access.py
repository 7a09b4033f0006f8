"""Reaches a cluster, or says in one line why it cannot."""

import asyncio
import os
import re
import socket
import ssl
from collections.abc import Awaitable, Generator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest, GetSystemInfoRequest
from temporalio.client import Client
from temporalio.runtime import Runtime
from temporalio.service import RetryConfig, RPCError, RPCStatusCode, TLSConfig

from vamp.protocol.config import TemporalConfig, TlsConfig
from vamp.protocol.errors import UsageError, VampError
from vamp.settings.config import load_config
from vamp.settings.home import Home, write_private
from vamp.settings.service.keys import payload_keys
from vamp.worker.codec import Seal, data_converter

PATIENCE = timedelta(seconds=60)  # for any one call: a busy cluster is slow
SIGN_OF_LIFE = timedelta(seconds=7)  # for a call that needs no database
WATCH_SECONDS = 2
REFUSALS = (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED)


class Unreachable(VampError):
    """It may pass by itself."""


async def join(home: Home, env: Mapping[str, str], runtime: Runtime | None) -> Client:
    """A first start fails at once. A worker that replaces a dead one waits: its supervisor holds the sessions' keys."""
    joined, supervisor = home.run / "joined", str(os.getppid()).encode()
    while True:
        try:
            client = await _connect(home, env, runtime)
            write_private(joined, supervisor)
            return client
        except Unreachable:
            if not (joined.exists() and joined.read_bytes() == supervisor):
                raise
            await asyncio.sleep(1)


async def _connect(home: Home, env: Mapping[str, str], runtime: Runtime | None) -> Client:
    if not (config := load_config(home).temporal).address:
        raise UsageError("config.yaml no longer names a cluster. Run the command again.")
    if not re.fullmatch(r"([\w.-]+|\[[\w:]+\]):\d{1,5}", config.address):
        raise UsageError(
            f"`temporal.address` should be host:port, such as temporal.example.com:7233, not {config.address}."
        )
    api_key = env.get(config.api_key_env, "").strip() if config.api_key_env else None
    if api_key == "":
        raise UsageError(f"{config.api_key_env} is not set. It must hold the API key of the cluster.")
    tls = _tls(home, config.tls) if config.tls else None
    connecting = Client.connect(
        config.address,
        namespace=config.namespace,
        tls=tls,
        api_key=api_key,
        runtime=runtime,
        data_converter=data_converter(Seal(home, payload_keys(home))),
        retry_config=RetryConfig(max_interval_millis=500, max_elapsed_time_millis=3000),
        identity=f"{socket.gethostname()}:{home.root}#{home.root.stat().st_ino}",  # a copy of the home has another
    )
    try:
        client = await asyncio.wait_for(connecting, SIGN_OF_LIFE.total_seconds())
    except (RuntimeError, ValueError, TimeoutError) as error:
        raise _why_not(config, str(error)) from None
    request = DescribeNamespaceRequest(namespace=client.namespace)
    await watched(client, client.workflow_service.describe_namespace(request, timeout=PATIENCE))
    return client


async def check(client: Client) -> None:
    with _explained(client):
        await client.workflow_service.get_system_info(GetSystemInfoRequest(), timeout=SIGN_OF_LIFE)


async def watched[T](client: Client, work: Awaitable[T]) -> T:
    """Waits for as long as the cluster shows signs of life, and says in a line what went wrong."""
    working = asyncio.ensure_future(work)
    try:
        while not (await asyncio.wait([working], timeout=WATCH_SECONDS))[0]:
            await check(client)
    finally:
        working.cancel()
    with _explained(client):
        return working.result()


@contextmanager
def _explained(client: Client) -> Generator[None]:
    address = client.service_client.config.target_host
    try:
        yield
    except RPCError as error:
        if error.status == RPCStatusCode.NOT_FOUND and "amespace" in error.message:
            raise UsageError(f"{address} has no namespace {client.namespace!r}. Check `temporal.namespace`.") from None
        if error.status in REFUSALS:
            raise _refused(address) from None
        raise Unreachable(f"Cannot reach the cluster at {address}: {error.message.rstrip('.')}.") from None


def _refused(address: str | None) -> UsageError:
    return UsageError(f"{address} refused the credentials. Check the API key, and that it is for this namespace.")


def _why_not(config: TemporalConfig, said: str) -> VampError:
    """The SDK passes on what its Rust core says, as text."""
    address, secure, said = config.address, bool(config.tls or config.api_key_env), said.lower()

    def mentions(*signs: str) -> bool:
        return any(sign in said for sign in signs)

    if mentions("unauthenticated", "permissiondenied", "authentication credentials", "not have permission"):
        return _refused(address)
    if mentions("notvalidforname"):
        return UsageError(f"The certificate of {address} is for another name. Set `temporal.tls.server_name`.")
    if mentions("invalidcertificate"):
        return UsageError(f"The certificate of {address} has expired, or is not signed by `temporal.tls.ca`.")
    if mentions("invalidmessage", "corrupt message"):
        return UsageError(f"{address} does not speak TLS. Check the address, or remove `temporal.tls` and the API key.")
    causes = {"refused": "connection refused", "dns error": "no such host", "time": "no answer"}
    if cause := next((cause for sign, cause in causes.items() if sign in said), None if said else "no answer"):
        return Unreachable(f"Cannot reach the cluster at {address}: {cause}. Check `temporal.address` and the network.")
    if secure:
        return Unreachable(f"{address} hung up. It may want another client certificate: check `temporal.tls.cert`.")
    return Unreachable(f"{address} hung up. It may want TLS, or not be Temporal: check `temporal.tls` and the port.")


def _tls(home: Home, config: TlsConfig) -> TLSConfig:
    named = config.model_dump(include={"ca", "cert", "key"}, exclude_none=True)
    files = {key: home.root / Path(name).expanduser() for key, name in named.items()}
    if ("cert" in files) != ("key" in files):
        raise UsageError("`temporal.tls.cert` and `temporal.tls.key` go together. Give both.")
    contents = {}
    for key, file in files.items():
        try:
            contents[key] = file.read_bytes()
        except OSError as error:
            raise UsageError(f"Cannot read `temporal.tls.{key}`, {file}: {error.strerror}.") from None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if "ca" in files:
            fault = f"{files['ca']} is no certificate in PEM form."
            context.load_verify_locations(files["ca"])
        if "cert" in files:
            fault = f"{files['cert']} and {files['key']} are not a certificate and its unencrypted key, in PEM form."
            context.load_cert_chain(files["cert"], files["key"], password="")
    except OSError:
        raise UsageError(f"{fault} Check `temporal.tls`.") from None
    return TLSConfig(contents.get("ca"), config.server_name, contents.get("cert"), contents.get("key"))
