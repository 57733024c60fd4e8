# SPDX-License-Identifier: Apache-2.0
"""Play one update with one fault at one of its calls, and then the way out."""

import collections
import re
from typing import NamedTuple

from heat_fixes.probes import Sandbox, templates as t
from heat_fixes.probes.sandbox import CloudRefused
from tests.cloud import faults
from tests.functional.outages import facts
from tests.functional.outages.updates import GIVEN, surroundings

FAULTS = {
    "503": {"times": 1},
    "lost": {"times": 1, "after": True},
    "outage": {"spreads": True},
    "killed": {"times": 1, "after": True, "hold": True},
}
WAYS = ("back", "again")
SERVICES = "^(neutron|nova|glance|cinder|octavia) "
ID = "[0-9a-f]{8}-[0-9a-f-]{27}"
TRIES = 2
# Heat polls Nova for ever while it does not answer, so an outage ends after this long at the latest.
OUTAGE_SECONDS = 20
TIMEOUT_MINUTES = 2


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


class Player:
    """It has a stack of the old template in a project of its own, and makes another after each violation."""

    def __init__(self, heat, update, external):
        self.heat, self.update, self.external = heat, update, external
        self.stack = None

    def points(self):
        """Return the calls that the update makes when nothing fails."""
        self._start()
        with faults.failing(self.heat.cloud, SERVICES, times=0, sandbox=self.sandbox) as recorder:
            assert self._complete(self.update.new, tries=1) is None
        assert self._complete(self.update.old, tries=1) is None
        counts = collections.Counter(re.sub(ID, "ID", call.partition("?")[0]) for call in recorder.calls)
        return [Point(call, nth + 1) for call, count in counts.items() for nth in range(count)]

    def play(self, point, fault, way):
        """Return whether the fault hit, and what went wrong, or None."""
        self._start()
        options = {"nth": point.nth, "sandbox": self.sandbox, **FAULTS[fault]}
        with faults.failing(self.heat.cloud, point.pattern, **options) as rule:
            self._send(self.update.new)
            if fault == "killed":
                self.sandbox.wait_for(lambda: rule.is_holding or self._has_ended(), 60 * TIMEOUT_MINUTES)
                if rule.is_holding:
                    self.heat.kill_and_restart()
            else:
                self.sandbox.wait_for(lambda: rule.first_hit or self._has_ended(), 60 * TIMEOUT_MINUTES)
                self.sandbox.wait_for(self._has_ended, OUTAGE_SECONDS)
        problem = None
        if not rule.is_holding and self._settle()["stack_status"] == "UPDATE_COMPLETE":
            problem = self._difference(self.update.new)
        elif way == "again":
            problem = self._complete(self.update.new)
        problem = problem or self._complete(self.update.old)
        if problem:
            self.stack = None  # it may be beyond deletion, and the cloud is thrown away
        return bool(rule.first_hit), problem

    def finish(self):
        assert self.stack is None or self.sandbox.clean_up() == []

    def _start(self):
        if self.stack is None:
            name = Sandbox.unique("project")
            self.heat.cloud.add_member(name)
            self.sandbox = self.heat.sandbox(name)
            self.given = self.sandbox.create(t.hot(**surroundings(self.update.needs, self.external))).ids()
            parameters = {key: self.given[key] for key in GIVEN if key in self.given}
            self.stack = self.sandbox.create(**self.update.old.request, parameters=parameters)

    def _send(self, side):
        """Heat refuses an update at once if a lookup fails during its validation."""
        try:
            self.stack.start_update(**side.request, timeout_mins=TIMEOUT_MINUTES)
        except CloudRefused as refusal:
            self.refusal = {"stack_status": "REFUSED", "stack_status_reason": str(refusal)}
        else:
            self.refusal = None

    def _has_ended(self):
        return self.refusal or not self.stack.show()["stack_status"].endswith("IN_PROGRESS")

    def _settle(self):
        outcome = self.refusal or self.stack.settle()
        if outcome["stack_status"] == "UPDATE_FAILED":
            # What a killed engine was working on stays in progress, so this wait has an end.
            self.sandbox.wait_for(self._workers_have_stopped, OUTAGE_SECONDS)
        return outcome

    def _workers_have_stopped(self):
        return not any(row["resource_status"].endswith("IN_PROGRESS") for row in self.stack.resources().values())

    def _complete(self, side, tries=TRIES):
        for _ in range(tries):
            self._send(side)
            outcome = self._settle()
            if outcome["stack_status"] == "UPDATE_COMPLETE":
                return self._difference(side)
        return f"stuck: {outcome['stack_status_reason']}"

    def _difference(self, side):
        # An ExtraRouteSet has its router's ID, so the given names come last.
        names = {physical_id: name for ids in (self.stack.ids(), self.given) for name, physical_id in ids.items()}
        found, wanted = map(collections.Counter, (facts.in_the_cloud(self.sandbox, names), side.facts))
        if wanted - found:
            return f"wrong: it lacks {list(wanted - found)}, and has {list(found - wanted)}"
        return f"leaked: {list(found - wanted)}" if found - wanted else None
