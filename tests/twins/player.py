# SPDX-License-Identifier: Apache-2.0
"""Play a history in a new project, and note what each step did."""

import dataclasses
import re
import time

from heat_fixes.probes.sandbox import CloudRefused, call
from tests.twins import history as histories
from tests.twins import meddling, wiring
from tests.twins.project import Project
from tests.twins.records import NewLines, Records

DELETED_MEANWHILE = re.compile(r"The Stack \(.*\) could not be found|resource with id \d+ not found")


@dataclasses.dataclass
class Outcome:
    status: str
    reason: str
    on_package: bool
    things: dict
    ids: dict  # the physical ID of each resource, by its path
    faults: list  # what is wrong whatever stock Heat does
    met_a_deletion: bool = False

    @property
    def completed(self):
        return self.status.endswith("COMPLETE")


class Player:
    """`engines` has the Heat that takes the create, each step and the delete."""

    def __init__(self, history, engines, package):
        self.history, self.engines, self.package = history, engines, package
        self.files = history["files"]
        self.project = Project(package)
        self.records = Records(package, self.project.id)
        self.engine_log = self._new_in_engine_logs()
        self.things = {}

    def play(self):
        self.project.make({node["outside"] for _, node in histories.references(self.history, "outside")})
        outcomes = [self._run(self.engines[0], self._create)]
        if outcomes[0].status == "REFUSED":
            return outcomes
        for heat, step in zip(self.engines[1:], self.history["steps"]):
            outcomes.append(self._run(heat, self._step, step))
        return [*outcomes, self._run(self.engines[-1], self._delete)]

    def _run(self, heat, action, *arguments):
        self.heat, self.faults = heat, []
        log = NewLines(self.package.logs(), self.project.id)
        try:
            status = action(*arguments)
        except CloudRefused as refusal:
            status, reason = "REFUSED", str(refusal)
        else:
            reason = self._reason(status)
        self.faults += [f"logged {line.partition('] ')[2]}" for line in log.read() if " ERROR heat_fixes " in line]
        resources = self.records.resources() if action != self._create or status != "REFUSED" else []
        kinds = ["port", *wiring.KINDS] if action == self._delete else wiring.kinds_in(self.history)
        self.things = wiring.observe(self.project, resources, kinds, wiring.pinned_in(self.history))
        if action == self._delete:
            for kind, rows in self.records.in_keystone().items():
                self.things.update({f"Keystone {kind}": wiring.Thing("", kind, {"count": len(rows)})} if rows else {})
        ids = {each.path: each.physical_id for each in resources}
        met_a_deletion = _met_a_deletion(status, reason, resources)
        return Outcome(status, reason, heat is self.package, self.things, ids, self.faults, met_a_deletion)

    def _reason(self, status):
        if status == "ROLLBACK_COMPLETE":
            return self.records.last_failure()
        if status.endswith("COMPLETE"):
            return ""
        failed = self.records.failed_stacks()
        is_below = failed and status != "DELETE_FAILED"  # a nested stack may still show an earlier step's failure
        return failed[0].status_reason if is_below else self.records.top_stack().status_reason

    def _call(self, method, path, body=None, **query):
        url = f"http://127.0.0.1:{self.heat.port}/v1/{self.project.id}{path}"
        return call(self.project.sandbox.connection.session, method, url, body, **query)

    def _request(self):
        with_names = self.heat is self.package or not self.history["translated"]
        return {**histories.request(self.files, self.project.find, with_names), "timeout_mins": 5}

    def _create(self):
        stack = self._call("POST", "/stacks", {"stack_name": "twin", **self._request()})["stack"]
        self.path = f"/stacks/twin/{stack['id']}"
        return self.records.wait_until_quiet()

    def _delete(self):
        self._call("DELETE", self.path)
        return self.records.wait_until_quiet()

    def _step(self, step):
        if "meddle" in step:
            self._meddle(*step["meddle"])
        marked = self._first(step.get("mark"))
        if marked:
            stack = self._call("GET", f"/stacks/{marked.stack_id}", resolve_outputs=False)["stack"]
            path = f"/stacks/{stack['stack_name']}/{marked.stack_id}/resources/{marked.name}"
            self._call("PATCH", path, {"mark_unhealthy": True})
        self.files = histories.edited(self.files, step["edits"])
        return self._signal(step["signal"]) if "signal" in step else self._update(step)

    def _first(self, name):
        return next((each for each in self.records.resources() if each.path.split("/")[-1] == name), None)

    def _meddle(self, verb, name):
        resource = self._first(name)
        physical_id = resource.physical_id if resource else self.project.things.get(name)
        kinds = {thing.id: thing.kind for thing in self.things.values()}
        kind = {"image": "image", "firewall": "security_group"}.get(name.rpartition(":")[0], kinds.get(physical_id))
        if kind and physical_id:
            meddling.meddle(self.package.cloud, self.project, verb, kind, physical_id)

    def _signal(self, policy):
        """Heat tells nobody how a signal went, so that is read from the stacks below the top one."""
        seen = self.records.signals()
        self._call("POST", f"{self.path}/resources/{policy}/signal")
        for _ in range(5):  # a signal that changes nothing leaves no event either
            time.sleep(1)
            if self.records.signals() > seen:
                break
        if self.records.wait_until_quiet() == "STUCK":
            return "STUCK"
        return "SIGNAL_FAILED" if self.records.failed_stacks() else "SIGNAL_COMPLETE"

    def _update(self, step):
        body = {**self._request(), "converge": step.get("converge", False)}
        unchanged = self._dry_run(body) if self.heat is self.package else []
        self._call("PUT", self.path, {**body, "disable_rollback": not step.get("rollback")})
        status = self.records.wait_until_quiet()
        if unchanged is None:
            self.faults.append("the dry run was refused, and the update was not")
        elif status == "UPDATE_COMPLETE":
            remaining = {each.physical_id for each in self.records.resources()}
            lost = [each.path for each in unchanged if each.physical_id not in remaining]
            self.faults += [f"the dry run called {path} unchanged, and it was replaced" for path in lost]
        return status

    def _dry_run(self, body):
        """Return the resources that it calls unchanged, or None if it is refused."""
        directory = self.package.cloud.directory
        calls = NewLines([directory / f"{name}.access" for name in ("neutron", "nova", "glance")], self.project.id)
        earlier, meanwhile = _requests_in(self.engine_log), self._new_in_engine_logs()
        before = self.records.everything()
        try:
            listing = self._call("PUT", self.path + "/preview", body, show_nested=True)["resource_changes"]
        except CloudRefused:
            return None
        after = self.records.everything()
        # A failed step's worker may sleep long before it tries again. What it then writes is not the dry run's.
        was_working = any(row.status == "IN_PROGRESS" for row in before["resource"])
        if before != after and (was_working or earlier & _requests_in(meanwhile)):
            self.records.wait_until_quiet()
            return self._dry_run(body)
        self.faults += [f"the dry run wrote to the table {table}" for table in before if before[table] != after[table]]
        self.faults += [f"the dry run sent {line.split()[0]}" for line in calls.read() if not line.startswith("GET")]
        places = {(row["resource_identity"]["stack_id"], row["resource_name"]) for row in listing["unchanged"]}
        current = [each for each in self.records.resources() if "(replaced)" not in each.path and each.physical_id]
        return [each for each in current if (each.stack_id, each.name) in places]

    def _new_in_engine_logs(self):
        return NewLines({path for heat in self.engines for path in heat.logs()}, self.project.id)


def _met_a_deletion(status, reason, resources):
    """A rollback may choose a resource just as its deletion starts. Heat then makes it twice, or does not find it."""
    if status == "ROLLBACK_FAILED":
        return bool(DELETED_MEANWHILE.search(reason))
    current = [each.path for each in resources if "(replaced)" not in each.path]
    return status == "ROLLBACK_COMPLETE" and len(set(current)) < len(current)


def _requests_in(log):
    return set(re.findall(r"\[\S+ (req-\S+)", "\n".join(log.read())))
