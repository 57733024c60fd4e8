# SPDX-License-Identifier: Apache-2.0
"""Find out what the update does to the server, the router interface or the trunk that holds a port."""

from __future__ import annotations

from typing import Any, Mapping

from heat_fixes.fixes.groups.keep_group_ports.decision import Facts
from heat_fixes.heatlib import database, groups, marks, removal
from heat_fixes.heatlib.classes import Port, Row
from heat_fixes.heatlib.ports import given_ports, lookups
from heat_fixes.heatlib.removal import Fate
from heat_fixes.heatlib.templates import nesting
from heat_fixes.heatlib.templates.index import TemplateIndex


def look_at(port: Port, live: Mapping[str, Any], facts: Facts) -> str | None:
    """Add to the facts. Return the server that has lost the port, if one is to get it again."""
    root, device_id = port.root_stack_id, live["device_id"]
    trunk_id = live.get("trunk_details", {}).get("trunk_id")
    trunk = trunk_id and database.resource_with_id(root, trunk_id)
    if trunk:
        plan = removal.Plan(port, trunk)
        facts.changes_its_holder = plan.fate is Fate.REPLACED or plan.is_past_repair() or not _keeps(plan, port)
    holder = device_id and (database.interface_of(root, port.resource_id) or database.resource_with_id(root, device_id))
    if holder:
        plan = removal.Plan(port, holder)
        facts.changes_its_holder |= not _keeps(plan, port)
        facts.holder_may_go_with_it = not (facts.changes_its_holder or _is_unchanged(plan) or _would_let_go(plan))
        return None
    servers = [lookups.server(port, row.physical_id) for row in _servers_missing(port)]
    if servers and (device_id or len(servers) > 1 or not _allows_attach(servers[0])):
        facts.cannot_return_to_its_server = True
        return None
    return servers[0].id if servers else None


def _keeps(plan: removal.Plan, port: Port) -> bool:
    return plan.fate is not Fate.DROPPED and given_ports.is_still_given(port, plan) is not False


def _would_let_go(plan: removal.Plan) -> bool:
    """Heat detaches the ports of a Nova server that it replaces, unless that is in ERROR. It does so for no other."""
    index, name = plan.steps[-1]
    if index.type_of(name) != given_ports.SERVER:
        return False
    server = lookups.server(plan.viewer, plan.row.physical_id)
    return server is not None and server.status not in ("ERROR", "SOFT_DELETED")


def _servers_missing(port: Port) -> list[Row]:
    """Return the servers that stay, and that Heat believes to have a port. Heat would not attach it to them."""
    found = database.servers_given(port.root_stack_id, port.resource_id)
    for row in database.possible_users(port.root_stack_id, port.resource_id):
        given = given_ports.ports_in(database.properties_of(row), given_ports.SERVER, given_ports.INSTANCE)
        if port.resource_id in given:
            found.append(row)
    existing = {row.id: row for row in found if row.physical_id}
    plans = [removal.Plan(port, row) for row in existing.values()]
    return [plan.row for plan in plans if _keeps(plan, port) and not _is_superseded(plan)]


def _is_superseded(plan: removal.Plan) -> bool:
    return bool(plan.row.replaced_by or plan.row.replaces) and plan.fate is not Fate.STAYS


def _allows_attach(server: Any) -> bool:
    details = server.to_dict() if server else {}
    is_held = details.get("locked") or details.get("OS-EXT-STS:task_state")
    return details.get("status") in ("ACTIVE", "PAUSED", "SHUTOFF") and not is_held


def _is_unchanged(plan: removal.Plan) -> bool:
    """Return whether the holder has no cause to be updated or replaced. One that cannot be read counts as that."""

    def matches(new: Any, old: Any) -> bool:
        if isinstance(new, Mapping) and isinstance(old, Mapping):
            return all(matches(new.get(key), old.get(key)) for key in {*new, *old})
        if isinstance(new, list) and isinstance(old, list):
            return len(new) == len(old) and all(map(matches, new, old))
        if nesting.is_placeholder(new):
            return old == plan.viewer.resource_id or _neighbours_are_unchanged(plan)
        return bool(new == old)

    if plan.fate is not Fate.STAYS or plan.row.status != "COMPLETE":
        return False
    index, name = plan.steps[-1]
    return len(plan.steps) < len(plan.rows) or matches(index.known_properties(name), database.properties_of(plan.row))


def _neighbours_are_unchanged(plan: removal.Plan) -> bool:
    """Return whether the other resources will give the values that they gave before."""
    neighbours = [each for row in plan.rows for each in database.resources_of(row.stack_id)]
    if any((each.action, each.status) == marks.UNHEALTHY or each.replaced_by for each in neighbours):
        return False
    if not plan.common.convergence:  # the legacy engine keeps no old template
        return True
    old = TemplateIndex.stored(plan.common, plan.rows[0].current_template_id)
    new = plan.common.t
    return old is not None and old.definition.t.t == new.t and groups.same_surroundings(old.definition.t, new)
