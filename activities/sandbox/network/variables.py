"""The variables that point a command's programs at the proxy, as shell code for the runner."""

NOT_PROXIED = ("localhost", "127.0.0.1", "::1", "0.0.0.0", ".localhost")
_PROXY = (
    *("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"),
    # These win over the usual ones, and over the user's own proxy in a tool's settings.
    *("npm_config_proxy", "npm_config_https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY", "PIP_PROXY"),
    "CARGO_HTTP_PROXY",
)
_JAVA = ("MAVEN_OPTS", "GRADLE_OPTS", "SBT_OPTS")  # not JAVA_TOOL_OPTIONS, which every JVM would print
_TRUST = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "npm_config_cafile"),
    *("GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "CONDA_SSL_VERIFY"),
)


def proxy_variables(port: int, certificates: str | None) -> str:
    """`certificates` is a file in the spool."""
    java = " ".join(f"-D{each}.proxyHost=127.0.0.1 -D{each}.proxyPort={port}" for each in ("http", "https"))
    values = {
        **dict.fromkeys(_PROXY, f"http://127.0.0.1:{port}"),
        **dict.fromkeys(("no_proxy", "NO_PROXY", "npm_config_noproxy"), ",".join(NOT_PROXIED)),
        **{name: f"${name} {java} -Daether.connector.http.useSystemProperties=true" for name in _JAVA},
        **(dict.fromkeys(_TRUST, f"$spool/{certificates}") if certificates else {}),
        "NODE_USE_ENV_PROXY": "1",
    }
    return "unset all_proxy ALL_PROXY; export " + " ".join(f'{name}="{value}"' for name, value in values.items())
