import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.activities.gate.files import put
from tests.activities.sandbox.support import ANY, UNTIL_GO, host, output, until
from tests.activities.sandbox.test_jobs import start
from tests.support.calls import use
from tests.support.driver import KEY, data_of, model_entry, run, said
from tests.support.hosts import next_worker
from vamp.activities.sandbox.output import WITHHELD, Tail
from vamp.activities.sandbox.spool import Ticket
from vamp.activities.tools.builtin.execute_command import TOOL as EXECUTE
from vamp.activities.tools.builtin.job import TOOL as JOB
from vamp.scripted import call
from vamp.settings.secrets.finding import secrets_in
from vamp.settings.secrets.mask import Mask

SECRET = "made-up-value-1"
STARS = "*" * len(SECRET)
RANDOM = "q1w2e3r4t5y6u7i8o9p0Zx"
LOCAL = pytest.mark.parametrize("backend", ["none"], indirect=True)


@pytest.mark.parametrize(
    ("text", "withheld"),
    [
        (f"export API_KEY={SECRET} # mine\r\nPORT=3000\r\nHOST=example.internal", [SECRET]),
        (f"# OLD_TOKEN = '{SECRET}'", [SECRET]),
        (f'KEY="first line\n{SECRET}"', ["first line", SECRET]),
        ("DB_PASSWORD=postgres\nDB_USER=postgres", ["DB_PASSWORD=postgres"]),
        (f"A=pg://me:{SECRET}@db/x\nB=redis://:dev@cache", [SECRET, ":dev@"]),
        (f"HOOK=https://chat.example/{RANDOM}", [f"example/{RANDOM}"]),
        (f'{{"app":{{"id":1,"client_secret":"{SECRET}"}}}}', [SECRET]),
        (f"db:\n  password: {SECRET}\n  name: something", [SECRET]),
        (f"machine example.org login me password {SECRET}", [SECRET]),
        (f"-----BEGIN PRIVATE KEY-----\n{RANDOM}\n-----END PRIVATE KEY-----", [RANDOM]),
        (f"-----BEGIN CERTIFICATE-----\n{RANDOM}\n-----END CERTIFICATE-----", []),
        (
            "AUTH_URL=http://localhost:3000\nTOKEN=\nNODE_ENV=development\nKEY=${OTHER}\nROOT=/srv/app2/current",
            [],
        ),
    ],
)
def test_what_counts_as_a_secret(text, withheld):
    assert list(dict(secrets_in(text))) == withheld


@given(st.lists(st.sampled_from([SECRET, "made", "-", "\n", "m"])), st.lists(st.integers(0, 80)))
def test_live_output_is_the_same_wherever_it_is_cut(pieces, cuts):
    whole = "".join(pieces)
    with tempfile.TemporaryDirectory() as folder:
        ticket, seen = Ticket(Path(folder), "a"), ""
        tail = Tail(ticket, Mask([(SECRET.encode(), STARS.encode())]))
        for cut in (*sorted(cuts), None):
            Path(folder, "a.out").write_text(whole[:cut])
            seen += tail.read()
        ticket.create("end", "exited 0\n")
        assert seen + tail.read() == whole.replace(SECRET, STARS)


@ANY
async def test_a_command_has_the_secrets_and_its_output_does_not(session, workspace, backend):
    put(workspace / "api/.env", f"KEY={SECRET}\nPORT=3000\n")
    put(workspace / "test.sh", f'. api/.env; [ ${{#KEY}} = {len(SECRET)} ] && echo "$KEY on $PORT"')
    assert await output(session, "bash test.sh") == f"{STARS} on 3000\n{WITHHELD}"
    assert await output(session, "mv api/.env moved; grep -rh ^KEY .") == f"KEY={STARS}\n{WITHHELD}"
    assert await output(session, "cat moved") == f"KEY={STARS}\nPORT=3000\n{WITHHELD}"


@LOCAL
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
async def test_a_file_counts_as_soon_as_it_is_saved(session, workspace, backend, encoding):
    assert await output(session, f"echo {SECRET}") == SECRET
    (workspace / ".env.local").write_bytes(f"KEY={SECRET}\r\n# é\r\n".encode(encoding))
    assert await output(session, f"echo {SECRET}") == f"{STARS}\n{WITHHELD}"


@LOCAL
async def test_long_output_and_its_saved_copy_hold_no_part_of_a_secret(session, workspace, backend):
    put(workspace / ".env", f"KEY={SECRET}\n")
    content = (await use(session, EXECUTE, command=f"yes {SECRET} | head -9000 | tr -d '\\n'")).content
    head, _, tail, *_ = content.splitlines()
    assert set(head + tail) == set(Path(re.search(r"is in (\S+):", content)[1]).read_text()) == {"*"}


