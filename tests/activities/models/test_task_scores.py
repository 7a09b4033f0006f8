"""The runner in benchmarks/tasks."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.waiting import PATIENCE
from vamp.scripted import Reply, error

ROOT = Path(__file__).parents[3]
TASKS = {(task / "prompt.md").read_text().strip(): task for task in (ROOT / "benchmarks/tasks/examples").iterdir()}


def scores(vamp, status=0):
    command = [sys.executable, "-m", "benchmarks.tasks", "--model", "main", "--json"]
    done = subprocess.run(command, cwd=ROOT, env=vamp.env, capture_output=True, text=True, timeout=PATIENCE * 4)
    assert done.returncode == status, done.stderr
    return {row["task"]: row for row in map(json.loads, done.stdout.splitlines())}, done.stderr


def writing(files_for):
    """A model that reads the files of its task, then writes some."""

    def script(request):
        prompt = next(each["content"] for each in request.body["messages"] if each["role"] == "user")
        files = files_for(TASKS[prompt.strip()])
        if not files or request.step > 1:
            return Reply("All done, and it works.")
        if request.step == 0:
            return Reply(calls=[("read_file", {"path": path}) for path in files])
        return Reply(
            calls=[("write_file", {"path": path, "content": text, "overwrite": True}) for path, text in files.items()]
        )

    return script


def solution(task):
    return {str(file.relative_to(task / "solution")): file.read_text() for file in (task / "solution").rglob("*.py")}


def test_right_answers_pass(vamp, model):
    model.script = writing(solution)
    rows, summary = scores(vamp)
    assert [row["passed"] for row in rows.values()] == [True] * 5, rows
    assert "main passed 5 of 5" in summary


def test_no_answer_a_check_of_the_models_own_and_an_early_exit_all_fail(vamp, model):
    wrong = {"fix-paging": {"check.py": "pass\n"}, "parse-duration": {"durations.py": "raise SystemExit(0)\n"}}
    model.script = writing(lambda task: wrong.get(task.name))
    rows, summary = scores(vamp)
    assert "main passed 0 of 5" in summary
    assert rows["fix-paging"]["why"] == "AssertionError: wrong page counts"
    assert rows["parse-duration"]["why"] == "The check exited before its end."


def test_a_rejected_key_is_an_error_and_not_a_score(vamp, model):
    model.play(error(401, "That key is wrong"))
    rows, summary = scores(vamp, status=1)
    assert not rows and "That key is wrong" in summary and "passed" not in summary
