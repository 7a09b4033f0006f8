"""A registry on loopback for each package manager. It has two packages, `base` and `extra`, each with a number."""

import gzip
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from base64 import b64encode
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PACKAGES = {"base": 1, "extra": 2}
DEBIANS_MAVEN = Path("/usr/share/maven-repo")  # Maven's own plugins


@contextmanager
def registry():
    """Gives its address."""
    files = {}

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            if (content := files.get(self.path)) is None:
                self.path = self.path.removeprefix("/maven")
                return super().send_head()
            self.send_response(200)
            self.send_header("Content-Type", "text/html" if self.path.endswith("/") else "application/octet-stream")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return io.BytesIO(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), lambda *args: Handler(*args, directory=DEBIANS_MAVEN)) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        for name, number in PACKAGES.items():
            for kind in (_python, _npm, _cargo, _go, _maven):
                files |= kind(url, name, number)
        files |= _conda()
        files |= {path: content.encode() for path, content in files.items() if isinstance(content, str)}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield url
        server.shutdown()


def _python(url, name, number):
    info, file = f"{name}-1.0.dist-info", f"/python/{name}-1.0-py3-none-any.whl"
    members = {
        f"{name}.py": f"N = {number}\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    wheel = _zip(members | {f"{info}/RECORD": "".join(f"{each},,\n" for each in (*members, f"{info}/RECORD"))})
    link = f'<a href="{url}{file}#sha256={hashlib.sha256(wheel).hexdigest()}">{Path(file).name}</a>'
    return {f"/python/simple/{name}/": link, file: wheel}


def _npm(url, name, number):
    about, file = {"name": name, "version": "1.0.0"}, f"/npm/{name}/-/{name}-1.0.0.tgz"
    archive = gzip.compress(
        _tar({"package/package.json": json.dumps(about), "package/index.js": f"exports.N={number}"})
    )
    dist = {"tarball": url + file, "integrity": f"sha512-{b64encode(hashlib.sha512(archive).digest()).decode()}"}
    listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": about | {"dist": dist}}}
    return {f"/npm/{name}": json.dumps(listing | {"time": {"1.0.0": "2020-01-01T00:00:00Z"}}), file: archive}


def _cargo(url, name, number):
    members = {
        "Cargo.toml": f'[package]\nname = "{name}"\nversion = "1.0.0"',
        "src/lib.rs": f"pub const N: u8 = {number};",
    }
    crate = gzip.compress(_tar({f"{name}-1.0.0/{each}": text for each, text in members.items()}))
    entry = {"name": name, "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(crate).hexdigest()}
    return {
        "/cargo/config.json": json.dumps({"dl": f"{url}/cargo/crates"}),
        f"/cargo/{name[:2]}/{name[2:4]}/{name}": json.dumps(entry),
        f"/cargo/crates/{name}/1.0.0/download": crate,
    }


def _go(url, name, number):
    module = f"example.com/{name}"
    members = {"go.mod": f"module {module}\n", "n.go": f"package {name}\nconst N = {number}\n"}
    return {
        f"/go/{module}/@v/list": "v1.0.0\n",
        f"/go/{module}/@v/v1.0.0.info": '{"Version": "v1.0.0"}',
        f"/go/{module}/@v/v1.0.0.mod": members["go.mod"],
        f"/go/{module}/@v/v1.0.0.zip": _zip({f"{module}@v1.0.0/{each}": text for each, text in members.items()}),
    }


def _maven(url, name, number):
    stem = f"/maven/example/{name}/1.0/{name}-1.0"
    about = f"<groupId>example</groupId><artifactId>{name}</artifactId><version>1.0</version>"
    pom = f"<project><modelVersion>4.0.0</modelVersion>{about}</project>"
    return {f"{stem}.pom": pom, f"{stem}.jar": _zip({f"{name}.txt": str(number)})}


def _conda():
    files, listed = {}, {}
    for name, number in PACKAGES.items():
        about = {"name": name, "version": "1.0", "build": "0", "build_number": 0, "depends": [], "subdir": "noarch"}
        about["noarch"], data, file = "generic", f"share/{name}", f"{name}-1.0-0.tar.bz2"
        archive = _tar({"info/index.json": json.dumps(about), "info/files": f"{data}\n", data: str(number)}, "w:bz2")
        files[f"/conda/noarch/{file}"] = archive
        listed[file] = about | {"sha256": hashlib.sha256(archive).hexdigest(), "size": len(archive)}
    return files | {"/conda/noarch/repodata.json": json.dumps({"info": {"subdir": "noarch"}, "packages": listed})}


def _zip(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def _tar(members, mode="w"):
    with tarfile.open(mode=mode, fileobj=(content := io.BytesIO())) as archive:
        for name, text in members.items():
            (member := tarfile.TarInfo(name)).size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()