@LOCAL
async def test_a_job_shows_only_the_file_that_it_named(session, workspace, backend):
    put(workspace / ".env", f"KEY={SECRET}\n")
    put(workspace / ".env.test", "KEY=named-and-allowed\n")
    id = await start(session, f"cat .env.test; printf {SECRET[:9]}; {UNTIL_GO}; echo {SECRET[9:]}")
    await until(
        lambda: any(SECRET[:9] in file.read_text() for file in session.site.data.glob("sandboxes/*/spool/*.out"))
    )
    assert (await use(session, JOB, id=id, action="output")).content.endswith("running.\nKEY=named-and-allowed")
    await next_worker(session)
    (workspace / "go").touch()
    assert (await use(session, JOB, id=id, action="wait")).content.endswith(f"succeeded.\n{STARS}\n{WITHHELD}")


def test_a_secret_reaches_the_model_only_once_a_person_agrees(vamp, model, workspace):
    put(workspace / ".env", f"KEY={SECRET}\n")
    model.play(run("grep -r KEY ."), run("cat .e*"), "Done.")
    session = vamp.detach("go")
    assert "credentials" in vamp.wait_for(session, "interrupt_request")["payload"]["why"]
    assert f"KEY={STARS}" in said(model.requests[-1])
    assert SECRET not in vamp.home.session_file(session).read_text()
    vamp("approve", session)
    vamp.wait_for(session, "turn_end")
    assert data_of(vamp.events(session), "tool_result")[-1]["content"] == f"KEY={SECRET}"


def test_one_mask_covers_every_tool_attachments_exports_and_bug_reports(vamp, model, workspace):
    quoted = "made<up>&\\value"
    put(workspace / ".env", f"KEY={SECRET}\nOTHER_KEY='{quoted}'\n")
    put(workspace / "out.log", f"{SECRET} {KEY}\nend\n")
    host(workspace, "git init -q && git add -N out.log")
    vamp.configure(models={"main": model_entry(model, api_key_env=None, api_key_command=f"echo {RANDOM}")})
    model.play(
        call("read_file", path="out.log"),
        call("ripgrep_search", query="value-1"),
        call("git_diff", path="out.log"),
        call("apply_search_replace", path="out.log", search="end", replace="last"),
        run(f"cat out.log; echo {RANDOM[:9]}''{RANDOM[9:]}"),
        "Done.",
        call("read_file", path=".env"),
        f"It is {KEY}.",
    )
    events = vamp.turn("Look at @out.log")
    assert [f"{STARS} {'*' * len(KEY)}" in str(each) for each in data_of(events, "tool_result")] == [True] * 5
    id = events[0]["sessionId"]
    assert not re.search(f"{SECRET}|{KEY}|{RANDOM}", vamp.home.session_file(id).read_text())
    assert (workspace / "out.log").read_text() == f"{SECRET} {KEY}\nlast\n"

    vamp.turn("Read it", "--resume", id, "--yes")
    assert SECRET in said(model.requests[-1])
    shared = [vamp("export", id, "-f", format).stdout for format in ("md", "html", "jsonl")]
    for text in (*shared, vamp("bug", "--title", "x", "--body", f"It printed {SECRET}").stdout):
        assert STARS in text and not re.search(f"made.{{,9}}up|{KEY}", text)


@LOCAL
async def test_keys_are_masked_even_in_a_file_that_may_be_shown(session, workspace, backend):
    session.env |= {"GH_TOKEN": RANDOM, "OLLAMA_API_KEY": "ollama", "TOKEN_FILE": "/etc/hostname"}
    put(workspace / ".env", f"A_KEY={RANDOM}\nB_KEY={SECRET}\nC=ollama /etc/hostname")
    seen = await output(session, "cat .env", shown=[".env"])
    assert seen == f"A_KEY={'*' * len(RANDOM)}\nB_KEY={SECRET}\nC=ollama /etc/hostname\n{WITHHELD}"


@pytest.mark.parametrize(
    ("after", "refused"),
    [
        (f"a = {STARS}\nb = 2", True),
        ("a = ****", True),
        (f"a = {SECRET}\nb = {STARS}", True),
        (f"a = {SECRET}\n# *****", False),
        ("a = os.environ['KEY']", False),
    ],
)
def test_which_edits_write_stars_back(after, refused):
    mask = Mask([(SECRET.encode(), STARS.encode())])
    assert mask.writes_back(f"a = {SECRET}", after) == refused
    assert not mask.writes_back("a = 1", after)
