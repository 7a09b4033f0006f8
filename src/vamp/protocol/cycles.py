"""Notices a turn that goes round in a circle. A round is one reply's calls with their results, or one failed check."""

import re

from vamp.protocol.base import Model, stable_id
from vamp.protocol.events import ToolResult

LONGEST_CYCLE = 8  # rounds
LAPS_TO_WARN = 3
LAPS_TO_STOP = 5

_OUTPUT_FILE = re.compile(r"vamp-output-\w+")  # each long output is saved under a new name
_DURATION = re.compile(r"\b\d+\.\d+ ?m?s\b")  # as in "1 failed in 0.12s"


class Cycles(Model):
    rounds: list[str] = []  # the latest, each as a digest
    under_way: list[str] = []  # the calls of this round that have their results
    laps: int = 0  # how often in a row the latest rounds have come, with the same results
    warned: bool = False

    def add_result(self, call: str, result: ToolResult) -> None:
        if result.details.waited:
            self.rounds, self.laps = [], 0
        shown = [image.blob for image in result.details.images]
        content = _steady(result.content, failed=result.status != "success")
        self.under_way.append(stable_id(call, result.status, content, result.details.diff, shown))

    def add_failed_check(self, output: str) -> None:
        self.under_way.append(stable_id(_steady(output, failed=True)))

    def end_round(self) -> None:
        digest = stable_id(*sorted(self.under_way))[:8]  # calls that run side by side end in any order
        self.rounds, self.under_way = [*self.rounds, digest][-LONGEST_CYCLE * LAPS_TO_STOP :], []
        self.laps = max(self._laps_of(length) for length in range(1, LONGEST_CYCLE + 1))
        self.warned = self.warned and self.laps >= LAPS_TO_WARN

    def _laps_of(self, length: int) -> int:
        laps = 1
        while self.rounds[-length * (laps + 1) : -length * laps] == self.rounds[-length:]:
            laps += 1
        return laps


def _steady(output: str, *, failed: bool) -> str:
    """Without what differs from run to run and is no news."""
    output = _OUTPUT_FILE.sub("", output)
    return _DURATION.sub("", output) if failed else output
