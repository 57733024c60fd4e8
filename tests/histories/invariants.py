# SPDX-License-Identifier: Apache-2.0
"""The invariants that each step is held to. These functions only compare what was recorded."""

import collections
import dataclasses
import re
from typing import NamedTuple

from tests.histories import facts, inventory, resource_types as rt
from tests.histories.changes import Changes
from tests.histories.expansion import is_below
from tests.histories.snapshot import Snapshot

INVARIANTS = {
    1: "Nothing stays in progress, and no fix logs an error that was not injected.",
    2: "After COMPLETE, the cloud is as the template says.",
    3: "What a step does not change keeps its ID, its addresses and its attachments.",
    4: "Every object in the project belongs to a resource, or was made by hand.",
    5: "A step with no planned failure completes.",
    6: "The delete completes, and leaves only what was made by hand or retained.",
    7: "A dry run writes nothing, and is right about what is replaced, as far as that can be known.",
    8: "A step that fails or is rolled back has destroyed nothing that both templates have, unless with consent.",
}
STACK = "the stack"
# The reasons of a resource that was stopped because another had failed.
STOPPED = re.compile("aborted|cancelled|Another resource has failed")
# What a server and a pool need in order to work.
CONNECTIONS = {"ports": "is left without a port", "listener": "is left without a listener"}
RANDOM_NAME = re.compile(r"(?<=/)[a-z0-9]{12}(?=/|$)")


class Violation(NamedTuple):
    invariant: int
    resource: str
    kind: str
    detail: str = ""
    step: int = 0
    types: frozenset = frozenset()  # those that the resource has had
    occasion: str = ""  # how the request ended, and the call that was made to fail in it
    is_legacy: bool = False  # the engine

    @property
    def key(self):
        """What is the same in two plays. A scaling group names its members anew in each."""
        return self.invariant, RANDOM_NAME.sub("*", self.resource), self.kind

    def __str__(self):
        return f"invariant {self.invariant} at step {self.step}: {self.resource} {self.kind}: {self.detail}".rstrip(
            ": "
        )


@dataclasses.dataclass
class Step:
    """What one request did, and all that is needed to judge it."""

    status: str
    before: Snapshot
    after: Snapshot
    changes: Changes
    wanted: dict  # what the cloud must hold now, or None if the step did not complete
    sizes: dict  # the number of members that each scaling group must have now
    smallest_sizes: dict  # the smallest that each was asked for on the way
    hand_made: Snapshot
    retained: set = dataclasses.field(default_factory=set)  # IDs
    drift: set = dataclasses.field(default_factory=set)  # each (path, aspect) that somebody has changed by hand
    killed: set = dataclasses.field(default_factory=set)  # the rows and stacks that a killed engine was working on
    failures: list = dataclasses.field(default_factory=list)  # (path, reason)
    obstacles: list = dataclasses.field(default_factory=list)
    unhealthy: set = dataclasses.field(default_factory=set)  # the paths that were marked so, or meddled with
    errors: list = dataclasses.field(default_factory=list)  # the lines that fixes logged, less those injected
    called_unchanged: list = dataclasses.field(default_factory=list)  # the paths, by the dry run
    called_replaced: list = dataclasses.field(default_factory=list)
    in_keystone: list = dataclasses.field(default_factory=list)  # the kinds that are left there after the delete
    is_the_delete: bool = False

    @property
    def has_failed(self):
        return self.wanted is None or self.status == "ROLLBACK_COMPLETE"


def violations(step):
    checks = [nothing_in_progress, unchanged_stays, hand_made_stays, all_belongs, completes, dry_run_was_right]
    if step.is_the_delete:
        checks = [nothing_in_progress, hand_made_stays, retained_stays, delete_is_whole]
    elif step.wanted is not None:
        checks += [resources_are_as_written, cloud_is_as_written]
    if step.has_failed and not step.is_the_delete and step.status != "KILLED":
        checks.append(failure_destroys_nothing)
    return sorted({violation for check in checks for violation in check(step)})


def _deepest(paths):
    return sorted(
        path for path in set(paths) if not any(is_below(other, path) or (other and not path) for other in paths)
    )


