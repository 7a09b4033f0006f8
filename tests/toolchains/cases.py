"""Toolchains as their users set them up. Scripts run in the project, with the registry's address in $REGISTRY."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Case:
    needs: tuple[str, ...]  # programs that the machine must have
    setup: str  # by the user: installs the tool, and the project with the package `base`
    test: str
    add: str | None = None  # the package `extra`
    use: str | None = None  # succeeds only with it
    env: dict[str, str] = field(default_factory=dict)  # what the user's shell sets; `~` is the home folder


def _file(path, text):
    return f'mkdir -p "$(dirname {path})"; cat >{path} <<END\n{text}\nEND\n'


def _from_conda(prefix, packages):
    return f"micromamba create -qy -r ~/.mamba -p {prefix} -c conda-forge {packages}\n"


_PYTHON_TEST = _file(
    "test_it.py", "import base, unittest\nclass T(unittest.TestCase):\n  def test(self): assert base.N"
)
_PYPROJECT = _file("pyproject.toml", '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"')
_PIP = _file("~/.config/pip/pip.conf", "[global]\nindex-url = $REGISTRY/python/simple") + _PYTHON_TEST
_NPM = (
    _file("~/.npmrc", "registry=$REGISTRY/npm/\naudit=false\nupdate-notifier=false")
    + _file("package.json", '{"name": "app", "license": "MIT", "scripts": {"test": "node it.js"}}')
    + _file("it.js", "require('assert').equal(require('base').N, 1)")
)
_NODE_USE = "node -e \"require('extra')\""
_LOCAL = {"PATH": "~/.local/bin"}
_PLUGIN = "<plugin><artifactId>maven-{0}-plugin</artifactId><version>$(version maven-{0}-plugin)</version></plugin>"
_DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
_POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>example</groupId><artifactId>app</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
<build><plugins>{"".join(map(_PLUGIN.format, ("resources", "compiler", "surefire")))}</plugins></build>
<dependencies>{_DEPENDENCY.format("junit", "junit", "4.x")}{_DEPENDENCY.format("example", "base", "1.0")}</dependencies>
</project>"""
_JAVA_TEST = """public class AppTest { @org.junit.Test public void finds() {
org.junit.Assert.assertNotNull(getClass().getResource("/" + System.getProperty("wanted", "base") + ".txt")); } }"""

