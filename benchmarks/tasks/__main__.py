"""Scores a model on a folder of tasks. A hosted model costs money: --budget caps each task."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.tasks.scoring import Score, find_tasks, score
from vamp.cli.output import say, tell
from vamp.cli.render.text import line
from vamp.cli.render.usage import usage
from vamp.protocol.errors import Exit, VampError
from vamp.protocol.parts import Spent


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tasks", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).with_name("examples"))
    parser.add_argument("--model", required=True, metavar="NAME", help="a configured name, or provider/model")
    parser.add_argument("--max-steps", default="40", metavar="N", help="model calls for each task (40)")
    parser.add_argument("--budget", metavar="USD", help="for each task")
    parser.add_argument("--timeout", type=float, default=600, metavar="SECONDS", help="for each task (600)")
    parser.add_argument("--json", action="store_true", help="print one object a task")
    return parser.parse_args()


def row(result: Score, width: int) -> str:
    verdict = "pass" if result.passed else "FAIL"
    text = f"{verdict}  {result.task:{width}}  {result.seconds:4.0f} s  {result.session}  {line(result.why)}"
    return text.rstrip()


def main() -> None:
    args = arguments()
    tasks = find_tasks(args.folder)
    flags = ["--model", args.model, "--max-steps", args.max_steps, *(["--budget", args.budget] if args.budget else [])]
    passed, spent, width = 0, Spent(), max(len(task.name) for task in tasks)
    for task in tasks:
        with tempfile.TemporaryDirectory(prefix="vamp-task-", ignore_cleanup_errors=True) as folder:
            result = score(task, Path(folder, task.name), flags, args.timeout)
        passed, spent = passed + result.passed, spent.plus(result.spent, result.spent.steps)
        say(json.dumps(vars(result) | {"spent": result.spent.model_dump()}) if args.json else row(result, width))
        sys.stdout.flush()
    tell(f"{args.model} passed {passed} of {len(tasks)}. {usage(spent)}")


if __name__ == "__main__":
    try:
        main()
    except VampError as error:
        tell(str(error))
        sys.exit(int(error.status))
    except KeyboardInterrupt:
        sys.exit(int(Exit.STOPPED))
