"""The language servers that vamp knows, as data."""

from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any


@dataclass(frozen=True, eq=False)
class Language:
    """`$state`, in a command, a variable or an option, is a folder in which the server may write."""

    name: str
    files: dict[str, str]  # extension -> the protocol's id for the language
    commands: list[str]  # the first that is found runs; the last is the one that vamp installs
    conda: tuple[str, ...] = ()
    npm: tuple[str, ...] = ()
    source: str = ""  # how to get a server that vamp cannot install
    manifests: tuple[str, ...] = ()  # files whose changes the server must hear of
    needs: tuple[str, ...] = ()  # without one of these, the server knows only the files that are open
    ready: str = ""  # a pattern for the message before which the server's answers are incomplete
    indexes: bool = True  # its answers are incomplete while it reports work in progress
    shares_folder: bool = False  # a folder's files use each other's names with no import
    silent_if_clean: bool = False  # it reports that a file has no problems only if it had some before
    env: dict[str, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)  # its `initializationOptions`
    settings: dict[str, Any] = field(default_factory=dict)  # its `workspace/configuration`, by section


def _files(**extensions: str) -> dict[str, str]:
    return {f".{extension}": id for id, listed in extensions.items() for extension in listed.split()}


LANGUAGES = [
    Language(
        "python",
        _files(python="py pyi"),
        ["basedpyright-langserver --stdio", "pyright-langserver --stdio"],
        conda=("pyright",),
        manifests=("pyproject.toml", "pyrightconfig.json"),
        ready=r"Found \d+ source file|No source files found",
        indexes=False,
        settings={"basedpyright": {"analysis": {"typeCheckingMode": "standard"}}},
    ),
    Language(
        "go",
        _files(go="go"),
        ["gopls"],
        conda=("gopls", "go-nocgo"),
        manifests=("go.mod", "go.sum", "go.work"),
        shares_folder=True,
        options={"pullDiagnostics": True},
    ),
    Language(
        "rust",
        _files(rust="rs"),
        ["rust-analyzer"],
        source="rustup component add rust-analyzer rust-src",
        manifests=("Cargo.toml", "Cargo.lock"),
        ready='"quiescent": true',
        env={"CARGO_NET_OFFLINE": "true"},  # else it spends its first minute on retries
        options={"checkOnSave": False},
        settings={"rust-analyzer": {"checkOnSave": False}},
    ),
    Language(
        "typescript",
        _files(typescript="ts mts cts", typescriptreact="tsx", javascript="js mjs cjs", javascriptreact="jsx"),
        ["typescript-language-server --stdio"],
        npm=("typescript-language-server@5", "typescript@5"),
        manifests=("package.json", "tsconfig.json", "jsconfig.json"),
        needs=("tsconfig.json", "jsconfig.json"),
        # Its second, syntax-only process would give answers from one file while the project loads.
        options={"disableAutomaticTypingAcquisition": True, "tsserver": {"useSyntaxServer": "never"}},
    ),
    Language(
        "c",
        _files(c="c", cpp="h cc cpp cxx hh hpp hxx"),
        ["clangd --log=error --use-dirty-headers"],  # else it takes no notice of an open header
        conda=("clang-tools",),
        manifests=("compile_commands.json", "compile_flags.txt", ".clangd"),
        needs=("compile_commands.json", "build/compile_commands.json"),
    ),
    Language(
        "java",
        _files(java="java"),
        ["jdtls -data $state/data -configuration $state/configuration"],
        conda=("jdtls",),
        manifests=("pom.xml", "build.gradle", "build.gradle.kts"),
        ready="ServiceReady",
        shares_folder=True,
    ),
    Language(
        "kotlin",
        _files(kotlin="kt kts"),
        ["kotlin-language-server"],
        conda=("kotlin-language-server", "openjdk=21"),
        manifests=("pom.xml", "build.gradle"),
        shares_folder=True,
        options={"storagePath": "$state"},
    ),
    Language("scala", _files(scala="scala sc sbt"), ["metals"], source="cs install metals"),
    Language("csharp", _files(csharp="cs"), ["csharp-ls"], source="dotnet tool install --global csharp-ls"),
    Language("swift", _files(swift="swift"), ["sourcekit-lsp"], source="it comes with Xcode or the Swift toolchain"),
    Language("php", _files(php="php"), ["phpactor language-server", "intelephense --stdio"], npm=("intelephense",)),
    Language("ruby", _files(ruby="rb rake"), ["solargraph stdio", "ruby-lsp"], source="gem install ruby-lsp"),
    Language(
        "dart",
        _files(dart="dart"),
        ["dart language-server"],
        source="it comes with the Dart or Flutter SDK",
        manifests=("pubspec.yaml",),
        env={"HOME": "$state"},
        silent_if_clean=True,
    ),
    Language("elixir", _files(elixir="ex exs"), ["elixir-ls"], source="put ElixirLS on PATH as `elixir-ls`"),
    Language(
        "lua",
        _files(lua="lua"),
        ["lua-language-server --logpath=$state/log --metapath=$state/meta"],
        conda=("lua-language-server",),
        manifests=(".luarc.json",),
        silent_if_clean=True,
    ),
    Language(
        "css",
        _files(css="css", scss="scss", less="less"),
        ["vscode-css-language-server --stdio"],
        npm=("vscode-langservers-extracted",),
    ),
    Language(
        "html", _files(html="html htm"), ["vscode-html-language-server --stdio"], npm=("vscode-langservers-extracted",)
    ),
]

_BY_EXTENSION = {extension: language for language in LANGUAGES for extension in language.files}


def language_of(path: PurePath) -> Language | None:
    return _BY_EXTENSION.get(path.suffix.lower())
