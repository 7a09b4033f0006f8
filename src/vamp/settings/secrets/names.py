"""Which files and settings hold secrets, going by their names."""

import os
import re

# Relative to any folder, so that a copy in a workspace or under another user's home counts too.
STORES = (
    *(".ssh", ".aws", ".azure", ".gnupg", ".kube", ".password-store", ".docker/config.json", ".config/gcloud"),
    *(".config/gh", ".config/op", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials"),
    *(".local/share/keyrings", "library/keychains", ".terraform.d/credentials.tfrc.json"),
)
FILES = (
    *(".env", ".envrc", ".dev.vars", ".netrc", "_netrc", ".pypirc", ".npmrc", ".pgpass", ".my.cnf", ".htpasswd"),
    *(".git-credentials", ".vault-token", "credentials.json", "secrets.json", "secrets.toml", "secrets.yaml"),
    *("secrets.yml", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk"),
)
SUFFIXES = (".env", ".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".ppk", ".tfstate")

_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|CREDENTIAL)S?(_|$)|PASSW|PASSPHRASE|(^|_)(AUTH|PASS|PAT|PWD|COOKIE|DSN|JWT)(_|$)|^OP_SESSION"
)
_ABOUT = re.compile(
    r"(^|_)(MAX|MIN|NUM)_|_(MODE|TYPE|METHOD|PROVIDER|BACKEND|SCHEME|ALGORITHM|NAME|PREFIX|LIMIT|LENGTH|SIZE|COUNT|TTL"
    r"|TIMEOUT|EXPIRY|SECONDS|MINUTES|DAYS|UR[LI]|HOST|PORT|DOMAIN|ISSUER|AUDIENCE|PATH|FILE|DIR)$"
)
_LONG_RUN = re.compile(r"[A-Za-z\d]{20}")
# A user and password, or a token in the user's place.
WITH_LOGIN = re.compile(r"(?<=://)(?:[^/\s@:]*:[^/\s]*|[^/\s@]{16,})@")
_IN_STORE = re.compile(rf"(^|/)({'|'.join(map(re.escape, STORES))})(/|$)|^/etc/g?shadow$|^/proc/[^/]+/environ$")
_HARMLESS = re.compile(r"(^|[._-])(example|sample|template|dist|defaults|schema)([._-]|$)|\.(pub|md|py|js|ts)$")


def is_credential_name(name: str) -> bool:
    """Of a variable or a setting."""
    return bool(_NAME.search(name.upper()))


def is_harmless(name: str, value: str) -> bool:
    """Of a variable with a credential's name: it only says something about one, as MAX_TOKENS and AUTH_MODE do."""
    if value.lower() in ("", "true", "false", "yes", "no", "on", "off", "none", "0", "1"):
        return True
    return bool(_ABOUT.search(name.upper())) and not _LONG_RUN.search(value) and not WITH_LOGIN.search(value)


def is_credential_file(path: os.PathLike[str] | str) -> bool:
    """Looks at the name alone, in any letter case. Pass a resolved path, so that a link hides nothing."""
    text = os.fspath(path).lower()
    name = text.rpartition("/")[2]
    if name in FILES or name.endswith(SUFFIXES) or name.startswith((".env.", ".env-", ".env_")):
        return not _HARMLESS.search(name) or bool(_IN_STORE.search(text))
    return ("/" in text or text.startswith(".")) and bool(_IN_STORE.search(text))
