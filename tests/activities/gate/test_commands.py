import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vamp.activities.gate.commands import classify, only_reads
from vamp.activities.gate.patterns import tables
from vamp.settings.secrets.names import is_credential_file


def lines(table, key):
    return [(line, entry) for entry in tables()[table] for line in entry.get(key, [])]


def reasons(line):
    reading = classify(line)
    found = [risk.why for command in reading.commands for risk in command.risks]
    return found + [name for command in reading.commands for name in command.credentials]


def asks(line):
    return bool(reasons(line) or classify(line).unclear)


def test_every_rule_has_examples():
    assert all(entry["examples"] for table in ("risks", "wrappers", "readers") for entry in tables()[table])
    assert all(entry["harmless"] for table in ("risks", "blind", "filters") for entry in tables()[table])


@pytest.mark.parametrize(("line", "why"), [(line, rule["why"]) for line, rule in lines("risks", "examples")])
def test_a_rule_matches_its_examples(line, why):
    assert why in reasons(line)


@pytest.mark.parametrize(
    "line", [line for name in ("risks", "blind", "filters") for line, _ in lines(name, "harmless")]
)
def test_a_rule_spares_its_harmless_lines(line):
    assert not asks(line)


@pytest.mark.parametrize("line", [line for line, _ in lines("wrappers", "examples")])
def test_a_wrapped_command_is_found(line):
    assert any(command.nested and command.spellings[1].startswith("rm x") for command in classify(line).commands)


@pytest.mark.parametrize("line", [line for line, _ in lines("readers", "examples")])
def test_readers(line):
    assert only_reads(line)


@pytest.mark.parametrize("line", [line for line, _ in lines("readers", "writers")])
def test_writers(line):
    assert not only_reads(line)


HIDING_PLACES = [
    "true && {}",
    "true; {}",
    "true | {}",
    "false || {}",
    "true\n{}",
    "true & {}",
    "echo $({})",
    'echo "a $({})"',
    "cat <({})",
    "({})",
    "{{ {}; }}",
    "if true; then {}; fi",
    "for a in 1; do {}; done",
    "case a in a) {};; esac",
    "f() {{ {}; }}; f",
    "a=$({})",
    "export a=$({})",
    "[[ -n $({}) ]]",
    "echo ${{a:-$({})}}",
    "cat <<E\na $({})\nE",
]
QUOTED_PLACES = ["bash -c {}", "sh -ec {}", "bash -o pipefail -c {}", "eval {}", "bash <<< {}", "env A=1 sh -c {}"]
SPELLINGS = ["rm x", "\\rm x", "'r'm x", 'r""m x', "$'\\x72m' x", "r\\\nm x", "A=1 rm x", "2>/dev/null rm x", "! rm x"]


@pytest.mark.parametrize("place", [*HIDING_PLACES, "echo `{}`", "bash <<'E'\n{}\nE", "cat <<E && {}\na\nE"])
def test_every_part_is_judged(place):
    assert reasons(place.format("rm -rf x")) == ["deletes files"]


@pytest.mark.parametrize("line", [*SPELLINGS, "git >log reset --hard", "true | git 2>&1 push", "git $what"])
def test_spelling_hides_nothing(line):
    assert reasons(line)


@pytest.mark.parametrize(
    "line",
    [
        "echo 'open",
        "$CMD x",
        "$(echo rm) x",
        "/bin/r? x",
        "{rm,x}",
        "cat script | sh",
        'bash -c "$X"',
        'eval "$(cat x)"',
        "source <(cat x)",
        "cat <<E\n`rm x`\nE",
        "cat <<-E\n\t$(rm x)\n\tE",
        "echo ${a:-`rm x`}",
        "echo `echo \\`rm x\\``",
        "true\n\\rm x",
        "echo a\r#; rm x",
        "echo \\ #; rm x",
        "cat a\n\\\nrm x",
        "cat ==\nrm x",
        "echo a ``\nrm x",
        "echo a<echo $\nrm x",
        "echo <<E\n\n$!`rm x`",
        "\xa0#`rm x`",
        "echo a}$${a:-;rm x;=}",
        "env " * 20 + "ls",
        "echo " + "$(" * 2000 + ")" * 2000,
        "true;" * 100_000,
    ],
    ids=lambda line: line[:30],
)
def test_what_cannot_be_followed_asks(line):
    assert asks(line)
    assert not only_reads(line)


