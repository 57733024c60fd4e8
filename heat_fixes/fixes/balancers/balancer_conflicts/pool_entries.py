# SPDX-License-Identifier: Apache-2.0
"""Create a pool member or a health monitor again that was deleted to make room for its successor.

The old resource has an entry of `journal.DELETED` for each request that was to fill its place.
"""

from __future__ import annotations

from typing import Any, Mapping

from heat_fixes import FixLog
from heat_fixes.fixes.balancers.balancer_conflicts import tree
from heat_fixes.heatlib import database, failures, journal, retry, rows, stock, verdicts
from heat_fixes.heatlib.classes import Resource, Row, Task
from heat_fixes.heatlib.ports import port_addresses

LOG = FixLog("balancer_conflicts")
REQUIRES = ["heat.engine.resources.openstack.octavia.pool_member:PoolMember._show_resource"]


def record_displacement(new: Resource, row: Row, live: Mapping[str, Any], request: Mapping[str, Any] | None) -> None:
    old = rows.load(new.context, row) if row.id != new.id else None
    if old is None:
        return
    new._displaced = row
    fields = {*old.properties_schema, "backup", "name", "subnet_id"}
    had = {key: value for key, value in live.items() if key in fields and value is not None}
    journal.DELETED.record(old, request, had if live["id"] == row.physical_id else None)
    if not old.stack.convergence:  # the legacy engine would take it back as it is, without an update
        old.state_set(old.CHECK, old.FAILED, "It was deleted to make room for its replacement.")


def whose_place_it_fills(resource: Resource, duplicate: Mapping[str, Any]) -> Row | None:
    """Find the owner of a duplicate that no resource records: Heat asked for exactly that, and lost the reply."""
    for old in journal.DELETED.owners(resource.context, resource.root_stack_id):
        requests = filter(None, journal.DELETED.items(old))
        if any(_was_made_by(request, duplicate) for request in requests):
            if failures.new_properties(old, old.frozen_definition())[old.POOL] == resource.properties[resource.POOL]:
                return database.resource_row(old.id)
    return None


def give_back(failed: Resource, row: Row) -> Task:
    """Octavia may have accepted the successor, and put it into ERROR afterwards. It has the old one's place then."""
    old = rows.load(failed.context, row)
    had = old and next((entry.had for entry in reversed(journal.DELETED.of(old)) if entry.had), None)
    if not (old and had) or rows.is_going(row.id):
        return
    while _live(failed):
        tree.is_idle(failed)  # raises if the balancer is in ERROR
        tree.delete(verdicts.on_undoing(failed), str(stock.type_of(type(failed))), failed.resource_id)
        yield
    failed.resource_id_set(None)
    old.properties = failures.new_properties(old, old.frozen_definition())
    while (live := _live(old)) and live["provisioning_status"] == "PENDING_DELETE":
        yield
    if live is None:
        request = had if "address" in had else {**had, "pool_id": old.properties[old.POOL]}
        journal.DELETED.record(old, request)
        old.resource_id_set(None)
        while not old.check_create_complete(request):
            yield
        LOG.changed(old, "is created again")


def _live(entry: Resource) -> Any:
    return retry.find(entry.client_plugin(), entry._show_resource) if entry.resource_id else None


def _was_made_by(request: Mapping[str, Any], live: Mapping[str, Any]) -> bool:
    # Octavia reformats these, so they cannot be compared as text.
    compared = request.keys() - {"address", "pool_id", "tags"}
    if ("address" in request) != ("address" in live):
        return False
    is_same_address = "address" not in request or port_addresses.same_address(request["address"], live["address"])
    return all(live.get(key) == request[key] for key in compared) and is_same_address
