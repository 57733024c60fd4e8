# SPDX-License-Identifier: Apache-2.0
"""Create a pool member or a health monitor again that was deleted to make room for its successor."""

from __future__ import annotations

import contextlib
from typing import Any, Mapping

from heat.common import exception

from heat_fixes import FixLog
from heat_fixes.heatlib import database, failures, replacements, retry
from heat_fixes.heatlib.classes import Properties, Resource, Row
from heat_fixes.heatlib.ports import port_addresses

LOG = FixLog("balancer_conflicts")
REQUIRES = [
    "heat.engine.resources.openstack.octavia.pool_member:PoolMember._prepare_args",
    "heat.engine.resources.openstack.octavia.pool_member:PoolMember._show_resource",
]
# In the data of a resource that was deleted from Octavia: each request that was to fill its place.
DISPLACED = failures.Attempts("pool_requests")


def note_displacement(new: Resource, row: Row, request: Mapping[str, Any] | None) -> None:
    if row.id == new.id:
        return
    new._displaced = row
    with contextlib.suppress(exception.NotFound), replacements.loaded(new.context, row) as old:
        DISPLACED.add(old, request)
        if not old.stack.convergence:  # the legacy engine would take it back as it is, without an update
            old.state_set(old.CHECK, old.FAILED, "It was deleted to make room for its replacement.")


def whose_place_it_fills(resource: Resource, duplicate: Mapping[str, Any]) -> Row | None:
    """Find the owner of a duplicate that no resource records: Heat asked for exactly that, and lost the reply."""
    for row in database.rows_with_data(resource.root_stack_id, DISPLACED.key):
        with contextlib.suppress(exception.NotFound), replacements.loaded(resource.context, row) as old:
            is_same_pool = _stored_properties(old)[old.POOL] == resource.properties[resource.POOL]
            if is_same_pool and any(_was_made_by(request, duplicate) for request in DISPLACED.of(old)):
                return row
    return None


def is_back(old: Resource) -> bool:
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


def _was_made_by(request: Mapping[str, Any], live: Mapping[str, Any]) -> bool:
    # Octavia reformats these, so they cannot be compared as text.
    compared = request.keys() - {"address", "pool_id", "tags"}
    is_same_address = "address" not in request or port_addresses.same_address(request["address"], live["address"])
    return all(live.get(key) == request[key] for key in compared) and is_same_address


def _stored_properties(old: Resource) -> Properties:
    return failures.new_properties(old, old.frozen_definition())