def nothing_in_progress(step):
    records = [*step.after.stacks, *step.after.rows]
    paths = [each.path or "" for each in records if each.status == "IN_PROGRESS" and each.id not in step.killed]
    for path in _deepest(paths) or [""] * (step.status == "STUCK"):
        yield Violation(1, path or STACK, "stays in progress")
    for line in step.errors:
        yield Violation(1, STACK, "gets an error logged", line)


def resources_are_as_written(step):
    # A replaced row that never got a physical resource stands for nothing in the cloud.
    counts = collections.Counter(row.path for row in step.after.rows if row.physical_id or not row.is_replaced)
    for path in counts.keys() | step.wanted.keys():
        parent = path.rpartition("/")[0]
        is_wrong = counts[path] != (path in step.wanted)
        if is_wrong and counts[parent] == (parent in step.wanted):
            kind = "is missing" if not counts[path] else "is left over"
            yield Violation(2, path, kind, f"Heat has {counts[path]} such resources")
    for group, size in step.sizes.items():
        if len(step.after.members(group)) != size:
            yield Violation(2, group, "has the wrong size", f"{len(step.after.members(group))} members, and not {size}")


def cloud_is_as_written(step):
    for (path, aspect), items in facts.wanted_facts(step.wanted).items():
        found = step.after.describe(step.after.id_at(path))
        if (path, aspect) in step.drift or (not found and aspect != "kind"):
            continue
        wanted, texts = sorted(item.text for item in items), found.get(aspect, [])
        if not found:
            is_retained = path in step.wanted and step.wanted[path].is_retained
            yield Violation(2, path, "is not in the cloud", "it has Retain" * is_retained)
        elif not (set(wanted) <= set(texts) if aspect == facts.PINNED else wanted == texts):
            yield Violation(2, path, f"has the wrong {aspect}", f"{texts}, and not {wanted}")


def unchanged_stays(step):
    free, too_many = _with_members_that_may_go(step)
    for group, gone in too_many.items():
        yield Violation(3, group, "loses members", ", ".join(sorted(gone)))
    unchanged = [path for path in step.changes.in_all - free if step.before.id_at(path) in step.before.objects]
    for path in unchanged:
        yield from _keeps_its_object(step, path, free)
    yield from _keeps_its_facts(step, free)


def _with_members_that_may_go(step):
    """Return the paths that may be replaced, and the members that scaling groups lost beyond that."""
    gone_for_a_reason, too_many = set(), {}
    for group, size in step.smallest_sizes.items():
        before = {f"{group}/{name}" for name in step.before.members(group)}
        gone = before - {f"{group}/{name}" for name in step.after.members(group)}
        leaving = {row.path for row in step.after.rows if row.action == "DELETE"}
        gone |= before & leaving
        gone_for_a_reason |= gone
        # Heat takes a member that has failed for unhealthy, and a rolling update drops the oldest for its spares.
        failed = {row.path for each in (step.before, step.after) for row in each.rows if row.status == "FAILED"}
        sound = before - step.changes.replaced - failed
        is_rolled = step.changes.properties(group) - {*rt.SIZES.values()} if group in step.changes.paths else True
        if not is_rolled and len(sound - gone) < min(size, len(sound)):
            too_many[group] = gone
    below = {path for path in step.changes.paths for member in gone_for_a_reason if is_below(path, member)}
    free = step.changes.replaced | gone_for_a_reason | below
    return free, {group: gone for group, gone in too_many.items() if group not in free}


def _keeps_its_object(step, path, free):
    before, after = step.before, step.after
    key = before.id_at(path)
    if key not in after.objects or set(after.ids_at(path)) - set(before.ids_at(path)):
        yield Violation(
            3, path, "is replaced or lost", "it is gone" if key not in after.objects else "it has a successor"
        )
        return
    resource = step.changes.versions[-1][path]
    if step.changes.properties(path) & {"fixed_ips", "networks", "NetworkInterfaces"}:
        return
    if any(subnet in free for subnets in step.changes.subnets for subnet in subnets) or free & set(resource.paths()):
        return
    lost = inventory.addresses_of(before.objects, key) - inventory.addresses_of(after.objects, key)
    if lost:
        yield Violation(3, path, "loses addresses", ", ".join(sorted(lost)))