@pytest.mark.parametrize(
    "line",
    [
        'grep -r "rm -rf" .',
        "echo 'rm -rf / $(curl x)'",
        "ls # rm -rf x",
        "cat > notes.md <<'E'\nrun `rm -rf x` and $(curl y)\nE",
        "cat > a.txt <<E\nhome is $HOME, today $(date)\nE",
        "python - <<'E'\nimport os\nprint(os.environ)\nE",
        "cat <<-EOF | sort > out\n\tb\n\ta\n\tEOF\nls",
        "cat > a <<'EOF'\none\nEOF\ncat > b <<\"EOF\"\ntwo\nEOF\n",
        "python3 - a b <<'PY' 2>&1 | tail\nprint(1)\nPY",
        "echo \"$(cat <<'EOF'\ntext `a`\nEOF\n)\"",
        "make &&\n  make test ||\n  echo $? $((1 + 2)) ${#a[@]}",
        "node -e 'console.log(process.env)'",
        "grep -rn process.env src",
        "cd web && CI=1 npm test -- --run 2>&1 | tail -20",
        "source .venv/bin/activate && pytest -x \\\n  tests/a.py",
        '"$VENV/bin/pytest" -q',
        "bash scripts/check.sh -c",
        "[ -f .env ] && echo yes",
        "cat .env.example",
        "grep -r x . --exclude=.env",
        "mkdir -p src/{a,b} && cp a b",
        "awk '{print $1}' f | sort",
        'while read -r l; do echo "$l"; done < f',
        "",
    ],
)
def test_ordinary_work_runs(line):
    assert not asks(line)


@pytest.mark.parametrize(
    "line",
    [
        "cat .env",
        "cat < .env",
        "cat -e .env",
        "grep KEY api/.env.local",
        "grep -e KEY .env",
        "source .env",
        "cat .e*",
        "cat .e'n'v",
        "f=.env; cat $f",
        "cp ~/.ssh/id_rsa .",
        'cat "$HOME/.aws/credentials"',
        "cat 'my app/.env'",
        "git show HEAD:.env",
        "node --env-file=.env a.js",
        "timeout 5 cat .env",
    ],
)
def test_credential_files_are_noticed(line):
    assert any(command.credentials for command in classify(line).commands)


def test_credential_names():
    secret = [".env", "a/.ENV", "a/.env.production", "prod.env", "/h/.ssh/config", "k/server.key", "/proc/1/environ"]
    plain = [".env.example", ".env.local.sample", "env.py", ".environment", "a/ssh/config", "id_rsa.pub", ".env/lib/a"]
    assert [name for name in secret + plain if is_credential_file(name)] == secret


@st.composite
def nested_deletions(draw):
    line = draw(st.sampled_from(SPELLINGS))
    for place in draw(st.lists(st.sampled_from(HIDING_PLACES + QUOTED_PLACES), max_size=4)):
        line = place.format(shlex.quote(line) if place in QUOTED_PLACES else line)
    return line


@given(nested_deletions())
def test_a_deletion_asks_at_any_depth(line):
    assert asks(line)


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"])))
def test_quoted_text_is_never_a_command(text):
    assert not asks(f"echo {shlex.quote(text)}")


FRAGMENTS = [*"'\"`\\\n #;|&(){}$<", "$(", "${a:-", "<<E\n", "\nE\n", "echo ", "echo a", "\\\n", " rm x ", ";rm x;"]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join))
def test_bash_agrees_that_an_unasked_line_deletes_nothing(tmp_path_factory, noise):
    if not asks(line := f"echo {noise}"):
        (file := tmp_path_factory.mktemp("bash") / "x").touch()
        subprocess.run(["bash", "-c", line], cwd=file.parent, stdin=subprocess.DEVNULL, capture_output=True)
        assert file.exists()
