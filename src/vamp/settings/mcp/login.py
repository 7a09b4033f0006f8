"""OAuth for MCP servers. The tokens are in VAMP_HOME/mcp, which the client and the worker share."""

import hashlib
import json
from collections.abc import Awaitable, Callable
from pathlib import Path

from mcp.client import oauth

from vamp.protocol.errors import UsageError
from vamp.protocol.mcp import ServerConfig
from vamp.settings.home import Home, private_dir, write_private
from vamp.settings.mcp.client import CONNECT_SECONDS, connect, describe, http_transport


def oauth_for(
    home: Home, config: ServerConfig, handler: oauth.AuthorizationHandler | None = None
) -> oauth.UserAuth | None:
    """None where the user authorizes with a header. With no `handler`, it uses and refreshes tokens but never asks."""
    if "authorization" in map(str.lower, config.headers):
        return None
    settings = {}
    try:
        if given := config.oauth:
            client = oauth.RegisteredClient(**given.model_dump(exclude={"redirect_uri"}))
            settings[config.url] = oauth.ServerSettings(
                client=client, redirect_uri=given.redirect_uri, allow_fixed_redirect_uri=True
            )
    except ValueError as error:
        raise UsageError(f"its `oauth` settings are not valid: {describe(error, '')}") from None
    store = oauth.FileOAuthStore(private_dir(home.root / "mcp"), encryption_key=None)
    app = oauth.OAuthApp("vamp", store=store, server_settings=settings, authorization_handler=handler)
    return app.auth(config.url, user_id="local")


def keep_challenge(home: Home, error: BaseException) -> None:
    """A call that lacks a scope leaves word of it for the next login."""
    if isinstance(error, oauth.AuthorizationRequiredError) and error.challenge and error.challenge.insufficient_scope:
        write_private(
            _challenge_file(home, error.challenge.server_url),
            error.challenge.model_dump_json(include={"params"}).encode(),
        )


async def login(home: Home, config: ServerConfig, open_url: Callable[[str], Awaitable[object]] | None = None) -> bool:
    """Sends the user to the server's login page. False if the server offers no login."""
    asked = False

    async def authorize(auth: oauth.UserAuth, challenge: oauth.Challenge | None) -> None:
        nonlocal asked
        asked = True
        await oauth.authorize_in_browser(auth, challenge, open_url=open_url)

    if (auth := oauth_for(home, config, authorize)) is None:
        raise UsageError("it has an `Authorization` header. Remove that to log in instead")
    if (kept := _challenge_file(home, config.url)).exists():
        params = json.loads(kept.read_bytes())["params"]
        kept.unlink()
        await authorize(auth, oauth.Challenge(server_url=config.url, params=params))
    async with connect(lambda: http_transport(config, auth), read_timeout_seconds=CONNECT_SECONDS) as client:
        await client.list_tools()
    if not asked:  # the user wants another account, or the server asks only when a tool is called
        try:
            await auth.discover()
        except oauth.OAuthError:
            return False
        await authorize(auth, None)
    return True


async def logout(home: Home, config: ServerConfig) -> None:
    if auth := oauth_for(home, config.model_copy(update={"headers": {}})):
        await auth.delete_tokens()


def _challenge_file(home: Home, url: str) -> Path:
    return home.root / "mcp" / f"{hashlib.sha256(url.encode()).hexdigest()[:16]}.challenge"