CASES = {
    "uv": Case(
        ("uv",),
        _file("~/.config/uv/uv.toml", '[[index]]\nurl = "$REGISTRY/python/simple"\ndefault = true')
        + f"{_PYPROJECT}{_PYTHON_TEST}uv add -q base",
        "uv run python -m unittest",
        "uv add extra",
        "uv run python -c 'import extra'",
    ),
    "pip with a venv": Case(
        ("python3.14",),
        f"{_PIP}python3.14 -m venv .venv; pip install -q base",
        "python -m unittest",
        "pip install extra",
        "python -c 'import extra'",
        {"PATH": "~/code/app/.venv/bin", "VIRTUAL_ENV": "~/code/app/.venv"},
    ),
    "Poetry": Case(
        ("uv",),
        f"uv tool install -q poetry\n{_PYPROJECT}{_PYTHON_TEST}poetry config repositories.own $REGISTRY/python/simple\n"
        "poetry source add own $REGISTRY/python/simple; poetry add -q base",
        "poetry run python -m unittest",
        "poetry add extra",
        "poetry run python -c 'import extra'",
        _LOCAL,
    ),
    "pyenv": Case(
        ("pyenv", "micromamba"),
        'mkdir ~/.pyenv; cp -r "$(dirname "$(realpath "$(command -v pyenv)")")"/../{bin,libexec,pyenv.d} ~/.pyenv\n'
        + _from_conda("~/.pyenv/versions/3.13", "python=3.13 pip")
        + f"{_PIP}hash -r; pyenv local 3.13; pyenv rehash; pip install -q base",
        "python -m unittest",
        "pip install extra",
        "python -c 'import extra'",
        {"PATH": "~/.pyenv/shims:~/.pyenv/bin", "PYENV_ROOT": "~/.pyenv"},
    ),
    "conda": Case(
        ("micromamba",),
        _from_conda("~/miniforge3", "conda")
        + "rm -f ~/miniforge3/.condarc\n"
        + _file("~/.condarc", "channels:\n  - $REGISTRY/conda")
        + "conda create -qy -n app base",
        "conda run -n app sh -c 'grep 1 $CONDA_PREFIX/share/base'",
        "conda install -qy -n app extra",
        "conda run -n app sh -c 'grep 2 $CONDA_PREFIX/share/extra'",
        {"PATH": "~/miniforge3/condabin"},
    ),
    "npm": Case(("npm",), f"{_NPM}npm install base", "npm test", "npm install extra", _NODE_USE),
    "pnpm": Case(
        ("npm",),
        f"npm install -g --prefix ~/.local pnpm\n{_NPM}pnpm add base",
        "pnpm test",
        "pnpm add extra",
        f"pnpm test && pnpm exec {_NODE_USE}",
        _LOCAL,
    ),
    "yarn": Case(
        ("npm",),
        f"npm install -g --prefix ~/.local yarn\n{_NPM}yarn config set registry $REGISTRY/npm/; yarn add base",
        "yarn test",
        "yarn add extra",
        _NODE_USE,
        _LOCAL,
    ),
    "Node.js in nvm's folders": Case(
        ("micromamba",),
        _from_conda("~/.nvm/versions/node/v26", "nodejs=26") + f"{_NPM}npm install base",
        "npm test && node -p process.execPath | grep .nvm",
        "npm install extra",
        _NODE_USE,
        {"PATH": "~/.nvm/versions/node/v26/bin", "NVM_DIR": "~/.nvm"},
    ),
    "cargo": Case(
        ("micromamba", "cc"),
        _from_conda("~/sdk/rust", "rust")
        + _file(
            "~/.cargo/config.toml",
            '[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+$REGISTRY/cargo/"',
        )
        + "cargo init -q --lib; cargo add base@1; echo '#[test] fn it() { assert_eq!(base::N, 1) }' >src/lib.rs",
        "cargo test",
        "cargo add extra@1 && cargo fetch",
        "echo 'pub use extra;' >>src/lib.rs && cargo test",
        {"PATH": "~/sdk/rust/bin"},
    ),
    "Go": Case(
        ("micromamba",),
        _from_conda("~/sdk/go", "go-nocgo")
        + "go env -w GOPROXY=$REGISTRY/go GONOSUMDB=example.com; go mod init app; go get example.com/base\n"
        + _file(
            "a_test.go", 'package app\nimport ("testing"; "example.com/base")\nfunc TestIt(*testing.T) { _ = base.N }'
        ),
        "go test",
        "go get example.com/extra",
        "go build example.com/extra",
        {"PATH": "~/sdk/go/bin"},
    ),
    "Maven": Case(
        ("mvn", "/usr/share/maven-repo/org/apache/maven/plugins/maven-surefire-plugin"),
        "version() { ls /usr/share/maven-repo/org/apache/maven/plugins/$1 | head -1; }\n"
        + _file(
            "~/.m2/settings.xml",
            "<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>$REGISTRY/maven</url></mirror></mirrors>"
            "</settings>",
        )
        + _file("pom.xml", _POM)
        + _file("src/test/java/AppTest.java", _JAVA_TEST),
        "mvn -q -B test",
        f"sed -i 's|</dependencies>|{_DEPENDENCY.format('example', 'extra', '1.0')}&|' pom.xml && mvn -q -B compile",
        "mvn -q -B test -Dwanted=extra",
        {"MAVEN_OPTS": "-Duser.home=~"},  # Java takes the home folder from the account, not from $HOME
    ),
    "pre-commit": Case(
        ("uv",),
        "uv tool install -q pre-commit; git init -q ~/code/hooks\n"
        + _file("~/code/hooks/pyproject.toml", '[project]\nname = "check"\nversion = "1"')
        + _file("~/code/hooks/check.py", "print('checked')")
        + _file("~/code/hooks/.pre-commit-hooks.yaml", "- {id: a, name: a, entry: python -m check, language: python}")
        + "git -C ~/code/hooks add .; git -C ~/code/hooks commit -qm hooks\n"
        + _file(
            ".pre-commit-config.yaml",
            "repos: [{repo: $HOME/code/hooks, rev: $(git -C ~/code/hooks rev-parse HEAD), hooks: [id: a]}]",
        )
        + "git add .; pre-commit install --install-hooks",
        "pre-commit run --all-files --verbose | grep checked",
        env=_LOCAL,
    ),
}
