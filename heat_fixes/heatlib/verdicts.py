# SPDX-License-Identifier: Apache-2.0
"""Judge whether a fix may delete, detach or strip something. This only reads. `gate` makes the calls."""

from __future__ import annotations

import itertools
from typing import Any, Iterator, NamedTuple, Sequence

from heat.common import exception
from heat.engine import environment

from heat_fixes.heatlib import consent, database, removal, rows, waiting
from heat_fixes.heatlib.classes import Resource, Row
from heat_fixes.heatlib.templates import references

REQUIRES = [
    "heat.engine.environment:ResourceRegistry.get_rsrc_restricted_actions",
    "heat.engine.environment:ResourceRegistry.matches_hook",
]


class Verdict(NamedTuple):
    resource: Resource  # the one that asks
    is_allowed: bool
    reason: str  # the event, or the refusal, is made from it

    def require(self) -> None:
        if not self.is_allowed:
            raise exception.Error(self.reason)

    def is_due(self) -> bool:
        """Raise a refusal. Where only the template consents, a group's members go one at a time."""
        self.require()
        return self.reason != consent.BY_TEMPLATE or waiting.is_its_turn(self.resource)


def on_its_own(resource: Resource) -> Verdict:
    """For a part of a resource that Heat is updating or deleting. Heat has applied its policy and its hooks by then."""
    if resource.external_id:
        return Verdict(resource, False, f"{resource.name} has external_id, so it is not this stack's to change.")
    return Verdict(resource, True, "it is the resource's own")


def on_undoing(resource: Resource) -> Verdict:
    """For taking back what the journal says that the stack has made or moved, and what Heat itself has detached."""
    return Verdict(resource, True, "that undoes an update which has not completed")


def on_leaving(port: Resource, holder: Row) -> Verdict:
    """For taking a port that Heat is deleting away from the server or the trunk that has it."""
    plan = removal.Plan(port, holder)
    obstacle = next(_obstacles(plan, "update"), None)
    return Verdict(port, not obstacle, obstacle or "the template deletes the port")


def on_replaced(resource: Resource) -> Verdict:
    """For having Heat delete a resource whose replacement has completed, which its next update would do anyway."""
    row = database.resource_row(resource.id)
    obstacle = next(_obstacles(removal.Plan(resource, row), "replace"), None) if row else "it has gone"
    return Verdict(resource, not obstacle, obstacle or "its replacement has completed")


def on_taking(
    viewer: Resource,
    row: Row,
    *,
    contents: Sequence[str] = (),
    servers: Sequence[Row] = (),
    is_given_back: bool = False,
) -> Verdict:
    """For deleting or stripping a resource ahead of Heat.

    :param contents: The physical IDs of all that the cloud would delete with it.
    :param servers: The servers that it would cut off.
    :param is_given_back: The caller restores it unless its successor ends up working, so no consent is needed.
    """
    plan = removal.Plan(viewer, row)
    subject = f"{row.name} [{row.physical_id}]"
    if plan.fate is removal.Fate.STAYS:
        return Verdict(viewer, False, f"{subject} is in the way, and this update does not remove it.")
    if viewer.action == viewer.DELETE and plan.is_in_a_deleted_stack:
        reason: str | None = "its stack is being deleted"
    elif is_given_back:
        reason = "the update takes it away in any case"
    else:
        reason = consent.decide(consent.gather(plan, servers))
    obstacle = next(_obstacles(plan, "replace"), None)
    if not obstacle and reason is None:
        obstacle = f"It may be working. {consent.WAY_OUT}"
    obstacle = obstacle or next(_obstacles_around(plan, contents, servers), None)
    if obstacle:
        return Verdict(viewer, False, f"{subject} would have to be taken out of service first. {obstacle}")
    return Verdict(viewer, True, str(reason))


