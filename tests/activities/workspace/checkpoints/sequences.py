"""Random file and git commands, then undo. `benchmarks/undo.py` runs many more of these than the tests do."""

import random

from tests.activities.workspace.checkpoints.support import git_state, redo, refs, shell, state, turn, undo

START = """
git init -q -b main; mkdir -p d/e data; echo old > a; seq 9 > b; echo old > d/c; echo 'data/' > .gitignore
git add -A; git commit -qm old; git tag -a v -m old; git checkout -qb old; echo feature > a; echo 1 > f; git add -A
git commit -qm feature; git checkout -q main; echo stashed >> b; git stash -q; echo staged >> d/c; git add d/c
echo rows > data/x; echo key > data/key; chmod 600 data/key; chmod 750 d; ln -s a link
"""
PATHS = ("a", "b", "d", "d/c", "d/e", "d/e/g", "data", "data/x", "data/key", "link", "new", "'odd \\n*'")
FILE_COMMANDS = (
    *("echo {n} > {p}", "echo {n} >> {p}", "rm -rf {p}", "mv {p} {q}", "cp -a {p} {q}", "mkdir -p {p}", "ln {p} {q}"),
    *("ln -sfn {n} {p}", "chmod {mode} {p}", "sort {p} > {p}", "rm -rf {p}; mkdir {p}; echo {n} > {p}/g"),
    *(
        "rm -rf {p}; echo {n} > {p}",
        "head -c 1200000 /dev/urandom > {p}",
        "touch -r {p} t; echo {n} > {p}; touch -r t {p}",
    ),
)
GIT_COMMANDS = (
    *("add -A", "commit -qam {n}", "commit --amend -qm {n}", "reset -q --hard", "reset -q --hard {b}", "clean -qfdx"),
    *("checkout -qf {b}", "checkout -qB {b}", "checkout -q --detach", "branch -D {b}", "branch -M {b}", "merge {b}"),
    *("stash -qu", "stash pop", "stash drop", "stash clear", "tag -f v", "tag -d v", "pack-refs --all", "rebase {b}"),
    *("init -q new", "rm -qrf --cached d", "reflog expire --expire=now --all; git gc -q --prune=now"),
)
DISASTERS = (
    "rm -rf .git",
    "grep -rl old . | xargs sed -i s/old/newer/",
    "rm -rf .git; git init -q",
    "echo > .git/index",
)


def commands(chance, count):
    for _ in range(count):
        kinds = FILE_COMMANDS, [f"git {each}" for each in GIT_COMMANDS], DISASTERS
        yield chance.choice(chance.choices(kinds, [10, 10, 1])[0]).format(
            p=chance.choice(PATHS),
            q=chance.choice(PATHS),
            n=chance.randrange(100, 1000),
            b=chance.choice(("main", "old", "old/er", "other")),
            mode=chance.choice((700, 711, 755, 775, 777)),
        )


async def check_sequence(session, seed):
    """Some turns are undone, one by one or at once, and made again. Returns how many commands ran."""
    chance, folder = random.Random(seed), session.site.workspace
    shell(folder, START)
    scripts = ["\n".join(commands(chance, chance.randint(1, 6))) for _ in range(chance.randint(1, 3))]
    story = f"seed {seed}:\n" + "\n--\n".join(scripts)
    files, before, rest, ids = state(folder), refs(folder), git_state(folder), []
    tips = set()  # where branches have been at the end of a turn
    for script in scripts:
        ids.append(f"{seed}-{len(ids)}")
        async with turn(session, ids[-1]):
            shell(folder, script, check=False)
        tips |= set(shell(folder, "git for-each-ref --format='%(refname)=%(objectname)'", check=False).split())
    changed = state(folder)
    shell(folder, "git status", check=False)  # as the user would, which rewrites the index
    groups = [ids] if chance.random() < 0.5 else [[id] for id in ids]
    reports = "\n".join([await undo(session, *group) for group in reversed(groups)])
    story += f"\n==\n{reports}"
    assert state(folder) == files, story
    shell(folder, "git fsck --connectivity-only --no-reflogs")
    after = refs(folder)
    gained = {name for name in before | after if before.get(name) != after.get(name)}
    for name in gained:  # a branch that only gained commits keeps them, and undo says so
        assert (
            name.startswith("refs/heads/") and f"{name}={after.get(name)}" in tips and "New commits stay" in reports
        ), story
        assert name not in before or not shell(folder, f"git rev-list {before[name]} --not {after[name]}"), story
    now = git_state(folder)
    assert now == rest or ("refs/heads/main" in gained and now.splitlines()[:2] == rest.splitlines()[:2]), story
    for group in groups:
        await redo(session, *group)
    assert state(folder) == changed, story
    return sum(script.count("\n") + 1 for script in scripts)