def _keeps_its_facts(step, free):
    """What each template asks for, and held before the step, holds after it."""
    versions = [facts.wanted_facts(version) for version in step.changes.versions]
    for (path, aspect), items in versions[-1].items():
        key = step.before.id_at(path)
        if path in free or key not in step.after.objects:
            continue
        had = step.before.describe(key).get(aspect, ())
        has = step.after.describe(key, step.before.paths).get(aspect, ())
        for text in {item.text for item in items if item.text in had and item.text not in has}:
            alike = [[item for item in each.get((path, aspect), ()) if item.text == text] for each in versions]
            makers = {maker for each in alike for item in each for maker in item.makers}
            if all(alike) and not _may_be_taken(step, aspect, makers, free):
                yield Violation(3, path, f"loses its {aspect}", text)


def _may_be_taken(step, aspect, makers, free):
    """A port that is only renamed gives up its server's address for no successor, unless the template consents."""
    if aspect != facts.PINNED or any(each.consents for each in step.changes.versions[-1].values()):
        return bool(makers & free)
    return bool(makers & free & (step.changes.in_all | step.changes.given_up))


def hand_made_stays(step):
    labels = step.hand_made.paths
    for key, (kind, fields) in step.hand_made.objects.items():
        name = labels.get(key) or f"a {kind} of {labels.get(inventory.parent_of(kind, fields), 'the project')}"
        if key in step.before.objects and key not in step.after.objects:
            yield Violation(3, name, "was made by hand, and is lost")
        elif kind == "port" and key in step.before.objects and step.before.describe(key) != step.after.describe(key):
            yield Violation(3, name, "was made by hand, and is changed")
    if not step.is_the_delete:
        yield from retained_stays(step)


def retained_stays(step):
    for key in step.retained & step.before.objects.keys() - step.after.objects.keys():
        yield Violation(3, step.before.paths.get(key, "a former resource"), "was to be retained, and is lost")


def _owned(snapshot, has_failed):
    """After a failure, a server's own port may be detached, and known only from the server's data."""
    listed = {key for key in snapshot.objects if has_failed and key in snapshot.data}
    return listed | {row.physical_id for row in snapshot.rows if row.physical_id}


def _strays(step, snapshot, owned):
    """Yield the ID and a name of each object that is not owned, hand-made, retained, or a part of one that is."""
    objects = snapshot.objects
    known = owned | step.hand_made.objects.keys() | step.retained
    known |= {
        key for key, (kind, fields) in objects.items() if (kind, fields.get("name")) == ("security_group", "default")
    }
    for key, (kind, fields) in objects.items():
        parent = inventory.parent_of(kind, fields)
        is_for_a_known_one = parent in known and not (kind == "rule" and parent in step.hand_made.paths)
        is_with_a_stray = parent in objects and parent not in known
        if key not in known and not is_for_a_known_one and not is_with_a_stray:
            name = fields.get("name") or ""
            yield key, f"a {kind}" + (f" called {name}" if name.startswith("web") else "")


def all_belongs(step):
    for _, name in _strays(step, step.after, _owned(step.after, has_failed=step.wanted is None)):
        yield Violation(4, name, "belongs to no resource")
    if any(stack.path is None for stack in step.after.stacks):
        yield Violation(4, "a nested stack", "belongs to no resource")


def _failed(step, invariant, kind):
    """Yield each failure that no obstacle excuses."""
    reasons = dict(reversed(step.failures))
    paths = _deepest(reasons)
    for path in [path for path in paths if not STOPPED.search(reasons[path])] or paths:
        if not any(obstacle.excuses(path, reasons[path]) for obstacle in step.obstacles):
            reason = reasons[path].partition("\n")[0]
            yield Violation(invariant, path or _blamed_in(reason), kind, f"{step.status}: {reason}")


def _blamed_in(reason):
    """Where no resource has failed, the reason stands in for one. Or any refusal would waive any other failure."""
    return f'{STACK}, with "{without_ids(reason)[:80]}",'


def without_ids(text):
    return re.sub(r"\S*\d\S*", "_", text)


def completes(step):
    if step.has_failed and step.status != "STUCK":
        yield from _failed(step, 5, "fails")


