# SPDX-License-Identifier: Apache-2.0
"""Send one request to Heat, with its fault if it has one, and see how it ends."""

import contextlib
import dataclasses
import math
import re
import time

from heat_fixes.probes import CloudRefused
from tests.cloud import faults
from tests.histories import waiting
from tests.histories.invariants import STACK, Violation
from tests.histories.obstacles import Obstacle
from tests.histories.records import NewLines

SERVICES = ("neutron", "nova", "glance", "cinder", "octavia")
ANY_CALL = f"^({'|'.join(SERVICES)}) "
FAULTS = {
    "503": {"times": 1},
    "lost": {"times": 1, "after": True},
    "killed": {"times": 1, "after": True, "hold": True},
    "outage": {"spreads": True},
}
# Heat polls Nova for ever while it does not answer, so an outage ends after this long at the latest.
OUTAGE_SECONDS = 20
KEYSTONE_REFUSES = re.compile("requires authentication|not authorized to perform the requested action: identity")
OUTAGE = re.compile("ServiceUnavailable|ClientException|OctaviaClientException|HttpException|503")
# Heat does not pass on Nova's error at a volume's detach.
INJECTED = "ServiceUnavailable|503|Engine went down|Could not detach attachment"
SERVER_ERROR = "InternalServerError|HTTP 500|Unexpected API Error|database is locked"


@dataclasses.dataclass
class Result:
    status: str = ""
    failures: list = dataclasses.field(default_factory=list)  # (path, reason)
    faults: list = dataclasses.field(default_factory=list)  # an obstacle for each call that failed
    killed: set = dataclasses.field(default_factory=set)  # the rows and stacks that the killed engine was working on
    errors: list = dataclasses.field(default_factory=list)


class _Troubles:
    """On a busy machine, SQLite or Keystone's cache can fail a service. Any other 500 may be a fix's doing."""

    def __init__(self, project, new_lines):
        self.project_id, self.calls, self.logs = project.id, new_lines("access"), new_lines("log")
        self.logins = NewLines([project.cloud.directory / "keystone.access"])

    def obstacles(self, failures):
        found = []
        errors = [line for line in self.calls.read(self.project_id) if line.split()[2] == "500"]
        if errors and self.logs.read("database is locked"):
            found.append(Obstacle(errors[0], (), SERVER_ERROR))
        refused = [line for line in self.logins.read() if line.split()[2] in ("401", "403")]
        if refused and any(KEYSTONE_REFUSES.search(reason) for _, reason in failures):
            found.append(Obstacle(refused[0], (), KEYSTONE_REFUSES.pattern))
        return found


class Sender:
    def __init__(self, heat, sandbox, project, records):
        self.heat, self.sandbox, self.project, self.records = heat, sandbox, project, records
        self.has_hit = False  # the last fault
        self.services = [name for name in SERVICES if (heat.cloud.directory / f"{name}.access").exists()]

    def _new_lines(self, suffix):
        return NewLines([self.heat.cloud.directory / f"{name}.{suffix}" for name in self.services])

    def send(self, method, path, body=None, fault=None):
        log, troubles = NewLines(self.heat.logs()), _Troubles(self.project, self._new_lines)
        event, stacks_before = self.records.last_event(), self.records.tree()[0]
        result = Result()
        longest = OUTAGE_SECONDS if fault and fault["kind"] == "outage" else math.inf
        try:
            with self._failing(fault, result) as rule:
                self.sandbox.heat(method, path, body)
                has_ended = self._wait(unless=lambda: rule and (rule.is_holding or rule.age > longest))
                if rule and rule.is_holding:
                    self._kill(result)
            if rule and rule.age > longest:
                has_ended = self._wait()
        except CloudRefused as refusal:
            result.status, result.failures = "REFUSED", [("", str(refusal))]
        else:
            self._note_the_end(result, has_ended, event, stacks_before)
        result.faults += troubles.obstacles(result.failures)
        for line in log.read(" ERROR heat_fixes"):
            message = line.partition("] ")[2]
            is_injected = result.faults and OUTAGE.search(message.rpartition("]")[2])
            if re.search(r" ERROR \S+ \[", line) and not is_injected:  # the others are of its traceback
                result.errors.append(message)
        return result

    def _wait(self, unless=lambda: False):
        return waiting.until_idle(self.heat, self.records, self.project, unless)

    @contextlib.contextmanager
    def _failing(self, fault, result):
        if not fault:
            yield None
            return
        options = {"nth": fault.get("nth", 1), "sandbox": self.project.sandbox, **FAULTS[fault["kind"]]}
        with faults.failing(self.heat.cloud, fault["calls"], **options) as rule:
            try:
                yield rule
            finally:
                self.has_hit = bool(rule.first_hit)
                if rule.first_hit:
                    result.faults.append(Obstacle(rule.first_hit, (), INJECTED))

    def _kill(self, result):
        """Let the other workers get to their next call first, so that the engine dies at the same point each time."""
        with faults.failing(self.heat.cloud, ANY_CALL, hold=True, sandbox=self.sandbox):
            previous = None
            while (present := self.records.everything()) != previous:
                previous = present
                time.sleep(3)
            self.heat.kill_and_restart()
        self._wait()
        stacks, rows = self.records.tree()
        result.killed = {each.id for each in [*stacks, *rows] if each.status == "IN_PROGRESS"}
        result.status = "KILLED"

    def _note_the_end(self, result, has_ended, event, stacks_before):
        top = self.records.top_stack()
        is_stuck = not has_ended or top.status == "IN_PROGRESS"
        result.status = result.status or ("STUCK" if is_stuck else f"{top.action}_{top.status}")
        paths = {each.id: each.path for each in [*stacks_before, *self.records.tree()[0]]}
        for stack_id, name, reason in self.records.failures_since(event):
            if paths.get(stack_id) is not None:
                result.failures.append((f"{paths[stack_id]}/{name}".lstrip("/"), reason))
        if top.status == "FAILED" or top.action == "ROLLBACK":
            result.failures.append(("", top.status_reason))

    def dry_run(self, path, body):
        """Return the paths under each heading of its answer, or else its refusal; and its writes, as violations."""
        calls, before = self._new_lines("access"), self.records.everything()
        try:
            listing = self.sandbox.heat("PUT", path + "/preview", body, show_nested=True)["resource_changes"]
        except CloudRefused as refusal:
            listing = refusal
        self._wait()
        after = self.records.everything()
        writes = [f"the table {table}" for table in before if before[table] != after[table]]
        requests = [line.split() for line in calls.read(self.project.id)]
        writes += [f"{method} {url}" for method, url, *_ in requests if method != "GET"]
        violations = [Violation(7, STACK, "is written to by a dry run", ", ".join(writes))] * bool(writes)
        if isinstance(listing, CloudRefused):
            return listing, violations
        existing = [row for row in self.records.tree()[1] if row.physical_id and not row.is_replaced]
        return {heading: _paths_of(listed, existing) for heading, listed in listing.items()}, violations


def _paths_of(listed, rows):
    places = {(each["resource_identity"]["stack_id"], each["resource_name"]) for each in listed}
    return [row.path for row in rows if (row.stack_id, row.path.split("/")[-1]) in places]