def on_deleting_a_server(viewer: Resource, row: Row, server: Any) -> Verdict:
    """Nova deletes with a server each volume that has `delete_on_termination`."""
    details = server.to_dict()
    volumes = [each["id"] for each in details["os-extended-volumes:volumes_attached"] if each["delete_on_termination"]]
    # Heat's own deletion would take along each that no resource stands for.
    known = [each for each in volumes if database.resources_with_id(viewer.root_stack_id, each)]
    old = rows.load(viewer.context, row)
    if details.get("locked"):
        obstacle = "It is locked. Unlock it."
    elif old and old.t.deletion_policy() == old.t.SNAPSHOT and (row.status, server.status) != ("FAILED", "ERROR"):
        obstacle = "It would go without the snapshot that its deletion_policy asks for."
    elif volumes and not removal.Plan(viewer, row).is_in_a_deleted_stack:
        obstacle = f"Nova would delete volume {volumes[0]} with it. Clear that attachment's delete_on_termination."
    else:
        return on_taking(viewer, row, contents=known)
    return Verdict(viewer, False, f"Server {server.id} would have to be deleted first. {obstacle}")


def _obstacles(plan: removal.Plan, action: str) -> Iterator[str]:
    """Yield what the owner has set, on a resource or a stack above it, that Heat would respect and a fix would not."""
    for row, resource, registry in _levels(plan):
        if resource.external_id or resource.t.deletion_policy() == resource.t.RETAIN:
            yield f"{row.name} has external_id or deletion_policy: Retain."
        if row.action == "DELETE":
            continue  # Heat has got past its hooks
        if action == "replace" and registry.matches_hook(row.name, environment.HOOK_PRE_DELETE):
            yield f"{row.name} has a pre-delete hook."
        is_past_the_hook = row.status == "IN_PROGRESS" or row.replaced_by or row.id == plan.viewer.id
        if not (is_past_the_hook or plan.is_in_a_deleted_stack):
            if registry.matches_hook(row.name, environment.HOOK_PRE_UPDATE):
                yield f"{row.name} has a pre-update hook."
    yield from _restrictions(plan, action)


def _restrictions(plan: removal.Plan, action: str) -> Iterator[str]:
    for row, _, registry in [] if plan.is_in_a_deleted_stack else _levels(plan):
        needed = action if row.id == plan.row.id else "update"
        if needed in registry.get_rsrc_restricted_actions(row.name):
            yield f"{row.name} has restricted_actions: {needed}."


def _levels(plan: removal.Plan) -> Iterator[tuple[Row, Resource, Any]]:
    """Yield each row from the common stack down, with its resource and the registry that the update gives it."""
    for row, step in itertools.zip_longest(plan.rows, plan.steps):
        resource = rows.load(plan.viewer.context, row)
        if resource:
            yield row, resource, (step[0].definition if step else resource.stack).env.registry


def _obstacles_around(plan: removal.Plan, contents: Sequence[str], servers: Sequence[Row]) -> Iterator[str]:
    viewer = plan.viewer
    for server in servers:
        yield from _obstacles(removal.Plan(viewer, server), "update")
    lost = [plan.row]
    for physical_id in contents:
        # An attachment has the ID of its volume too.
        owners = database.resources_with_id(viewer.root_stack_id, physical_id)
        owners = [row for row in owners if not _keys_with(row, physical_id)]
        if not owners:
            yield f"{physical_id} would go with it, and is not this stack's to delete."
        for row in owners:
            yield from _obstacles(removal.Plan(viewer, row), "replace")
            resource = rows.load(viewer.context, row)
            if resource and resource.t.deletion_policy() == resource.t.SNAPSHOT:
                yield f"{row.name} would go with it, without the backup that its deletion_policy asks for."
        lost += owners
    if not plan.is_in_a_deleted_stack:
        yield from _restrictions_on_users(viewer, lost)


def _restrictions_on_users(viewer: Resource, lost: list[Row]) -> Iterator[str]:
    """Each resource that has the ID of a lost one must be able to follow its successor, as a listener's pool must."""
    seen = {row.id for row in lost}
    while lost:
        physical_id = lost.pop().physical_id
        for row in database.possible_users(viewer.root_stack_id, physical_id) if physical_id else ():
            keys = _keys_with(row, physical_id)
            user = rows.load(viewer.context, row) if keys and row.id not in seen else None
            if user:
                seen.add(row.id)
                is_replaced = not all(user.properties_schema[key].update_allowed for key in keys)
                yield from _restrictions(removal.Plan(viewer, row), "replace" if is_replaced else "update")
                lost += [row] * is_replaced


def _keys_with(row: Row, physical_id: str) -> list[str]:
    return [key for key, value in database.properties_of(row).items() if physical_id in references.strings_in(value)]
