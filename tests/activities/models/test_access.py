"""Credentials and proxies come from the shell that a call is for, as the vendors' own tools take them."""

import asyncio
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.doubles import FORMATS, Messages
from vamp.scripted import Reply, error


def headers(talk):
    return talk.model.requests[-1].headers


async def test_anthropics_token_is_a_bearer_token(talk):
    talk.configure("anthropic/claude-sonnet-5-6", api_key_env=None)
    talk.env["ANTHROPIC_AUTH_TOKEN"] = "my-own-token"
    talk.answer(error(401, "my-own-token is old"))
    reason = (await talk.failure()).reason
    assert (headers(talk)["authorization"], headers(talk).get("x-api-key")) == ("Bearer my-own-token", None)
    assert "ANTHROPIC_AUTH_TOKEN" in reason and "my-own-token" not in reason


@pytest.mark.parametrize("name", ["azure/deployment", "azure/gpt-5.5"])
async def test_azures_token_is_a_bearer_token(talk, name):
    talk.write({"models": {"main": {"model": name}}})
    talk.env |= {"AZURE_AD_TOKEN": "my-own-token", "AZURE_OPENAI_ENDPOINT": talk.model.url.removesuffix("/v1")}
    talk.answer(error(503, "Down"))
    await talk.failure()
    assert headers(talk)["authorization"] == "Bearer my-own-token" and "none" not in headers(talk).values()


async def test_aws_signs_with_the_files_and_the_profile_that_the_shell_names(talk, tmp_path):
    def profile(name, id):
        return f"[{name}]\naws_access_key_id = {id}\naws_secret_access_key = hush-hush\n"

    (talk.session.home.root / ".aws").mkdir()
    (talk.session.home.root / ".aws/credentials").write_text(profile("work", "AKIAOTHER"))
    (tmp_path / "keys").write_text(profile("work", "AKIAWORK"))
    (tmp_path / "config").write_text("[profile work]\nregion = eu-north-1\n")
    talk.configure("bedrock/us.anthropic.claude-sonnet-5-5", api_key_env=None)
    talk.env |= {"AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "keys"), "AWS_CONFIG_FILE": str(tmp_path / "config")}
    talk.env["AWS_PROFILE"] = "work"
    talk.answer(error(503, "Down"))
    await talk.failure()
    assert "AKIAWORK" in headers(talk)["authorization"] and "eu-north-1" in headers(talk)["authorization"]
    talk.env["AWS_PROFILE"] = "wrok"
    failure = await talk.failure()
    assert failure.kind == "rejected" and "wrok" in failure.reason


class Tokens(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": "from-google", "expires_in": 3600}).encode())

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("name", ["vertex_ai/gemini-3.5-flash", "vertex_ai/claude-sonnet-5-5"])
async def test_vertex_signs_in_with_a_service_account(talk, tmp_path, monkeypatch, name):
    from cryptography.hazmat.primitives import serialization as s
    from cryptography.hazmat.primitives.asymmetric import rsa
    from google.auth import jwt

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    key = rsa.generate_private_key(65537, 2048).private_bytes(s.Encoding.PEM, s.PrivateFormat.PKCS8, s.NoEncryption())
    with HTTPServer(("127.0.0.1", 0), Tokens) as tokens:
        threading.Thread(target=tokens.handle_request, daemon=True).start()
        account = {"type": "service_account", "project_id": "mine", "client_email": "me@example.com"}
        account |= {"private_key": key.decode(), "token_uri": f"http://127.0.0.1:{tokens.server_port}"}
        (tmp_path / "account.json").write_text(json.dumps(account))
        talk.env["GOOGLE_APPLICATION_CREDENTIALS"] = str(tmp_path / "account.json")
        talk.configure(name, api_key_env=None)
        talk.answer(error(503, "Down"))
        assert "Down" in (await talk.failure()).reason
    token = headers(talk)["authorization"].removeprefix("Bearer ")  # Google also takes one that the account signs
    assert token == "from-google" or jwt.decode(token, verify=False)["iss"] == "me@example.com"


@pytest.fixture
async def proxy(talk):
    """Speaks SOCKS5 and HTTP, counts its requests, and leads to the test's model alone."""
    requests, writers = [], []

    async def pipe(reader, writer, seen):
        while data := await reader.read(65536):
            seen += [data] * data.startswith(b"POST")
            writer.write(data.replace(f"POST http://127.0.0.1:{talk.model.server_port}".encode(), b"POST "))
        writer.close()

    async def serve(reader, writer):
        if server.scheme == "socks5":
            await reader.readexactly((await reader.readexactly(2))[1])
            writer.write(b"\5\0")
            await reader.readexactly(10)
            writer.write(b"\5\0\0\1" + bytes(6))
        answers, upstream = await asyncio.open_connection("127.0.0.1", talk.model.server_port)
        writers.extend([writer, upstream])
        await asyncio.gather(pipe(reader, upstream, requests), pipe(answers, writer, []))

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    server.requests, server.port = requests, server.sockets[0].getsockname()[1]
    yield server
    server.close()
    for writer in writers:
        writer.close()


@pytest.mark.parametrize(("kind", "scheme"), [*((kind, "http") for kind in FORMATS), (Messages, "socks5")])
async def test_each_call_goes_by_the_shells_proxy_as_it_is_now(talk, proxy, monkeypatch, kind, scheme):
    proxy.scheme, address, plain = scheme, f"{scheme}://127.0.0.1:{proxy.port}", talk.env
    monkeypatch.setenv("ALL_PROXY", address)  # as the service was started with
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    talk.use(kind)
    for more, count in [
        ({}, 0),
        ({"ALL_PROXY": address}, 1),
        ({"ALL_PROXY": address, "no_proxy": "127.0.0.1"}, 1),
        ({}, 1),
    ]:
        talk.env = plain | more
        assert (await talk.step("hi")).content == "Done."
        assert len(proxy.requests) == count


@pytest.mark.parametrize("name", ["openai/scripted", "azure/deployment", "anthropic/claude-sonnet-5-6"])
@pytest.mark.parametrize(("scheme", "kind"), [("http", "outage"), ("socks5", "outage"), ("socks4", "rejected")])
async def test_errors_name_the_proxy_without_its_password(talk, name, scheme, kind):
    talk.configure(name)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        talk.env["http_proxy"] = f"{scheme}://me:hunter2@{place}"
        failure = await talk.failure()
    assert failure.kind == kind and f"{scheme}://{place} (http_proxy)" in failure.reason
    assert "hunter2" not in failure.reason


@pytest.mark.parametrize("kind", FORMATS)
async def test_calls_share_a_connection(talk, kind):
    double, serving = talk.use(kind), set()
    double.script = lambda _: serving.add(threading.current_thread()) or Reply("Done.")
    for _ in range(3):
        await talk.step("hi")
    assert len(serving) == 1
