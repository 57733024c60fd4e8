# SPDX-License-Identifier: Apache-2.0
"""Play one update with one fault at one of its calls, and then the way out."""

import collections
import re
from typing import NamedTuple

from tests.cloud import faults
from tests.histories import history
from tests.histories.player import Player
from tests.histories.sender import ANY_CALL

WAYS = ("back", "again")
ID = "[0-9a-f]{8}-[0-9a-f-]{27}"
# While a service is down, or after its reply was lost, nothing can be given back or found. The next update must do so.
JUDGED_AFTERWARDS = (3, 4, 8)


class Point(NamedTuple):
    """The nth call of an update that has this service, method and path."""

    call: str
    nth: int = 1

    @property
    def is_a_read(self):
        return " GET " in self.call

    @property
    def pattern(self):
        return "^" + re.escape(self.call).replace("ID", ID) + r"(\?|$)"


class Sweep:
    """It has a stack of the old files, to which each play returns."""

    def __init__(self, heat, update):
        self.old, self.new = (history.with_surroundings(files) for files in (update.old, update.new))
        self.player = Player({"files": self.old, "steps": []}, heat, heat, with_dry_runs=False)
        assert self.player.create().violations == []

    def points(self):
        """Return the calls that the update makes when nothing fails."""
        player = self.player
        with faults.failing(player.heat.cloud, ANY_CALL, times=0, sandbox=player.project.sandbox) as recorder:
            assert self._complete(self.new) == []
        assert self._complete(self.old) == []
        counts = collections.Counter(re.sub(ID, "ID", call.partition("?")[0]) for call in recorder.calls)
        return [Point(call, nth + 1) for call, count in counts.items() for nth in range(count)]

    def play(self, point, kind, way):
        """Return whether the fault hit, and what went wrong."""
        (outcome,) = self.player.update(self.new, {"fault": {"kind": kind, "calls": point.pattern, "nth": point.nth}})
        has_hit, problems = self.player.sender.has_hit, self._problems(outcome)
        if way == "again" and outcome.status != "UPDATE_COMPLETE":
            problems += self._complete(self.new)
        return has_hit, problems + self._complete(self.old)

    def _complete(self, files):
        outcomes = [(each, self._problems(each)) for each in self.player.update(files, {})]
        last, _ = outcomes[-1]
        problems = [problem for _, found in outcomes for problem in found]
        return problems if last.status == "UPDATE_COMPLETE" else [*problems, f"stuck: {last.reason}"]

    def _problems(self, outcome):
        if outcome.status != "UPDATE_COMPLETE":
            return [str(each) for each in outcome.violations if each.invariant not in JUDGED_AFTERWARDS]
        # The player names a violation only once, although it lasts.
        lasting = self.player.standing - {each.key for each in outcome.violations}
        return [
            *map(str, outcome.violations),
            *(f"invariant {number}: {path} {kind}" for number, path, kind in lasting),
        ]
