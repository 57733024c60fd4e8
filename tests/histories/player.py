# SPDX-License-Identifier: Apache-2.0
"""Play a history in a new project, and hold each request to the invariants."""

import collections
import contextlib
import dataclasses
import json

from heat_fixes.probes import Sandbox
from tests import guest_agent
from tests.cloud import faults
from tests.histories import (
    history as histories,
    invariants,
    inventory,
    meddling,
    obstacles,
    quotas,
    resource_types as rt,
    waiting,
)
from tests.histories.changes import Changes
from tests.histories.expansion import expand
from tests.histories.invariants import STACK, Violation
from tests.histories.obstacles import Obstacle
from tests.histories.project import Project
from tests.histories.records import Records
from tests.histories.sender import Sender
from tests.histories.snapshot import Snapshot

TIMEOUT_MINUTES = 60  # never reached: `waiting` tells a hang
FIRST_TRY = "it is the first of two tries"
Outcome = collections.namedtuple("Outcome", "step status reason planned violations")
Meddling = collections.namedtuple("Meddling", "path id verb spoilt")  # spoilt: {(path, aspect): what it was before}


class Player:
    """`creator` is the Heat that creates the stack, and `heat` the one that does the rest."""

    def __init__(self, history, heat, creator, with_dry_runs=True):
        self.history, self.heat, self.is_legacy, self.with_dry_runs = history, heat, heat.is_legacy, with_dry_runs
        self.project = Project(heat)
        self.records = Records(heat, self.project.id)
        self.sender = self.first_sender = Sender(heat, self.project.sandbox, self.project, self.records)
        if creator is not heat:
            self.first_sender = Sender(creator, Sandbox(creator.connect(self.project.name)), self.project, self.records)
        self.good = None  # the files that last completed
        self.sent = []  # those that were sent since
        self.sizes_at_zero = {}  # of each scaling group to which the good files give a capacity of 0
        self.types = collections.defaultdict(set)
        self.marked, self.killed, self.retained, self.retired = set(), set(), set(), set()
        self.meddlings, self.failed_checks = [], set()
        self.number, self.unplanned_failures, self.is_stuck = 0, 0, False
        self.standing = set()  # the keys of the violations that earlier steps have left

    def play(self):
        """Yield the outcome of each request. A hang ends the history."""
        types = {node["type"] for _, node in histories.references(self.history, "type")}
        has_guests = types & {rt.DEPLOYMENT, rt.WAIT_CONDITION}
        with guest_agent.playing(self.heat, self.project.sandbox) if has_guests else contextlib.nullcontext():
            for outcome in self._requests():
                if self.is_stuck:
                    sender = self.sender if self.number else self.first_sender
                    sender.heat.kill_and_restart()  # or its workers would go on for an hour
                yield outcome
                if self.is_stuck:
                    return

    def _requests(self):
        yield self.create()
        if self.records.top_stack() is None:
            return
        for step, files in histories.files_of_each_step(self.history):
            self.number += 1
            if step.get("purge"):
                self.records.purge_events()
            if "meddle" in step:
                self._meddle(*step["meddle"])
            if "check" in step and not self.sent:
                self._check(step["check"])
            if "mark" in step:
                self._mark(step["mark"])
            if "signal" in step:
                yield from self._signal(step["signal"])
            elif step.get("adopt") and not (self.sent or self.retired or self._spoilt()):
                yield self._abandon_and_adopt()
            else:
                yield from self.update(files, step)
            if self.unplanned_failures > 1:  # more steps would only fail in the same way
                break
        self.number = len(self.history["steps"]) + 1
        if self.history["recovers"] and self.sent and self.good:
            yield from self.update(self.good, {})
        self.number += 1
        yield self.delete()

    @property
    def path(self):
        return f"/stacks/history/{self.records.top_stack().id}"

    def _snapshot(self):
        stacks, rows = self.records.tree()
        return Snapshot(
            stacks, rows, inventory.take(self.project), self.project.things, self.records.data(), self.types
        )

    def _body(self, files):
        return {**histories.request(files, self.project.find), "timeout_mins": TIMEOUT_MINUTES}

    def create(self):
        labels = {node["outside"] for _, node in histories.references(self.history, "outside")}
        regroups = any(step.get("meddle", [""])[0] == "regroup" for step in self.history["steps"])
        self.project.make(labels | {meddling.INTRUDER} if regroups else labels)
        self.hand_made = self.now = self._snapshot()
        files = self.history["files"]
        self.sent.append(files)
        result = self.first_sender.send("POST", "/stacks", {"stack_name": "history", **self._body(files)})
        return self._judge(result, files if result.status == "CREATE_COMPLETE" else None, self._obstacles(files))

    def update(self, files, step):
        """The first try after a failure may fail too, and is then followed by a second."""
        outcome = self._try(files, step, is_the_first_try=bool(self.sent or self.retired))
        yield outcome
        if outcome.planned == FIRST_TRY:
            yield self._try(files, {key: step.get(key) for key in ("converge", "quota")})

    def _try(self, files, step, is_the_first_try=False):
        body = {**self._body(files), "converge": bool(step.get("converge"))}
        predicted, writes = self.sender.dry_run(self.path, body) if self.with_dry_runs else ({}, [])
        rolls_back = step.get("rollback") and not self.sent  # after a failure, the two engines go back differently
        self.sent.append(files)
        planned = self._obstacles(files)
        if rolls_back:
            planned += self._obstacles_to_going_back()
        if is_the_first_try:
            planned.append(Obstacle(FIRST_TRY, (), ""))
        planned += obstacles.of_a_full_quota(self._changes(self.now), step.get("quota"))
        with quotas.full(self.project, step.get("quota"), self.now.objects):
            result = self.sender.send("PUT", self.path, {**body, "disable_rollback": not rolls_back}, step.get("fault"))
        if isinstance(predicted, Exception):
            refusal, predicted = str(predicted), {}
            # The update finds a change to an immutable property only when it gets to that resource.
            is_foreseen = refusal.startswith("Update to properties") and result.status != "UPDATE_COMPLETE"
            if result.status != "REFUSED" and not is_foreseen:
                writes.append(Violation(7, STACK, "is refused a dry run, and not the update", refusal))
        if step.get("converge") and result.status == "UPDATE_COMPLETE":
            self._expect_converged(files)
        completed = {"UPDATE_COMPLETE": files, "ROLLBACK_COMPLETE": self.good}.get(result.status)
        # A dry run cannot foresee a fault, nor what a rollback then does.
        if result.faults or result.status.startswith("ROLLBACK"):
            predicted = {}
        called = {
            "called_unchanged": predicted.get("unchanged", []),
            "called_replaced": predicted.get("replaced", []) if completed else [],
        }
        outcome = self._judge(result, completed, planned, writes, **called)
        if result.status == "UPDATE_COMPLETE":
            self.marked.clear()
            self.failed_checks.clear()
        return outcome

    def _signal(self, policy):
        """Heat tells nobody how a signal went, so that is read from the events."""
        wanted = self._expand(self.good or self.sent[0], self.now)
        if policy not in wanted:
            return
        group = wanted[policy].path("auto_scaling_group_id")
        size = len(self.now.members(group)) + wanted[policy].properties["scaling_adjustment"]
        sizes = {group: min(max(size, 1), 3)}
        planned = [Obstacle("the stack has failed", (), "")] if self.sent else self._obstacles(self.good, grows=True)
        result = self.sender.send("POST", f"{self.path}/resources/{policy}/signal")
        if not self.sent:  # or the stack has its failure from before
            result.failures = [failure for failure in result.failures if failure[0]]
        if result.status != "REFUSED" and (result.status != "STUCK" or self.killed):
            result.status = "SIGNAL_FAILED" if result.failures or self.sent else "SIGNAL_COMPLETE"
        completed = self.good if result.status == "SIGNAL_COMPLETE" else None
        self.sent = self.sent or [self.good]
        yield self._judge(result, completed, planned, signalled=sizes)

    def _abandon_and_adopt(self):
        """The two are judged as one step, which changes nothing in the cloud. Heat adopts only what is all there."""
        data = self.project.sandbox.heat("GET", self.path + "/export")
        result = self.sender.send("DELETE", self.path + "/abandon")
        if result.status == "DELETE_COMPLETE":
            body = {"stack_name": "history", "adopt_stack_data": json.dumps(data), **self._body(self.good)}
            result = self.sender.send("POST", "/stacks", body)
        self.sent = [self.good]
        return self._judge(result, self.good if result.status == "ADOPT_COMPLETE" else None, [])

    def delete(self):
        result = self.sender.send("DELETE", self.path)
        if result.faults and result.status == "DELETE_FAILED":
            result = self.sender.send("DELETE", self.path)
        left = [kind for kind, rows in self.records.in_keystone().items() if rows]
        return self._judge(result, None, [], is_the_delete=True, in_keystone=left)

    @staticmethod
    def _expand(files, *snapshots):
        return expand(files, lambda path, _: sorted({name for each in snapshots for name in each.members(path)}))

    def _changes(self, *snapshots):
        versions = [self._expand(files, *snapshots) for files in [self.good, *self.sent] if files]
        return Changes(versions, self.marked | self.failed_checks | self._given_up_by_meddling(versions))

    def _spoilt(self):
        return {each.path for each in self.meddlings if each.verb not in meddling.HARMLESS}

    def _given_up_by_meddling(self, versions):
        """A group replaces a REPLACE_ALWAYS port that somebody has spoilt, or whose server they have."""
        paths = self._spoilt()
        held = {port for version in versions for path in paths & version.keys() for port in version[path].paths()}
        always = {path for path, each in versions[-1].items() if "REPLACE_ALWAYS" in each.properties.values()}
        return paths | (held & always)

    def _obstacles(self, files, grows=False):
        changes = self._changes(self.now)
        found = obstacles.in_template(expand(files))
        if files != self.good or self.failed_checks:
            existing = {row.path for row in self.now.rows if row.physical_id}
            found += obstacles.on_the_way(changes, self.marked, existing, convergence=not self.is_legacy)
        # A rollback may have failed to make these again, so the next update tries.
        missing = {row.path for row in self.now.rows if (row.action, row.status) == ("CREATE", "FAILED")}
        without_meddling = Changes(changes.versions, self.marked | missing)
        return found + obstacles.by_hand(without_meddling, self._spoilt(), self.retired, grows)

    def _obstacles_to_going_back(self):
        back = Changes(self._changes(self.now).versions[::-1], self.marked)
        found = obstacles.on_the_way(back, self.marked, convergence=not self.is_legacy)
        return found + obstacles.by_hand(back, self._spoilt(), self.retired)

    def _judge(self, result, completed, planned, violations=(), signalled=None, **more):
        """`completed` has the files that the cloud must now follow, if there are any."""
        self.killed = set() if completed else self.killed | result.killed
        after = self._snapshot()
        if not completed and result.status != "DELETE_COMPLETE":
            after = waiting.until_still(self._snapshot, after)
        planned = result.faults + planned

        def check():
            step = self._step(result, after, completed, signalled or {})
            return invariants.violations(dataclasses.replace(step, obstacles=planned, **more))

        found = check()
        if {each.key for each in found} - self.standing:  # a service may be late with what Heat has asked of it
            after = waiting.until_still(self._snapshot, after)
            found = check()
        # What is still wrong from an earlier step is named once. Each failure is a new one.
        new = [each for each in [*violations, *found] if each.key not in self.standing or each.invariant in (3, 5)]
        self.standing = {each.key for each in found} | (set() if completed else self.standing)
        self.unplanned_failures += any(each.invariant == 5 for each in found)
        self.now, self.is_stuck = after, result.status == "STUCK"
        if completed:
            self.good, self.sent = completed, []
            capacities = _capacities(self._expand(completed, after))
            self.sizes_at_zero = {group: len(after.members(group)) for group in capacities if not capacities[group]}
            self.meddlings = [each for each in self.meddlings if _lasts(each, after)]
        reason = result.failures[0][1] if result.failures else ""
        has_failed = result.status.startswith("ROLLBACK") or not completed
        plan = planned[0].text if planned and has_failed else ""
        return Outcome(self.number, result.status, reason, plan, [self._placed(each, result) for each in new])

    def _placed(self, violation, result):
        """Add what a waiver asks about."""
        occasion = " after ".join([result.status, *(fault.text for fault in result.faults)])
        types = frozenset(self.types.get(violation.resource, ()))
        return violation._replace(step=self.number, types=types, occasion=occasion, is_legacy=self.is_legacy)

    def _step(self, result, after, completed, signalled):
        changes = self._changes(self.now, after)
        for version in changes.versions:
            for path, resource in version.items():
                self.types[path].add(resource.type)
        for snapshot in (self.now, after):
            kept = {path for version in changes.versions for path, each in version.items() if each.is_retained}
            self.retained |= {key for path in kept for key in snapshot.ids_at(path)}
        wanted = completed and self._expand(completed, after)
        asked = [self._sizes(version) for version in changes.versions[-1 if signalled else 1 :]] or [{}]
        if result.status.startswith("ROLLBACK"):
            asked.append(self._sizes(changes.versions[0]))
        smallest = {group: min(each.get(group, 0) for each in asked) for sizes in asked for group in sizes}
        return invariants.Step(
            result.status,
            self.now,
            after,
            changes,
            wanted,
            sizes={**self._sizes(wanted or {}), **signalled},
            smallest_sizes={**smallest, **({} if self.sent != [self.good] else signalled)},
            hand_made=self.hand_made,
            retained=self.retained,
            drift={key for each in self.meddlings if _lasts(each, after) for key in each.spoilt},
            killed=self.killed,
            unhealthy=changes.given_up - self.failed_checks,
            failures=result.failures,
            errors=result.errors,
        )

    def _sizes(self, wanted):
        """A capacity that was 0 all along asks for nothing, so the group keeps what signals have added."""
        return {group: size or self.sizes_at_zero.get(group, 0) for group, size in _capacities(wanted).items()}

    def _first(self, name):
        rows = [row for row in self.now.rows if not row.is_replaced and row.physical_id]
        members = [row for row in rows if name == "0" and self.types[row.path.rpartition("/")[0]] & rt.SCALING.keys()]
        return next(iter([row for row in rows if row.path.split("/")[-1] == name] + members), None)

    def _check(self, failing_calls):
        with faults.failing(self.heat.cloud, failing_calls, sandbox=self.project.sandbox):
            self.sender.send("POST", self.path + "/actions", {"check": None})
        self.now = self._snapshot()
        failed = {row.path for row in self.now.rows if (row.action, row.status) == ("CHECK", "FAILED")}
        self.failed_checks |= {path for path in failed if self.types[path] & rt.KINDS.keys() - rt.OUTLIVE_A_CHECK}

    def _mark(self, name):
        """Heat answers 500 for a resource that the template has dropped, and that a failure has left."""
        row = self._first(name)
        if row and row.path in self._expand([self.good, *self.sent][-1], self.now):
            stack = self.project.sandbox.heat("GET", f"/stacks/{row.stack_id}", resolve_outputs=False)["stack"]
            path = f"/stacks/{stack['stack_name']}/{row.stack_id}/resources/{row.path.split('/')[-1]}"
            self.project.sandbox.heat("PATCH", path, {"mark_unhealthy": True})
            self.marked.add(row.path)

    def _meddle(self, verb, name):
        before, row = self.now, self._first(name)
        if name in self.project.things:
            kind = {"image": "image", "firewall": "security_group"}[name.partition(":")[0]]
            meddling.meddle(self.project, verb, kind, self.project.things[name])
            self.retired.add(name)
            self.now = self._snapshot()
        elif row and row.physical_id in before.objects:
            meddling.meddle(self.project, verb, before.objects[row.physical_id].kind, row.physical_id)
            self.now = waiting.until_still(self._snapshot, self._snapshot())
            if verb in meddling.UNDOING.values():
                undone = [
                    each for each in self.meddlings if (each.path, meddling.UNDOING.get(each.verb)) == (row.path, verb)
                ]
                self.meddlings = [each for each in self.meddlings if each not in undone]
                return
            spoilt = {}
            for key, path in before.paths.items():
                was, has = before.describe(key), self.now.describe(key, before.paths)
                spoilt.update({(path, aspect): was[aspect] for aspect in was if was[aspect] != has.get(aspect)})
            self.meddlings.append(Meddling(row.path, row.physical_id, verb, spoilt))

    def _expect_converged(self, files):
        """--converge repairs a name or a port's groups. It reaches only the resources that refer to no other."""
        wanted = expand(files)

        def is_reached(path):
            resource = wanted.get(path)
            return resource and "/" not in path and not resource.depends_on and not wanted.keys() & resource.paths()

        self.meddlings = [
            each for each in self.meddlings if not (each.verb in ("rename", "regroup") and is_reached(each.path))
        ]


def _capacities(wanted):
    return {path: each.properties[rt.SCALING[each.type]] for path, each in wanted.items() if each.type in rt.SCALING}


def _lasts(done, snapshot):
    """Heat knows nothing of meddling, so its effects may last until the resource is replaced."""
    if snapshot.id_at(done.path) != done.id:
        return False
    return any(
        snapshot.describe(snapshot.id_at(path)).get(aspect) != was for (path, aspect), was in done.spoilt.items()
    )
