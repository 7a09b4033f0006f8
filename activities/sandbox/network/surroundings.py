"""How the user's own programs get out: their proxy, and their registries with the passwords that commands never see."""

import os
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from netrc import NetrcParseError, netrc
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from vamp.protocol.hosts import split_host

# Only the user's: a project's files could send a password anywhere.
_FILES = (
    *(".npmrc", ".yarnrc", ".yarnrc.yml", ".pip/pip.conf", ".condarc", ".cargo/config.toml", ".m2/settings.xml"),
    *(".config/pip/pip.conf", ".config/uv/uv.toml", ".config/pypoetry/config.toml", ".config/go/env"),
    *("Library/Application Support/pip/pip.conf", "/etc/pip.conf", "/etc/uv/uv.toml", ".netrc"),
)
_NAMES_A_FILE = ("PIP_CONFIG_FILE", "UV_CONFIG_FILE", "NPM_CONFIG_USERCONFIG", "npm_config_userconfig")
_NAMES_A_REGISTRY = re.compile(
    r"(?i)(PIP|UV)_.*INDEX(_URL)?|(NPM_CONFIG|YARN|COREPACK|BUN)_.*REGISTRY.*|GOPROXY|CARGO_.*_INDEX"
)
_URL = re.compile(r"""https?://[^\s"'<>,|]+""")
_PROXY_SETTING = re.compile(r"""(?im)^\s*(?:https?[-_]?)?proxy\s*[=:]?\s*["']?(\w+://[^\s"']+).*""")
_NPM_SETTING = re.compile(r"""(?m)^\s*//(\S+?)/?:(_authToken|_auth|username|_password)\s*=\s*["']?([^\s"']+)""")
_TRUST = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS")


@dataclass(frozen=True)
class Registry:
    scheme: str
    name: str
    port: int
    folder: str  # the password goes only with requests below this
    authorization: str = field(default="", repr=False)


@dataclass(frozen=True)
class Surroundings:
    proxies: dict[str, str] = field(repr=False)  # by scheme, and `no`
    registries: list[Registry]
    trusted: list[str]  # files of certificates, beside the system's


def surroundings_of(env: Mapping[str, str], home: Path) -> Surroundings:
    settings = env.get("XDG_CONFIG_HOME") or ".config"
    names = (*(name.replace(".config", settings) for name in _FILES), *filter(None, map(env.get, _NAMES_A_FILE)))
    paths = [path for name in names if os.access(path := os.path.join(home, name), os.R_OK)]
    return _read(tuple(env.items()), tuple((path, os.stat(path).st_ctime_ns) for path in paths))


def basic(user: str, password: str) -> str:
    return f"Basic {b64encode(f'{user}:{password}'.encode()).decode()}"


def login_in(url: SplitResult) -> str:
    return basic(unquote(url.username), unquote(url.password or "")) if url.username else ""


@lru_cache(16)
def _read(variables: tuple[tuple[str, str], ...], files: tuple[tuple[str, int], ...]) -> Surroundings:
    env, paths = dict(variables), [Path(path) for path, _ in files if os.path.isfile(path)]
    logins = next((path for path in paths if path.name == ".netrc"), None)
    text = "\n".join(path.read_text(errors="replace") for path in paths if path != logins)
    text = re.sub(r"\$\{(\w+)\??\}", lambda found: env.get(found[1], ""), re.sub(r"(?m)^\s*[#;].*", "", text))
    proxies = {"all": found[1]} if (found := _PROXY_SETTING.search(text)) else {}
    for scheme in ("all", "http", "https", "no"):
        if value := env.get(f"{scheme}_proxy") or env.get(f"{scheme.upper()}_PROXY"):
            proxies[scheme] = value
    named = [value for name, value in variables if _NAMES_A_REGISTRY.fullmatch(name)]
    urls = _URL.findall(" ".join([*named, _PROXY_SETTING.sub("", text)]))
    registries = [registry for url in urls for registry in _registry(url, logins=logins)]
    registries += _npm_logins(text, plain={(each.name, each.port) for each in registries if each.scheme == "http"})
    trusted = [*filter(None, map(env.get, _TRUST)), *re.findall(r"(?m)^\s*(?:cafile|cert)\s*=\s*(/.*\S)", text)]
    return Surroundings(proxies, registries, [*dict.fromkeys(filter(os.path.isfile, trusted))])


def _registry(address: str, authorization: str = "", logins: Path | None = None) -> Iterator[Registry]:
    with suppress(ValueError):
        url = urlsplit(address)
        authorization = authorization or login_in(url)
        with suppress(NetrcParseError):
            if logins and not url.password and (entry := netrc(logins).hosts.get(url.hostname or "")):
                authorization = basic(entry[0], entry[2])
        folder = re.sub(r"/(\+?simple/?)?$", "", url.path) + "/"  # Python's files lie beside its index
        port = url.port or (443 if url.scheme == "https" else 80)
        yield Registry(url.scheme, split_host(url.hostname or "")[0], port, folder, authorization)


def _npm_logins(text: str, plain: set[tuple[str, int]]) -> Iterator[Registry]:
    """They name no scheme, so they go unencrypted only where the user's own registry is."""
    settings: dict[str, dict[str, str]] = {}
    for place, key, value in _NPM_SETTING.findall(text):
        settings.setdefault(place, {})[key] = value
    for place, values in settings.items():
        with suppress(KeyError, ValueError):
            if "_authToken" in values:
                login = f"Bearer {values['_authToken']}"
            elif "_auth" in values:
                login = f"Basic {values['_auth']}"
            else:
                login = basic(values["username"], b64decode(values["_password"]).decode())
            unencrypted = [each for each in _registry(f"http://{place}", login) if (each.name, each.port) in plain]
            yield from unencrypted or _registry(f"https://{place}", login)