def delete_is_whole(step):
    if step.status == "STUCK":
        return
    if step.status != "DELETE_COMPLETE":
        yield from _failed(step, 6, "cannot be deleted")
        return
    earlier = dict(_strays(step, step.before, _owned(step.before, has_failed=True)))  # invariant 4 has named those
    for key, name in _strays(step, step.after, set()):
        if key not in earlier:
            yield Violation(6, step.before.paths.get(key, name), "is left behind")
    for kind in step.in_keystone:
        yield Violation(6, f"a {kind} in Keystone", "is left behind")


def dry_run_was_right(step):
    for path in step.called_unchanged:
        had = step.before.ids_at(path)  # after a failure, an update may go back to an earlier one of these
        if had and step.after.id_at(path) not in had:
            yield Violation(7, path, "was called unchanged by the dry run, and is replaced")
    for path in step.called_replaced:
        if step.after.ids_at(path) == step.before.ids_at(path) != [] and _is_knowable(step, path):
            yield Violation(7, path, "was called replaced by the dry run, and stays")


def _is_knowable(step, path):
    """docs/fixes/true_dry_run.md lists the unknowns: values of resources that change, and which members Heat drops."""
    changes = step.changes
    changing = {each for each in changes.paths if changes.touches(each)}
    changing |= {row.path for row in step.before.rows if row.status == "FAILED"}  # these are repaired or replaced
    for version in changes.versions:
        dropped = version.keys() - changes.versions[-1].keys()
        loses_its_holder = any(version[each].type in rt.SERVERS and path in version[each].paths() for each in dropped)
        if loses_its_holder and version[path].properties.get("replacement_policy") == "REPLACE_ALWAYS":
            return False  # it is kept if its holder has gone by the time that Heat gets to it
        for level in [each for each in version if each == path or is_below(path, each)]:
            sources = [level] if version[level].type in rt.SCALING else []
            sources += version[level].paths()
            sources += changes.subnets_of(version[level].path("network"))
            if any(each == source or is_below(each, source) for source in sources for each in changing):
                return False
    return True


def failure_destroys_nothing(step):
    """Invariant 3 has what a step does not change. This is for what it replaces: the old one or the new one works."""
    consented = collections.defaultdict(set)
    for path in sorted(_replaced_in_place(step)):
        loss = _loss_at(step, path)
        listeners = step.changes.versions[-1][path].paths("listener")  # their consent counts for their pool
        if loss and not any(map(step.changes.may_delete_first, [path, *listeners])):
            yield Violation(8, path, loss)
        elif loss:
            for group in _groups_above(step, path):
                consented[group].add(path[len(group) :].split("/")[1])
    for group, members in consented.items():
        if len(members) > step.changes.versions[-1][group].batch_size:
            yield Violation(8, group, "loses more members than one batch", ", ".join(sorted(members)))


def _groups_above(step, path):
    return [
        each for each, group in step.changes.versions[-1].items() if group.type in rt.SIZES and is_below(path, each)
    ]


def _replaced_in_place(step):
    """Return the paths that each template has with one type, and that Heat may replace although they work."""
    changes = step.changes
    retyped = {path for path in changes.in_all if len({version[path].type for version in changes.versions}) > 1}
    free, _ = _with_members_that_may_go(step)
    remaining = {row.path for row in step.after.rows if row.action != "DELETE"}
    dropped = {path for path in free - remaining if RANDOM_NAME.fullmatch(path, path.rfind("/") + 1)}
    never_made = {row.path for row in step.before.rows if (row.action, row.status) == ("CREATE", "FAILED")}
    exempt = retyped | dropped | never_made | step.unhealthy
    replaced = changes.in_all & changes.replaced
    return {path for path in replaced if not any(path == each or is_below(path, each) for each in exempt)}


def _loss_at(step, path):
    had, has = _working_at(step.before, path), _working_at(step.after, path)
    if had and not has:
        return "is destroyed, and has no successor that works"
    if step.changes.properties(path) & {"networks", "NetworkInterfaces"}:
        return None
    for aspect, lack in CONNECTIONS.items():
        was_connected = any(step.before.describe(key).get(aspect) for key in had)
        if was_connected and not any(step.after.describe(key).get(aspect) for key in has):
            return lack
    return None


def _working_at(snapshot, path):
    return [key for key in snapshot.ids_at(path) if key in snapshot.objects and inventory.works(snapshot.objects[key])]
