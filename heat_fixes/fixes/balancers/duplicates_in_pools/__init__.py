# SPDX-License-Identifier: Apache-2.0
"""A pool member or a health monitor takes the place of the one that it replaces.

Symptom: the update hangs until it times out.
Cause: Heat creates the new one first. Octavia refuses it as a duplicate, and Heat takes that 409 for "busy".

The old one is deleted first. It is created again if the new one is refused, and if an update keeps it after all.
"""

from __future__ import annotations

import contextlib
from typing import Any, Iterator, Mapping

from heat.common import exception

from heat_fixes import Fix, FixLog, Origin
from heat_fixes.heatlib import database, failures, replacements, retry
from heat_fixes.heatlib.classes import Resource, Row
from heat_fixes.heatlib.ports import port_addresses

LOG = FixLog("duplicates_in_pools")
# In the data of a resource that was deleted from Octavia: each request that was to fill its place.
DISPLACED = failures.Attempts("pool_requests")


class TakesItsPlace(failures.Repairable):
    """A pool member, of which a pool has one for each address and port, or a health monitor, of which it has one."""

    _displaced: Row | None = None  # the resource that it replaces
    _failure: Exception | None = None  # raised once that resource has been created again

    def _resource_create(self, request: Mapping[str, Any]) -> Any:
        try:
            return super()._resource_create(request)
        except Exception as error:
            if self.client_plugin().is_conflict(error) and replacements.may_have_a_predecessor(self):
                for duplicate in _duplicates(self, request):
                    _make_room(self, duplicate, request)
            raise  # after a conflict, Heat asks again

    def check_create_complete(self, request: Mapping[str, Any]) -> bool:
        if self._failure is None:
            try:
                return super().check_create_complete(request)
            except Exception as error:
                if self.resource_id or self._displaced is None:
                    raise
                self._failure = error
        with failures.undoing(LOG, self, "bring back the one that it was to replace"):
            with replacements.loaded(self.context, self._displaced) as old:
                if not (replacements.is_going(old.id) or _is_back(old)):
                    return False
        raise self._failure

    def check_update_complete(self, prop_diff: Mapping[str, Any]) -> bool:
        if DISPLACED.of(self):
            if not _is_back(self):
                return False
            DISPLACED.clear(self)
        return super().check_update_complete(prop_diff)


def _duplicates(new: Resource, request: Mapping[str, Any]) -> Iterator[Any]:
    pool_id, octavia = new.properties[new.POOL], new.client()
    if "address" in request:
        for member in retry.call(octavia.member_list, pool_id)["members"]:
            is_same_port = member["protocol_port"] == request["protocol_port"]
            if is_same_port and port_addresses.same_address(member["address"], request["address"]):
                yield member
    else:
        monitor_id = retry.call(octavia.pool_show, pool_id).get("healthmonitor_id")
        monitor = monitor_id and retry.find(new.client_plugin(), octavia.health_monitor_show, monitor_id)
        if monitor:
            yield monitor


def _make_room(new: Resource, duplicate: Mapping[str, Any], request: Mapping[str, Any]) -> None:
    row = database.resource_with_id(new.root_stack_id, duplicate["id"])
    if row is None:
        row = _whose_place_it_fills(new, duplicate)
        if row is None:
            return
    elif not _is_predecessor(new, row):
        return
    if row.id != new.id:
        new._displaced = row
        with contextlib.suppress(exception.NotFound), replacements.loaded(new.context, row) as old:
            DISPLACED.add(old, request)
            if not old.stack.convergence:  # the legacy engine would take it back as it is, without an update
                old.state_set(old.CHECK, old.FAILED, "It was deleted to make room for its replacement.")
    with new.client_plugin().ignore_conflict_and_not_found:  # the balancer is busy, so Heat will ask again
        if "address" in request:
            new.client().member_delete(new.properties[new.POOL], duplicate["id"])
        else:
            new.client().health_monitor_delete(duplicate["id"])
        LOG.changed(new, f"deleted {duplicate['id']}, whose place it takes")


def _is_predecessor(new: Resource, row: Row) -> bool:
    if replacements.is_going(row.id):
        return False
    if new.stack.convergence:
        return replacements.successor(new, row) is not None
    # The legacy engine moves what it replaces into a backup stack.
    stack = database.stack_row(row.stack_id)
    is_backed_up = stack is not None and stack.backup and (stack.owner_id, row.name) == (new.stack.id, new.name)
    return bool(is_backed_up) and replacements.is_deleted_with_its_stack(new.context, row)


def _whose_place_it_fills(resource: Resource, duplicate: Mapping[str, Any]) -> Row | None:
    """Find the owner of a duplicate that no resource records: Heat asked for exactly that, and lost the reply."""
    for row in database.rows_with_data(resource.root_stack_id, DISPLACED.key):
        with contextlib.suppress(exception.NotFound), replacements.loaded(resource.context, row) as old:
            is_same_pool = _stored_properties(old)[old.POOL] == resource.properties[resource.POOL]
            if is_same_pool and any(_was_made_by(request, duplicate) for request in DISPLACED.of(old)):
                return row
    return None


def _was_made_by(request: Mapping[str, Any], live: Mapping[str, Any]) -> bool:
    # Octavia reformats these, so they cannot be compared as text.
    compared = request.keys() - {"address", "pool_id", "tags"}
    is_same_address = "address" not in request or port_addresses.same_address(request["address"], live["address"])
    return all(live.get(key) == request[key] for key in compared) and is_same_address


def _is_back(old: Resource) -> bool:
    """Take the next step in creating a displaced resource again, and return whether that is done."""
    old.properties = _stored_properties(old)
    live = old.resource_id and retry.find(old.client_plugin(), old._show_resource)
    if live and live["provisioning_status"] == "PENDING_DELETE":
        return False
    request = old._prepare_args(old.properties)
    if not live:
        DISPLACED.add(old, request)
        old.resource_id_set(None)
        LOG.changed(old, "is created again")
    return bool(old.check_create_complete(request))


def _stored_properties(old: Resource) -> Any:
    properties = old.frozen_definition().properties(old.properties_schema, old.context)
    old.translate_properties(properties)
    return properties


# There is no `needed`: it acts only after a 409.
FIX = Fix(
    __doc__,
    origin=Origin("The replacement of a pool member or a health monitor hangs"),
    mixins=dict.fromkeys(["OS::Octavia::HealthMonitor", "OS::Octavia::PoolMember"], TakesItsPlace),
    requires=[
        "heat.engine.resources.openstack.octavia.pool_member:PoolMember._prepare_args",
        "heat.engine.resources.openstack.octavia.pool_member:PoolMember._show_resource",
        "octaviaclient.api.v2.octavia:OctaviaAPI.health_monitor_delete",
        "octaviaclient.api.v2.octavia:OctaviaAPI.member_delete",
    ],
)
